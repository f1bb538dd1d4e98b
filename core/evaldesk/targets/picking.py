"""From a service's reply to an answer, by the JSONPaths that the suite gives."""

import re
from dataclasses import replace

from evaldesk.checks.patterns import compiled_path
from evaldesk.providers.reply_endings import reports_error
from evaldesk.providers.streams import Event, events_in, is_stream, stops_early
from evaldesk.providers.usage import calls_in_stream
from evaldesk.providers.web import json_or_text
from evaldesk.providers.whole_replies import reply_in
from evaldesk.records.endings import REFUSED, ending_of_reply
from evaldesk.records.samples import Answer
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text
from evaldesk.suite.targets import HttpSpec
from evaldesk.targets.answers import answer_from, answer_in
from evaldesk.targets.error_replies import is_providers, unless_passed_on, unless_unfinished
from evaldesk.targets.fragments import joined

_RAW_FRAMES = (
    'The reply is a stream of events. Give "stream", the JSONPath to the text in each, as in stream: $.delta. '
    "If the answer is meant to be these lines, write stream: false."
)
_NO_ANSWER = (
    'The reply is a web page or reports an error, though its status is good. If that is the answer, write output: "$".'
)
_BESIDE_AN_ERROR = 'The reply reports an error beside its answer. If that is part of the answer, write output: "$".'
_THINKING = re.compile(r"(?:response\.)?(?:reasoning|thinking)(?:[-_.]\w+)*")
_PAGE = re.compile(r"(?i)\W*(?:<!doctype html|<html\b)")


def picked_answer(spec: HttpSpec, text: str) -> Answer:
    if spec.stream:
        try:
            return _streamed(spec, text)
        except ValueError as error:
            return Answer(outage=f"The stream cannot be read: {error}", log=_first_event(text))
    if spec.stream is None and is_stream(text):
        return Answer(outage=_RAW_FRAMES, log=_first_event(text))
    if not spec.output:
        answer = answer_in(text)
        return Answer(outage=_NO_ANSWER, log=clip(text, 2000)) if _is_no_answer(answer) else answer
    document = json_or_text(text)
    try:
        found, parts = compiled_path(spec.output)(document), _parts(spec, [document])
    except ValueError as error:
        return Answer(text, failure=f"The reply cannot be searched: {error}")
    if (reply := reply_in(document)) and ending_of_reply(reply.stop_reason) == "refusal" and not any(found):
        found = [reply.text or REFUSED]
    if not found or (found == [None] and not parts["tool_calls"]):
        said = answer_from(document)
        if isinstance(document, str) and is_providers(document):
            said = unless_passed_on(Answer(), {"error": document})
        return said if said.outage else Answer(text, failure=f"The reply has nothing at {spec.output}.")
    answer = answer_from({"output": _one_or_all(found), **parts})
    if spec.output == "$" and reports_error(document):  # the suite has said that this is the answer
        return unless_passed_on(replace(answer, output=document, outage=None), document)
    answer = unless_passed_on(unless_unfinished(answer, [document]), document)
    if reports_error(document) and not (answer.outage or answer.failure or "error" in spec.output.lower()):
        return replace(answer, failure=_BESIDE_AN_ERROR, log=clip(text, 2000))
    return answer


def _first_event(stream: str) -> str:
    """More might spell a secret in fragments."""
    return clip("".join(stream.lstrip().splitlines(keepends=True)[:2]), 2000)


def _is_no_answer(answer: Answer) -> bool:
    """A gateway's login page or error would pass every check that only forbids something."""
    if answer.envelope or not isinstance(answer.output, str):
        return False
    return bool(_PAGE.match(answer.output)) or reports_error(json_or_text(answer.output))


def picked_values(paths: dict[str, str], text: str) -> dict[str, Json]:
    """Of the paths that find something. In a stream, the last finding counts. Raises ValueError."""
    documents = [event.value for event in events_in(text)] if paths and is_stream(text) else [json_or_text(text)]
    return {name: value for name, path in paths.items() if (value := _last(path, documents)) is not None}


