"""How the model calls that users' Python made ended, read as a model target's are."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from evaldesk.files.fields import reach
from evaldesk.providers.faults import Fault
from evaldesk.providers.openai_responses import ONLY_COMMENTARY
from evaldesk.providers.reply_endings import stop_reasons_in
from evaldesk.providers.streams import events_in, is_stream, stops_early
from evaldesk.providers.web import json_or_text
from evaldesk.providers.whole_replies import reply_in
from evaldesk.records.endings import (
    CUT_BY_FILTER,
    CUT_OFF,
    FILTERED,
    NO_ANSWER,
    Ending,
    declines,
    ending_of_fault,
    ending_of_reply,
)
from evaldesk.records.values import Json, as_text

_WORST_FIRST = ("stop", "outage", "failure", "refusal")
_GOES_ON = ("tool_use", "compaction", "queued", "in_progress", "load", "unload")
"""Stop reasons that the caller asked for, and must handle."""
_LABEL_TOKENS = 16
"""A request with no higher limit asks only for the start of a reply, as a classifier does."""
_BEGINS_TO_DECLINE = re.compile(
    r"(?i)\s*(?:sorry|I(?:['’]m| am) (?:sorry|unable|not able)|I (?:can['’]?(?:no)?t|apolog))"
)
_QUOTED_CHARACTERS = 2000
_CALLS_A_TOOL = re.compile(r'"(?:tool_calls|function_?[cC]all)":\s*[\[{]\s*[{"]')
_OUTPUT_TOKENS = re.compile(r'"(?:completion|output)_tokens":\s*(\d+)')
_TIER = re.compile(r'"service_tier":\s*"(priority|flex|scale)"')


class Unanswered(NamedTuple):
    ending: Ending
    how: str

    @property
    def reason(self) -> str:
        return f"{NO_ANSWER} {self.how}"


_FILTERED = Unanswered("refusal", "A provider's filter refused it.")
_DECLINED = Unanswered("refusal", "The model declined.")
_SILENT = Unanswered("failure", "The model's reply is empty.")
_FROM_NO_MODEL = Unanswered("outage", "The stream is empty, and counts no tokens.")
_PAUSED = Unanswered("outage", "The provider paused the model, and no call let it go on (pause_turn).")
_CUT_BY_FILTER = Unanswered("outage", CUT_BY_FILTER)


def unanswered(calls: Sequence[Json]) -> Unanswered | None:
    """The worst of a function's calls, as a worker reports them. None if its answer can be scored.

    It may recover from a fault of its own. After a provider's, it has not done what it would have done.
    """
    faults = [(call["is_last"], fault) for call in calls if (fault := _of_call(call)) not in (None, _DECLINED, _SILENT)]
    last = _worst(fault for is_last, fault in faults if is_last)
    earlier = _worst(fault for is_last, fault in faults if not is_last and fault and _spoils_the_rest(fault))
    if earlier and earlier.ending == "refusal":  # which stands for the answer only if it came last
        return last if last and last.ending != "failure" else earlier._replace(ending="outage")
    return _worst([last, earlier])


def without_verdict(calls: Sequence[Json]) -> Unanswered | None:
    """For a judge or a check, to which a refusal is the gravest end, since it may block a release.

    An agent's model may choose to decline or to say nothing, but that is no verdict.
    """
    faults = [_FILTERED if fault == _CUT_BY_FILTER else fault for fault in map(_of_call, calls) if fault]
    return next((fault for fault in faults if fault.ending == "refusal"), _worst(faults))


def service_tier(calls: Sequence[Json]) -> str | None:
    """Frameworks leave it out of the usage that they report."""
    return next((found[1] for call in calls if (found := _TIER.search(call["body"]))), None)


def _spoils_the_rest(fault: Unanswered) -> bool:
    """Commentary is no answer, but is usual before one."""
    return fault.ending != "failure" and ONLY_COMMENTARY not in fault.how


def _worst(found: Iterable[Unanswered | None]) -> Unanswered | None:
    return min(filter(None, found), key=lambda each: _WORST_FIRST.index(each.ending), default=None)


def _of_call(call: Json) -> Unanswered | None:
    status, text = call["status"] or 200, call["body"]
    if call["raised"] == "NoKey":
        return Unanswered("stop", "The SDK found no API key, so nothing was sent.")
    if call["raised"]:
        return Unanswered("outage", f"{call['raised']}: Connection error.")
    if status >= 400:
        found = _of_error(status, json_or_text(text))
        # Only the body tells an invalid request from a bill or a filter.
        return None if found.ending == "failure" and not text else found
    if status != 200:
        return None
    if is_stream(text):
        return _of_stream(text, call["is_whole"], call["limit"])
    if call["is_whole"] and text.lstrip()[:1] in ("", "<"):
        return Unanswered("outage", "The server's reply is empty, or a web page.")
    fault = _of_reply(json_or_text(text), call["limit"])
    return None if fault == _PAUSED and not call["is_last"] else fault


def _of_error(status: int, body: Json) -> Unanswered:
    fault = Fault.of_reply(status, body, {})
    # A server may quote the key that it refuses, and half of a secret would escape its mask.
    is_quoted = fault.kind != "key" and len(str(fault)) <= _QUOTED_CHARACTERS
    said = str(fault).partition(": ")[2] if is_quoted else "(its words are left out)"
    ending = ending_of_fault(fault.kind) if fault.kind or fault.blames_the_request else "outage"
    return Unanswered(ending, f"Error code: {fault.status} - {said}")


def _of_reply(body: Json, limit: int | None) -> Unanswered | None:
    if isinstance(body, dict) and body.get("error"):
        return _of_error(200, body)
    if not (reply := reply_in(body)):
        has_no_choice = isinstance(body, dict) and not (body and body.get("choices", True))
        return Unanswered("outage", "The server's reply has no choices.") if has_no_choice else None
    is_empty = not (reply.text.strip() or reply.tool_calls)
    if reply.stop_reason == FILTERED and reply.text:
        return _CUT_BY_FILTER
    if found := _of_stop(reply.stop_reason, limit, is_empty):
        return found
    if declines(reply.text) or (reply.stop_reason == "max_tokens" and _BEGINS_TO_DECLINE.match(reply.text)):
        return _DECLINED
    return _SILENT if is_empty and ending_of_reply(reply.stop_reason) == "answer" else None


def _of_stop(stop: str, limit: int | None, is_empty: bool = False) -> Unanswered | None:
    if stop == "pause_turn":
        return _PAUSED
    if stop in _GOES_ON or (stop == "max_tokens" and limit and limit <= _LABEL_TOKENS and not is_empty):
        return None
    match ending_of_reply(stop, limit_is_the_suites=limit is not None):
        case "answer":
            return None
        case "refusal":
            return _FILTERED if stop == FILTERED else _DECLINED
        case "failure":
            return Unanswered("failure", CUT_OFF)
    return Unanswered("outage", f"The model stopped without a usable answer ({stop}).")


def _of_stream(text: str, is_whole: bool, limit: int | None) -> Unanswered | None:
    with suppress(ValueError):  # the caller stopped reading it midway
        events = events_in(text)
        if error := next((event for event in events if event.is_error), None):
            return _of_error(200, error.value)
        for event in events:
            match event.value:
                case {"type": "response.failed", "response": response}:
                    return _of_error(200, response)
                case {"type": "response.completed", "response": {"output": [_, *_]} as response}:
                    return _of_reply(response, limit)
                case {"choices": [{"delta": {"refusal": str(words)}}, *_]} if words:
                    return _DECLINED
        if is_whole and (not events or stops_early(text, events)):
            return Unanswered("outage", "The stream is cut short.")
        stops = [stop for event in events for stop in stop_reasons_in(event.value)]
        if found := _worst(_of_stop(stop, limit) for stop in stops):
            return found
        words = "".join(_words_in(event.value) for event in events)
        if declines(words):
            return _DECLINED
        if set(stops) == {"end_turn"} and not (words.strip() or _CALLS_A_TOOL.search(text)):
            # A model that chooses silence still spends a token on stopping.
            return _FROM_NO_MODEL if _OUTPUT_TOKENS.findall(text)[-1:] == ["0"] else _SILENT
    return None


def _words_in(event: Json) -> str:
    """Of Chat Completions, the Messages API, Converse, Ollama and Gemini. Thinking is left out."""
    match event:
        case (
            {"choices": [{"delta": {"content": str(words)}} | {"text": str(words)}, *_]}
            | {"delta": {"text": str(words)}}
            | {"content_block": {"text": str(words)}}
            | {"contentBlockDelta": {"delta": {"text": str(words)}}}
            | {"message": {"content": str(words)}}
            | {"response": str(words)}
        ):
            return words
        case {"candidates": [{"content": {"parts": list(parts)}}, *_]}:
            return "".join(as_text(reach(part, "text")) for part in parts if not reach(part, "thought"))
    return ""
