"""Replies that stand in an answer's place to say that there is none. They would pass any check that only forbids."""

from collections.abc import Iterable
from dataclasses import replace

from evaldesk.providers.openai_chat import stop_reason_of
from evaldesk.providers.whole_replies import reply_in
from evaldesk.records.endings import ending_of_reply
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json

_GRAPHQL = {"data", "errors", "extensions"}
_LAST_EVENTS = {
    "content_block_delta": ("message_delta", "message_stop"),
    "response.output_text.delta": ("response.completed", "response.incomplete"),
}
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
_CUT_OFF = "The model's reply was cut off at a limit on tokens."


def reports_error(value: Json) -> bool:
    """Of a server's reply or event, as model APIs, GraphQL and AWS Lambda put it."""
    if not isinstance(value, dict):
        return False
    status = value.get("statusCode")
    return bool(
        _is_models_error(value)
        or "error" in (value.get("event"), value.get("type"))
        or value.get("error")
        or value.get("errorMessage")
        or (value.get("errors") and value.keys() <= _GRAPHQL)
        or (isinstance(status, int) and status >= 400)
    )


def is_only_error(value: Json) -> bool:
    """Narrower, for what a function or program returns: its own result may well have a field named `error`."""
    if not isinstance(value, dict):
        return False
    filled = {key for key, item in value.items() if item not in (None, "", [], {})}
    has_bad_status = any(type(value.get(key)) is int and 400 <= value[key] < 600 for key in _STATUSES - {"code"})
    return _is_models_error(value) or (bool(value.get("error")) and (has_bad_status or filled <= _ABOUT_AN_ERROR))


def unless_unfinished(answer: Answer, replies: Iterable[Json]) -> Answer:
    """`replies` are what the answer was taken from: any may be a model API's whole reply, or an event of its stream."""
    for stop in (stop for reply in replies for stop in _stop_reasons(reply) if stop != "tool_use"):
        # The agent chose the limit on tokens.
        ending = ending_of_reply(stop, limit_is_the_suites=True)
        if ending == "failure":
            return replace(answer, failure=_CUT_OFF)
        if ending == "outage":
            return replace(answer, outage=f"The model stopped without a usable answer ({stop}).")
    return answer


def _stop_reasons(value: Json) -> list[str]:
    match value:
        case {"type": "response.incomplete" | "response.failed", "response": {**response}}:
            return _stop_reasons({"object": "response", "output": []} | response)
        case {"delta": {"stop_reason": str(stop)}}:
            return [] if stop == "pause_turn" else [stop]
        case {"messageStop": {"stopReason": str(stop)}}:
            return _stop_reasons({"output": {}, "stopReason": stop})
        case dict():
            reply, finishes = reply_in(value), (each.get("finish_reason") for each in _choices(value))
            stops = [stop_reason_of(finish) for finish in finishes if finish and isinstance(finish, str)]
            return [*stops, reply.stop_reason] if reply else stops
    return []


def lacks_its_end(events: list[Json]) -> bool:
    """Whether it is a model API's stream with no event that ends one."""
    objects = [event for event in events if isinstance(event, dict)]
    if choices := [choice for event in objects for choice in _choices(event) if "delta" in choice]:
        return not any(choice.get("finish_reason") for choice in choices)
    types = [event.get("type") for event in objects]
    return any(first in types and not any(map(types.count, lasts)) for first, lasts in _LAST_EVENTS.items())


def _choices(value: dict[str, Json]) -> list[dict[str, Json]]:
    choices = value.get("choices")
    return [each for each in choices if isinstance(each, dict)] if isinstance(choices, list) else []


def _is_models_error(value: dict[str, Json]) -> bool:
    if any(each.get("error") or each.get("finish_reason") == "error" for each in _choices(value)):
        return True
    is_models = "choices" in value or value.get("object") == "response" or value.get("type") == "error"
    return is_models and bool(value.get("error"))
