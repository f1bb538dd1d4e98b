"""YAML as its author meant it: `no`, `0450` and `12:30` stay text, and a repeated key is refused."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from evaldesk.files.disk import MAX_DEPTH, TOO_DEEP, is_too_deep
from evaldesk.files.locations import KeyPath, Steps, nearest_line
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip
from evaldesk.records.values import Json, encodable

MAX_ALIASED_VALUES = 5_000_000

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?|[-+]?\.\d+", re.ASCII)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_OTHER_CASES = {"True": True, "TRUE": True, "False": False, "FALSE": False, "Null": None, "NULL": None}
# Under these keys a value that would not print back the same, such as 1.10, is text.
_AS_WRITTEN = {
    *("id", "name", "group", "tags", "trace_id", "input", "question", "expected", "context", "output"),
    *("contains", "contains_any", "contains_all", "mustContain", "equals", "one_of", "regex", "similar_to"),
    *("extract", "rubric", "rubrics", "system", "prompt", "content", "tool_called", "tool_order"),
    *("starts_with", "exactly"),
}
_PROSE = {*_AS_WRITTEN, "scale", "note", "notes", "description", "result", "arguments", "body"}
_SOUGHT = {"contains", "contains_any", "contains_all", "mustContain"}
_DOUBTFUL_END = re.compile(r" #\w|,(?<=\d,)\d")
"""Where YAML would end a text sooner than its author meant, as in `order #81` and `[1,500]`."""
_CURLY = re.compile(r"“[^”]*”?|„[^“]*“?|‘.*’", re.DOTALL)
_TYPE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_TAGS = {None, *_TYPE_TAGS, *(f"tag:yaml.org,2002:{name}" for name in ("str", "map", "seq"))}
_ADVICE = {
    "maximum nesting depth": f" It is {TOO_DEEP}.",
    "mapping values are not allowed": ' Check the indentation, and put text that holds ": " in quotes.',
    "cannot start any token": " Indent with spaces, not tabs, and put text that starts with @, ` or % in quotes.",
    "tab character": " Indent with spaces, not tabs.",
    "could not find expected ':'": " Put a plain space after each key's colon.",
    "while parsing a block": " Indent with plain spaces, and quote a text that starts with [, { or a quote.",
    "escape": " Put a regex or a Windows path in 'single quotes'.",
}
_NO_KEY = object()


@dataclass(slots=True)
class _Open:
    """A mapping or list that is still being read."""

    value: Any
    anchor: str | None
    start: int
    under: str | None
    key: Any = _NO_KEY
    lines: dict[str, int] | None = None


def parse_yaml(text: str, source: Path | str) -> Json:
    try:
        return _build(encodable(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = " ".join(filter(None, [error.problem, error.context]))
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" that starts on line {error.context_mark.line + 1}"
        advice = next((advice for sign, advice in _ADVICE.items() if sign in problem), "")
        raise EvaldeskError(f"{source}, line {line}: {problem}.{advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode(errors="replace").count(b"\n", 0, error.position) + 1
        raise EvaldeskError(f'{source}, line {line}: YAML takes no control code. Escape it, as in "\\x1b".') from None


def yaml_nodes(text: str) -> Any:
    """The parsed text's root with the place of each value, or None. Empty documents may surround it."""
    roots = list(yaml.compose_all(text, Loader=yaml.CSafeLoader))
    return next((root for root in roots if root.value != ""), roots[0] if roots else None)


def line_of(text: str, location: KeyPath) -> int:
    """The line of the value at a path of keys and indexes, or of as much of that path as exists."""
    return nearest_line(_lines(text), location)


@lru_cache(maxsize=4)
def _lines(text: str) -> dict[Steps, int]:
    lines: dict[Steps, int] = {}
    steps: list[str | int | None] = []  # in each open list its latest index, in each mapping its key or None
    with suppress(yaml.YAMLError):
        for event in iter(yaml.CSafeLoader(encodable(text)).get_event, None):
            if len(steps) > MAX_DEPTH:
                break
            if isinstance(event, yaml.CollectionEndEvent):
                steps.pop()
            elif isinstance(event, yaml.NodeEvent):
                is_key = bool(steps) and steps[-1] is None
                if steps and not isinstance(steps[-1], str):
                    steps[-1] = getattr(event, "value", "") if steps[-1] is None else steps[-1] + 1
                    lines[tuple(steps)] = event.start_mark.line + 1  # type: ignore[union-attr]
                if isinstance(event, yaml.CollectionStartEvent):
                    steps.append(-1 if isinstance(event, yaml.SequenceStartEvent) else None)
                elif is_key:
                    continue
            if steps and isinstance(steps[-1], str):
                steps[-1] = None
    return lines


