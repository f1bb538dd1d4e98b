"""From what an agent returned, or a file recorded, to an answer."""

import math
from dataclasses import replace

from evaldesk.providers.chat import given
from evaldesk.providers.prices import price
from evaldesk.providers.usage import billed, total_usage, usage_of
from evaldesk.providers.web import json_or_text
from evaldesk.providers.whole_replies import part_in, reply_in
from evaldesk.records.dialects import read_transcript
from evaldesk.records.endings import REFUSED, ending_of_reply
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, as_text, total
from evaldesk.targets.error_replies import is_only_error, unless_passed_on, unless_stopped, unless_unfinished

MAX_STEPS = 50_000
_STEPS = {"tool_calls", "messages"}
_ENVELOPE = {"output", "unavailable", "usage", "model", "cost", "context", "state", *_STEPS}
_ECHOES = {"input", "chat_history", "intermediate_steps"}
"""What agent frameworks return beside the output. A check must not find in these what the output lacks."""


def answer_from(value: Json) -> Answer:
    return unless_passed_on(as_returned(value), value)


def as_returned(value: Json) -> Answer:
    """A mapping is an envelope if beside `output` it has steps, or only keys that go with it. Else it is the output."""
    if not isinstance(value, dict):
        return _bare(value)
    only_known = value.keys() <= _ENVELOPE | _ECHOES
    if value.keys() == {"unavailable"} or (only_known and value.get("unavailable")):
        return Answer(outage=as_text(value["unavailable"]) or "The agent said that it is unavailable.")
    if "output" not in value or not (only_known or value.keys() & _STEPS):
        return _bare(value)
    if over := [key for key in sorted(_STEPS) if isinstance(value.get(key), list) and len(value[key]) > MAX_STEPS]:
        return Answer(outage=f'The answer is over the limit of {MAX_STEPS:,} "{over[0]}".')
    try:
        ends = [value["output"], {key: part for key, part in value.items() if key != "output"}]
        return of_reply(value, value) or unless_unfinished(replace(unwrap(value), envelope=value), ends)
    except ValueError as error:
        return Answer(value["output"], fields={key: value[key] for key in _STEPS & value.keys()}, failure=str(error))


def _bare(value: Json) -> Answer:
    return of_reply({"output": value}, value) or unless_unfinished(Answer(value), [value])


def of_reply(envelope: dict[str, Json], came: Json) -> Answer | None:
    """Of a model API's reply, only the words are the output: it also holds thinking, and may echo the prompt."""
    whole = envelope["output"]
    if isinstance(whole, str) and whole.startswith("{"):
        reply = reply_in(whole := json_or_text(whole))
    else:
        reply = reply_in(whole) or part_in(whole)
    if not reply:
        return None
    parts = given({"usage": reply.usage, "model": reply.model, "cost": reply.cost})
    if envelope.get("messages") is None:  # which show more calls than the last reply does
        # One with no tool call may have followed others that had some.
        parts["tool_calls"] = [call for call in reply.tool_calls if isinstance(call["name"], str)] or None
        if reply.thinking:
            parts["messages"] = [{"role": "assistant", "content": reply.text, "thinking": reply.thinking}]
    own = {key: part for key, part in envelope.items() if part is not None or key not in parts}
    text = reply.text or (REFUSED if ending_of_reply(reply.stop_reason) == "refusal" else "")
    answer = replace(unwrap(parts | own | {"output": text}), envelope=came)
    answer = unless_unfinished(unless_stopped(answer, [reply.stop_reason]), [whole])
    return replace(answer, output=text or None, log=f"{as_text(whole)}\n") if answer.outage else answer


def unless_error(answer: Answer, returned: Json) -> Answer:
    """An error that a function or program returns in place of an answer is not scored."""
    if answer.envelope or not is_only_error(returned):
        return answer
    advice = 'If that is the answer, return it as {"output": ...}.'
    return Answer(outage=f"The agent returned an error. {advice}", log=f"{as_text(returned)}\n")


def unwrap(envelope: dict[str, Json]) -> Answer:
    """Raises ValueError for a part of the wrong shape."""
    if isinstance(usage := envelope.get("usage"), list) and usage and all(isinstance(u, dict) for u in usage):
        totals = _of_calls(usage, envelope.get("model"))
        envelope = envelope | totals | ({} if envelope.get("cost") is None else {"cost": envelope["cost"]})
    usage, model, cost = map(envelope.get, ("usage", "model", "cost"))
    is_read = dict.fromkeys(_ENVELOPE, True) | {"usage": isinstance(usage, dict), "cost": _is_amount(cost)}
    return Answer(
        fields={key: value for key, value in envelope.items() if not is_read.get(key) and value is not None} or None,
        output=envelope.get("output"),
        transcript=read_transcript(envelope),
        context=envelope.get("context"),
        state=envelope.get("state"),
        usage=usage if isinstance(usage, dict) else None,
        model=as_text(model) or None,
        cost=cost if _is_amount(cost) else billed(usage),
    )


def _of_calls(calls: list[dict[str, Json]], default: Json) -> dict[str, Json]:
    """Each call is priced by itself, since its model and its length set its rates."""
    models, usages = [as_text(call.get("model", default)) for call in calls], [usage_of(call) for call in calls]
    listed = (price(model, usage) if model and usage else None for model, usage in zip(models, usages, strict=True))
    costs = [billed(call) or cost for call, cost in zip(calls, listed, strict=True)]
    # Naming the model of unknown price keeps the total from being priced as another's.
    model = models[costs.index(None)] if None in costs else models[-1]
    return {"usage": total_usage(usages), "model": model, "cost": total(costs)}


def _is_amount(cost: Json) -> bool:
    return type(cost) in (int, float) and 0 <= cost < math.inf


def answer_in(text: str) -> Answer:
    """A JSON string or an envelope is opened. Anything else stays exactly as it came, for checks on its text."""
    value = json_or_text(text)
    answer = answer_from(value)
    if answer.output is value and not isinstance(value, str):
        answer.output = text
    answer.envelope = answer.envelope and text
    return answer
