"""Replies that stand in an answer's place to say that there is none. They would pass any check that only forbids."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from evaldesk.files.fields import reach
from evaldesk.providers.reply_endings import is_models_error, reports_error, stop_reasons_in
from evaldesk.providers.web import json_or_text
from evaldesk.records.endings import (
    BEDROCKS_ERROR,
    CUT_BY_FILTER,
    CUT_OFF,
    FETCH_FAILED,
    FILTERED,
    NOT_SERVED,
    REFUSED,
    SDK_LACKS_KEY,
    SDKS_CUT,
    SDKS_SUFFIX,
    ending_of_reply,
    kind_passed_on,
    status_in,
)
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, as_text

_STATUSES = {"status", "statusCode", "status_code", "code"}
_ABOUT_AN_ERROR = {
    "error",
    "message",
    "detail",
    "details",
    "type",
    "request_id",
    "requestId",
    "retry_after",
    *_STATUSES,
}
_ERROR_KEYS = {"error", "errors", "errorMessage", "error_message", "errorText", "exception", "detail"}
_SDKS_MESSAGE = (
    r"(?:Error code: \d{3} - |[45]\d\d )[{\[].*[}\]]"
    r"|(?:Your credit balance is too low to access the Anthropic|You exceeded your current quota, please check) [^\n]+"
    rf"|{BEDROCKS_ERROR}[^\n]+"
    # Gemini's two SDKs for JavaScript
    r'|\[GoogleGenerativeAI Error\]: Error fetching from .+|(?:got status: \d{3}[^{]*)?\{\s*"error"\s*:\s*\{.*\}'
    # An error in the middle of a stream has no status, and details may follow any.
    rf"|(?:[45]\d\d .*|[^\n]{{1,500}}){SDKS_SUFFIX}(?:\n\n\{{.*\}})?"
)
_SDKS_ERROR = re.compile(rf"(?s)(?:[^\n]{{0,120}}: )?(?:{_SDKS_MESSAGE}|{SDKS_CUT}|{FETCH_FAILED})\s*")
_APOLOGY = re.compile(
    # What is set as code is being quoted.
    r"(?s)(?:[^`]{0,120}?(?:[:.!]\s+|\(|\s[-–—]\s))??"
    rf"(?P<error>(?![^\n]*`[^\n]*{SDKS_SUFFIX})(?:{_SDKS_MESSAGE})"
    r"|Error code: (?:429|5\d\d|4\d\d(?= - (?:[A-Z/]|\w+[.:_]\w)))(?! - [{\[])[^\n]*"
    # OpenAI's SDK for JavaScript gives only the status and the server's words, with none of its codes.
    rf"|[45]\d\d (?![^\n]*_(?:error|exceeded|quota|api_key)\b)(?:[A-Z]|status code \()[^\n]*"
    r"|Request failed with status code \d{3}"
    rf'|"?(?:The (?=api_key |OPENAI_))?(?:{SDK_LACKS_KEY.pattern})[^\n]*'
    # An honest answer may begin with "Connection error."
    rf"|(?<=[:(\s])(?:{SDKS_CUT}|{FETCH_FAILED}|Overloaded\b))"
    r"(?:(?:[.,;!)]|\s*\n|\s[-–—(]|\s(?=[^\Wa-z]))[^`]{0,120})?\s*"
)
_ADMISSION = re.compile(r"(?i)sorry|error|wrong|fail|unable|unavailable")
"""After one of these, a number such as 429 is a status whatever words follow it, and no price or address."""
_LONGEST_APOLOGY = 4000
_INVALID = re.compile(
    rf"\AError code: 4\d\d - |\[400 Bad Request\]|\binvalid_request_error\b"
    rf"|{SDKS_SUFFIX}|\A400 (?:Invalid|Unsupported) |\AAn error occurred \([vV]alidationException\)"
)
_FINISH_KEYS = ("finishReason", "finish_reason", "stopReason", "stop_reason", "done_reason")
_ENCLOSING = ("data", "metadata", "messageMetadata", "response_metadata", "output", "result", "message", "response")
_BAD_FINISHES = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "max_tokens"),
    **dict.fromkeys(("content_filter", "content_filtered", "refusal", "safety"), FILTERED),
    **dict.fromkeys(("recitation", "prohibited_content", "blocklist", "spii"), FILTERED),
    **{reason: reason for reason in ("model_context_window_exceeded", "error", "abort", "aborted")},
    "insufficient_system_resource": "aborted",
}
"""Any other may be the agent's own word for an end, such as `resolved`."""


def is_providers(error: Json) -> bool:
    """Of what is known to be an error."""
    return kind_passed_on(as_text(error)) is not None


def unless_passed_on(answer: Answer, reply: Json) -> Answer:
    """An agent that catches a provider's error may report it beside an apology, or as its answer."""
    return answer if answer.outage else _unless_any(answer, [*_errors_in(reply, _only_error)])