def _build(text: str) -> Json:
    parser: Any = yaml.CSafeLoader(text)
    doubtful_ends = {found.start() for found in _DOUBTFUL_END.finditer(text)}
    root = _Open([], None, 0, None)
    stack, anchors, values, aliased = [root], {}, 0, 0
    for event in iter(parser.get_event, None):
        kind, top = type(event), stack[-1]
        is_key = top.lines is not None and top.key is _NO_KEY
        if root.value and isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
            raise _problem(event, "the file holds several YAML documents; remove the --- between them")
        under = top.under if top.lines is None else top.key
        if kind is yaml.ScalarEvent:
            value = event.value
            if (event.implicit[0] or (event.tag and _known_tag(event) in _TYPE_TAGS)) and not is_key:
                if event.end_mark.index in doubtful_ends or value[:1] in "“„‘":  # an empty value too
                    _refuse_if_misread(event, text, stack)
                value = _scalar(value, under in _AS_WRITTEN)
            size = 1 + len(event.value) // 100  # a long text counts as many values
            values += size
            if event.anchor:
                anchors[event.anchor] = value, size
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) > MAX_DEPTH:
                raise _problem(event, TOO_DEEP)
            _known_tag(event)
            mapping = kind is yaml.MappingStartEvent
            stack.append(_Open({} if mapping else [], event.anchor, values, under, lines={} if mapping else None))
            values += 1
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            done = stack.pop()
            top, value = stack[-1], done.value
            if done.anchor:
                anchors[done.anchor] = value, values - done.start
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _problem(event, f"*{event.anchor} names no anchor; put text that starts with * in quotes")
            value, size = anchors[event.anchor]
            values, aliased = values + size, aliased + size
            if aliased > MAX_ALIASED_VALUES:
                raise _problem(event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        else:
            continue
        if top is not root:
            _place(top, value, event)
        elif value is not None:
            if aliased and is_too_deep(value):
                raise _problem(event, TOO_DEEP)
            root.value.append(value)
    return root.value[0] if root.value else None


def _refuse_if_misread(event: Any, text: str, stack: list[_Open]) -> None:
    """`event` is a value without quotes."""
    top, start, end = stack[-1], event.start_mark.index, event.end_mark.index
    if re.match(r" #\w", text[end : end + 3]) and any(each.key in _PROSE for each in stack):
        raise _problem(event, 'from " #" on, the text would be lost; quote it, or start a comment with "# "')
    if top.lines is None and top.under in _SOUGHT and re.match(r"\d,\d", text[end - 1 : end + 2]):
        raise _problem(event, "the comma would split a number in two; quote it, or put a space after the comma")
    if _CURLY.fullmatch(event.value):
        raise _problem(event, "curly quotes would be part of the text; use straight ones, around them if they belong")
    if not event.value and top.lines is not None and not text[max(start - 200, 0) : start].rstrip().endswith(":"):
        raise _problem(event, f'"{clip(top.key)}" would be a key with no value; quote text with a comma or braces')


def _known_tag(event: Any) -> str | None:
    tag: str | None = event.tag
    if tag not in _TAGS:
        raise _problem(event, f"the tag {tag} means nothing here; put text that starts with ! in quotes")
    return tag


def _place(into: _Open, value: Json, event: Any) -> None:
    if into.lines is None:
        into.value.append(value)
    elif into.key is _NO_KEY:
        if not isinstance(value, str):
            raise _problem(event, "a key must be text; put text that starts with { in quotes")
        if value in into.lines:
            raise _problem(event, f'the key "{value}" is already on line {into.lines[value]}; remove one of them')
        into.key, into.lines[value] = value, event.start_mark.line + 1
    elif into.key == "<<":
        for merged in value if isinstance(value, list) else [value]:
            if not isinstance(merged, dict):
                raise _problem(event, "<< merges only mappings")
            into.value = merged | into.value
        into.key = _NO_KEY
    else:
        into.value[into.key], into.key = value, _NO_KEY


def _scalar(text: str, as_written: bool) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if _NUMBER.fullmatch(text):
        number = int(text) if text.lstrip("+-").isdigit() else float(text)
        return text if as_written and str(number) != text else number
    return text if as_written else _OTHER_CASES.get(text, text)


def _problem(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
