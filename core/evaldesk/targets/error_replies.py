"""Replies that stand in an answer's place to say that there is none. They would pass any check that only forbids."""

from evaldesk.records.values import Json

_GRAPHQL = {"data", "errors", "extensions"}
_LAST_EVENTS = {
    "content_block_delta": ("message_delta", "message_stop"),
    "response.output_text.delta": ("response.completed", "response.incomplete"),
}
CUT_OFF = "The model's reply was cut off at a limit on tokens."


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
    return _is_models_error(value) or (filled == {"error"} and bool(value["error"]))


def is_cut_off(value: Json) -> bool:
    """Whether it is a model API's whole reply that ran out of tokens, or the event of its stream that says so."""
    if not isinstance(value, dict):
        return False
    details, delta = value.get("incomplete_details"), value.get("delta")
    return (
        any(each.get("finish_reason") == "length" for each in _choices(value))
        or (isinstance(delta, dict) and delta.get("stop_reason") == "max_tokens")
        or (value.get("type") == "response.incomplete" and is_cut_off(value.get("response")))
        or (value.get("type") == "message" and value.get("stop_reason") == "max_tokens")
        or (isinstance(details, dict) and details.get("reason") == "max_output_tokens")
    )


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
