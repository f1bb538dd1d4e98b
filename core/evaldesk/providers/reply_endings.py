"""What a reply, or an event of a stream, says of how it ended."""

from evaldesk.providers.claude import claudes_stop_reason, is_tools_outage
from evaldesk.providers.openai_chat import stop_reason_of
from evaldesk.providers.whole_replies import reply_in
from evaldesk.records.endings import TOOL_IS_DOWN
from evaldesk.records.values import Json

_GRAPHQL = {"data", "errors", "extensions"}
_LAST_EVENTS = {
    "content_block_delta": ("message_delta", "message_stop"),
    "response.output_text.delta": ("response.completed", "response.incomplete"),
    "contentBlockDelta": ("messageStop",),
    "text-start": ("text-end", "finish"),
}


def reports_error(value: Json) -> bool:
    """Of a server's reply or event, as model APIs, GraphQL and AWS Lambda put it."""
    if not isinstance(value, dict):
        return False
    status = value.get("statusCode")
    return bool(
        is_models_error(value)
        or "error" in (value.get("event"), value.get("type"), value.get("status"))
        or value.get("error")
        or value.get("errorMessage")
        or (value.get("errors") and value.keys() <= _GRAPHQL)
        or (isinstance(status, int) and status >= 400)
    )


def stop_reasons_in(value: Json) -> list[str]:
    match value:
        case {"type": "response.incomplete" | "response.failed", "response": {**response}}:
            return stop_reasons_in({"object": "response", "output": []} | response)
        case {"delta": {"stop_reason": str(stop)}}:
            return [] if stop == "pause_turn" else [claudes_stop_reason(stop)]
        case {"content_block": block} if is_tools_outage(block):
            return [TOOL_IS_DOWN]
        case {"messageStop": {"stopReason": str(stop)}}:
            return stop_reasons_in({"output": {}, "stopReason": stop})
        case dict():
            reply, finishes = reply_in(value), (each.get("finish_reason") for each in _choices(value))
            stops = [stop_reason_of(finish) for finish in finishes if finish and isinstance(finish, str)]
            # The reply's reader tells a refusal in words from a filter's cut.
            return [reply.stop_reason, *stops[1:]] if reply else stops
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


def is_models_error(value: dict[str, Json]) -> bool:
    if any(each.get("error") or each.get("finish_reason") == "error" for each in _choices(value)):
        return True
    is_models = "choices" in value or value.get("object") == "response" or value.get("type") == "error"
    return is_models and bool(value.get("error"))