def _streamed(spec: HttpSpec, text: str) -> Answer:
    """Raises ValueError."""
    events = events_in(text)
    error = next((event for event in events if _is_error(spec, event)), None)
    events = [event for event in events if not _is_error(spec, event)]
    if broken := next((e.text for e in events if e.value == e.text and e.text[:1] == "{" and spec.stream != "$"), None):
        raise ValueError(f"the event {clip(broken)} is cut short.")
    values = [event.value for event in events]
    if isinstance(spec.stream, str):
        pieces = _pieces(spec.stream, events)
        output = "".join(piece for each in pieces for piece in each) if any(pieces) else None
        unread = [value for value, each in zip(values, pieces, strict=True) if not each]
    else:
        output, unread = _last(spec.output or "$", values), []
    answer = answer_from({"output": output, **_parts(spec, values), **({"events": joined(unread)} if unread else {})})
    if error:
        fault = f"The stream reported an error: {error.text}"
        answer.failure, answer.outage = (None, fault) if is_providers(error.text) else (fault, answer.outage)
    elif (unfinished := unless_unfinished(answer, values)) is not answer:
        return unfinished
    elif (passed_on := unless_passed_on(answer, values[-1] if values else None)) is not answer:
        return passed_on
    elif stops_early(text, events):
        answer.outage = "The stream is cut short: it lacks the event with which the model ends one."
    elif not answer.has_output:
        answer.failure = answer.failure or f"The stream has nothing at {spec.output or spec.stream}."
    return answer


def _is_error(spec: HttpSpec, event: Event) -> bool:
    """Among events of JSON, a server's exception often comes as bare text."""
    is_stray = event.value == event.text and spec.stream != "$" and isinstance(spec.stream, str)
    return event.is_error or (is_stray and event.text[:1] != "{" and "error" in event.text.lower())


def _pieces(path: str, events: list[Event]) -> list[list[str]]:
    if path == "$" and not any(isinstance(event.value, dict) and event.value for event in events):
        # Bare tokens, of which some may happen to spell JSON.
        are_quoted = all(event.value != event.text and isinstance(event.value, str) for event in events)
        return [[event.value if are_quoted else event.text] for event in events]
    values = [None if _is_thinking(event.value, path) else event.value for event in events]
    found = [[piece for piece in _find(path, value) if piece is not None] for value in values]
    if frame := next((piece for each in found for piece in each if isinstance(piece, dict | list)), None):
        raise ValueError(f'"stream" must lead to text, and {path} leads to {clip(as_text(frame))}.')
    return [[as_text(piece) for piece in each if piece not in ([], {})] for each in found]


def _is_thinking(event: Json, path: str) -> bool:
    """Its text often has the same key as the answer's. A path that names such events wants them."""
    kind = event.get("type", event.get("event")) if isinstance(event, dict) else None
    return isinstance(kind, str) and bool(_THINKING.fullmatch(kind)) and kind not in path


def _parts(spec: HttpSpec, documents: list[Json]) -> dict[str, Json]:
    lasts = {"state": spec.state, "model": spec.model}
    return {
        "tool_calls": _calls(spec.tool_calls, documents) if spec.tool_calls else None,
        "context": _one_or_all(_all(spec.context, documents)) if spec.context else None,
        **{name: _last(path, documents) for name, path in lasts.items() if path},
        **({"usage": _usage(spec.usage, documents)} if spec.usage else {}),
    }


def _usage(path: str, documents: list[Json]) -> Json:
    calls = calls_in_stream(_all(path, documents)) if len(documents) > 1 else []
    return _one_or_all(calls) or _last(path, documents)


def _calls(path: str, documents: list[Json]) -> list[Json] | None:
    """None where one named field is absent: a misspelt path must not read as "no tool was called"."""
    found = [each for document in documents for each in _find(path, document, len(documents) > 1)]
    calls = [call for each in found if each is not None for call in (each if isinstance(each, list) else [each])]
    return calls if found or "*" in path or "?" in path else None


def _find(path: str, document: Json, is_event: bool = True) -> list[Json]:
    """A filter at the root chooses among a stream's events."""
    return compiled_path(path)([document] if is_event and path.startswith("$[?") else document)


def _all(path: str, documents: list[Json]) -> list[Json]:
    return [each for one in documents for each in _find(path, one, len(documents) > 1) if each is not None]


def _last(path: str, documents: list[Json]) -> Json:
    findings = (_one_or_all(_find(path, one, len(documents) > 1)) for one in reversed(documents))
    return next((each for each in findings if each is not None), None)


def _one_or_all(found: list[Json]) -> Json:
    return found[0] if len(found) == 1 else found or None
