"""Taking a streamed reply apart: server-sent events, or JSON values one after another."""

import json
import re
from typing import NamedTuple

from evaldesk.providers.reply_endings import lacks_its_end, reports_error
from evaldesk.providers.web import MAX_LINES, json_or_text
from evaldesk.records.values import Json

_TOO_LONG = f"it is over the limit of {MAX_LINES:,} lines or JSON values."
_LINE_END = re.compile(r"\r\n|\r|\n")
_SENT_EVENTS = re.compile(r"\s*(?:(?:event|id|retry)?:.*\s+)*+data:.*[\r\n]")
_NUMBERED_FRAMES = re.compile(r'(?:[0-9a-z]:["{\[].*\n){2}')
_SPACE = re.compile(r"[\s\x1e]*")
_decode = json.JSONDecoder(parse_constant=str).raw_decode


class Event(NamedTuple):
    text: str
    value: Json
    """Its data, parsed if it is JSON. An object also has the event's name, under `event`."""
    is_error: bool


def is_stream(text: str) -> bool:
    if _SENT_EVENTS.match(text) or _NUMBERED_FRAMES.match(text):
        return True
    try:
        first, end = _decode(text := text.lstrip())
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and text[end:].lstrip().startswith("{")


def events_in(text: str) -> list[Event]:
    """Raises ValueError if the stream is of neither kind, too long or cut short."""
    return _sent_events(text) if _SENT_EVENTS.match(f"{text}\n") else _json_values(text)


def stops_early(text: str, events: list[Event]) -> bool:
    """Between two events. That shows only in a model API's stream, which a service may pass on."""
    return not text.rstrip().endswith("[DONE]") and lacks_its_end([event.value for event in events])


def _sent_events(text: str) -> list[Event]:
    events, name, data = [], "", list[str]()
    if len(lines := _LINE_END.split(text, MAX_LINES + 1)) > MAX_LINES + 1:
        raise ValueError(_TOO_LONG)
    for line in [*lines, ""]:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if (data and data != ["[DONE]"]) or name == "error":
                events.append(_event("\n".join(data), name))
            name, data = "", []
        elif field not in ("", "id", "retry"):
            # A server that leaves line breaks in a token unescaped: what follows them is lost to its clients too.
            raise ValueError(f"its line {line[:80]!r} belongs to no event.")
    return events


def _json_values(text: str) -> list[Event]:
    events, at = list[Event](), 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if len(events) == MAX_LINES:
            raise ValueError(_TOO_LONG)
        try:
            _, end = _decode(text, at)
        except (ValueError, RecursionError):
            raise ValueError(f"{text[at : at + 80]!r} is not an event, or is cut short.") from None
        events.append(_event(text[at:end], ""))
        at = end
    return events


def _event(text: str, name: str) -> Event:
    value = json_or_text(text)
    if not isinstance(value, dict):
        return Event(text, value, name == "error")
    value = {"event": name, **value} if name else value
    return Event(text, value, reports_error(value))
