"""YAML as its author meant it: `no`, `0450` and `12:30` stay text, and a repeated key is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json
from evaldesk.suite.files import MAX_DEPTH

MAX_ALIASED_VALUES = 5_000_000

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?|[-+]?\.\d+", re.ASCII)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_OTHER_CASES = {"True": True, "TRUE": True, "False": False, "FALSE": False, "Null": None, "NULL": None}
# Under these keys a value that would not print back the same, such as 1.10, is text.
_AS_WRITTEN = {
    *("id", "name", "group", "tags", "trace_id", "input", "question", "expected", "context", "output"),
    *("contains", "contains_any", "contains_all", "mustContain", "equals", "one_of", "regex", "similar_to"),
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
        return _build(yaml.CSafeLoader(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise EvaldeskError(
            f"{source}, line {line}: {' '.join(filter(None, [error.problem, error.context]))}."
        ) from None
    except yaml.YAMLError as error:
        raise EvaldeskError(f"{source} is not YAML: {str(error).splitlines()[0]}.") from None


def line_of(text: str, location: Sequence[str | int]) -> int:
    """The line of the value at a path of keys and indexes, or of as much of that path as exists."""
    node, line = yaml.compose(text, Loader=yaml.CSafeLoader), 0
    for step in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(step):
                    node, line = value, key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1


def _build(parser: Any) -> Json:
    root = _Open([], None, 0, None)
    stack, anchors, values, aliased = [root], {}, 0, 0
    for event in iter(parser.get_event, None):
        kind, top = type(event), stack[-1]
        is_key = top.lines is not None and top.key is _NO_KEY
        under = top.under if top.lines is None else top.key
        if kind is yaml.ScalarEvent:
            plain = event.implicit[0] and not is_key
            value = _scalar(event.value, under in _AS_WRITTEN) if plain else event.value
            values += 1
            if event.anchor:
                anchors[event.anchor] = value, 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) > MAX_DEPTH:
                raise _problem(event, f"nested past the limit of {MAX_DEPTH} levels")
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
        _place(top, value, event)
    documents = [document for document in root.value if document is not None]
    if len(documents) > 1:
        raise yaml.MarkedYAMLError(problem="the file holds several YAML documents; remove the --- between them")
    return documents[0] if documents else None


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