def unless_apology(answer: Answer, conversation: Json) -> Answer:
    """A few words around an SDK's message. They may explain it, if it is what the user has asked about."""
    if answer.outage or answer.failure:
        return answer
    output = json_or_text(answer.output) if isinstance(answer.output, str) else answer.output
    # Beneath `output`, an object is the agent's own, whatever it holds.
    if answer.envelope and not isinstance(output, str):
        return answer
    errors = _errors_in(output, _error_in_apology)
    return _unless_any(answer, [error for error in errors if not _is_asked_about(as_text(error), conversation)])


def _unless_any(answer: Answer, errors: list[Json]) -> Answer:
    if (error := next(filter(is_providers, errors), None)) is not None:
        return replace(answer, failure=None, outage=f"The agent passed on a provider's error: {as_text(error)}")
    if not answer.failure and (invalid := next(filter(_INVALID.search, map(as_text, errors)), None)):
        return replace(answer, failure=f"The provider found the agent's request invalid: {invalid}")
    return answer


def _only_error(text: str) -> str | None:
    return text if _SDKS_ERROR.fullmatch(text) else None


def _error_in_apology(text: str) -> str | None:
    if not (len(text) <= _LONGEST_APOLOGY and (found := _APOLOGY.fullmatch(text))):
        return None
    error, lead = found["error"], text[: found.start("error")]
    is_status = error[:3].isdecimal() and int(error[:3]) in NOT_SERVED and _ADMISSION.search(lead)
    return f"HTTP {error}" if is_status else error


def _is_asked_about(error: str, conversation: Json) -> bool:
    status = status_in(error)
    named = rf"\b{status}\b" if status else re.escape(error.rstrip("."))
    if status in (400, 500):  # which may be any amount
        named = rf"(?:error|status|code|http)\W+{named}|{named}\W+(?:error|status|internal|bad)"
    return bool(re.search(named, as_text(conversation), re.IGNORECASE))


def _errors_in(value: Json, in_text: Callable[[str], str | None], depth: int = 2) -> Iterator[Json]:
    """An answer may well speak of errors, so outside a field for one, only what `in_text` finds counts."""
    if isinstance(value, str) and (error := in_text(value)):
        yield error
    elif isinstance(value, dict) and depth:
        for key, part in value.items():
            if key in _ERROR_KEYS or (key in ("message", "result") and _has_failed(value)):
                yield part
            # What an agent returns under these is its own, whatever it holds.
            elif key not in ("context", "state", "input") and (key != "output" or isinstance(part, str)):
                yield from _errors_in(part, in_text, depth - 1)


def _has_failed(value: dict[str, Json]) -> bool:
    return reports_error(value) or value.get("success") is False or value.get("is_error") is True


def is_only_error(value: Json) -> bool:
    """Narrower, for what a function or program returns: its own result may well have a field named `error`."""
    if not isinstance(value, dict):
        return False
    filled = {key for key, item in value.items() if item not in (None, "", [], {})}
    has_bad_status = any(type(value.get(key)) is int and 400 <= value[key] < 600 for key in _STATUSES - {"code"})
    return is_models_error(value) or (bool(value.get("error")) and (has_bad_status or filled <= _ABOUT_AN_ERROR))


def unless_unfinished(answer: Answer, replies: Sequence[Json]) -> Answer:
    """`replies` are what the answer was taken from: any may be a model API's whole reply, or an event of its stream."""
    stops = [stop for reply in replies for stop in stop_reasons_in(reply)]
    # An agent may recover from one step's end, so of those that it reports itself, the last counts.
    if (own := next(filter(None, map(_own_finish, reversed(replies))), None)) in _BAD_FINISHES:
        stops.append(_BAD_FINISHES[own])
    return unless_stopped(answer, stops)


def unless_stopped(answer: Answer, stop_reasons: Sequence[str]) -> Answer:
    for stop in (stop for stop in stop_reasons if stop != "tool_use"):
        # The agent chose the limit on tokens.
        ending = ending_of_reply(stop, limit_is_the_suites=True)
        if ending == "failure":
            return replace(answer, failure=CUT_OFF)
        if stop == FILTERED and answer.output != REFUSED:
            return replace(answer, outage=CUT_BY_FILTER) if answer.output else replace(answer, output=REFUSED)
        if ending == "outage":
            return replace(answer, outage=f"The model stopped without a usable answer ({stop}).")
    return answer


def _own_finish(value: Json) -> str | None:
    """How an agent says that its model ended, in a reply or event of its own shape, such as the AI SDK's."""
    if not isinstance(value, dict):
        return None
    if value.get("type") == "abort":
        return "abort"
    for given in (part[key] for part in _with_enclosed(value) for key in _FINISH_KEYS if part.get(key)):
        if isinstance(reason := reach(given, "unified") if isinstance(given, dict) else given, str):
            # The AI SDK's word for a reason that it does not know.
            return "error" if (value.get("type"), reason) == ("finish", "other") else reason.lower().replace("-", "_")
    return None


def _with_enclosed(value: Json, depth: int = 3) -> Iterator[dict[str, Json]]:
    if isinstance(value, dict) and depth:
        yield value
        for key in _ENCLOSING:
            yield from _with_enclosed(value.get(key), depth - 1)
