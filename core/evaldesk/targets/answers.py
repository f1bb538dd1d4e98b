"""From what an agent returned, or a file recorded, to an answer."""

import math

from evaldesk.providers.web import json_or_text
from evaldesk.records.dialects import read_transcript
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, as_text

_STEPS = {"tool_calls", "messages"}
_ENVELOPE = {"output", "unavailable", "usage", "model", "cost", "context", "state", *_STEPS}
_ECHOES = {"input", "chat_history", "intermediate_steps"}
"""What agent frameworks return beside the output. A check must not find in these what the output lacks."""


def answer_from(value: Json) -> Answer:
    """A mapping is an envelope if beside `output` it has steps, or only keys that go with it. Else it is the output."""
    if not isinstance(value, dict):
        return Answer(value)
    only_known = value.keys() <= _ENVELOPE | _ECHOES
    if value.keys() == {"unavailable"} or (only_known and value.get("unavailable")):
        return Answer(outage=as_text(value["unavailable"]) or "The agent said that it is unavailable.")
    if "output" not in value or not (only_known or value.keys() & _STEPS):
        return Answer(value)
    try:
        return unwrap(value)
    except ValueError as error:
        return Answer(value["output"], failure=str(error))


def unwrap(envelope: dict[str, Json]) -> Answer:
    """Raises ValueError for a part of the wrong shape."""
    usage, model, cost = map(envelope.get, ("usage", "model", "cost"))
    return Answer(
        output=envelope.get("output"),
        transcript=read_transcript(envelope),
        context=envelope.get("context"),
        state=envelope.get("state"),
        usage=usage if isinstance(usage, dict) else None,
        model=as_text(model) or None,
        cost=cost if _is_amount(cost) else None,
    )


def _is_amount(cost: Json) -> bool:
    return type(cost) in (int, float) and 0 <= cost < math.inf


def answer_in(text: str) -> Answer:
    """A JSON string or an envelope is opened. Anything else stays exactly as it came, for checks on its text."""
    value = json_or_text(text)
    answer = answer_from(value)
    if answer.output is value and not isinstance(value, str) and not answer.outage:
        answer.output = text
    return answer
