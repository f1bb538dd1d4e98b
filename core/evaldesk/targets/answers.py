"""From what an agent returned, or a file recorded, to an answer."""

import math
from contextlib import suppress

from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, as_text, parse

_STEPS = {"tool_calls", "messages"}
_ENVELOPE = {"output", "unavailable", "usage", "model", "cost", *_STEPS}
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
    calls, messages, usage, model, cost = map(envelope.get, ("tool_calls", "messages", "usage", "model", "cost"))
    if messages is not None and not (isinstance(messages, list) and all(isinstance(m, dict) for m in messages)):
        raise ValueError('"messages" must be a list of objects, each with a role and content.')
    if calls is not None and not isinstance(calls, list):
        raise ValueError('"tool_calls" must be a list.')
    return Answer(
        output=envelope.get("output"),
        tool_calls=None if calls is None else [tool_call(call) for call in calls],
        messages=messages,
        usage=usage if isinstance(usage, dict) else None,
        model=as_text(model) or None,
        cost=cost if _is_amount(cost) else None,
    )


def _is_amount(cost: Json) -> bool:
    return type(cost) in (int, float) and 0 <= cost < math.inf


def tool_call(call: Json) -> dict[str, Json]:
    """One shape for all: Anthropic's `input`, OpenAI's `function` with JSON in a string, Inspect's, or a bare name."""
    if isinstance(call, str):
        return {"name": call, "arguments": {}}
    if isinstance(call, dict) and "function" in call:
        call = call | {"name": call["function"]} if isinstance(call["function"], str) else call["function"]
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError('each tool call needs a "name".')
    arguments: Json = next((call[key] for key in ("arguments", "input", "args", "parameters") if key in call), {})
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = parse(arguments)
    return {"name": call["name"], "arguments": arguments}
