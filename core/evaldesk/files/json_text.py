"""JSON in users' files: a repeated key is refused, and every problem names its line."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from evaldesk.files.disk import MAX_DEPTH, TOO_DEEP, is_too_deep
from evaldesk.files.locations import KeyPath, Steps, nearest_line
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip
from evaldesk.records.values import Json

_TOKEN = r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]++'


class _RepeatedKey(Exception):
    pass


def _mapping(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKey
    return mapping


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


_decode = json.JSONDecoder(object_pairs_hook=_mapping, parse_float=_finite, parse_constant=str).decode


def parse_json(text: str, path: Path | str, first_line: int = 1) -> Json:
    line = 1
    try:
        value = _decode(text)
        if text.count("[") + text.count("{") <= MAX_DEPTH or not is_too_deep(value):
            return value
        problem = TOO_DEEP
    except json.JSONDecodeError as error:
        near = clip(text[max(error.pos - 12, 0) : error.pos + 12])
        line, problem = error.lineno, f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno}, in: {near})"
    except RecursionError:
        problem = TOO_DEEP
    except ValueError:
        problem = "a number has thousands of digits; put it in quotes"
    except _RepeatedKey:
        line, problem = _first_repeat(text)
    raise EvaldeskError(f"{path}, line {first_line + line - 1}: {problem}.")


def json_line_of(text: str, location: KeyPath) -> int:
    """As `line_of` does for YAML. The text must have been parsed."""
    return nearest_line(_lines(text), location)


@lru_cache(maxsize=2)
def _lines(text: str) -> dict[Steps, int]:
    return dict(_places(text))


def _first_repeat(text: str) -> tuple[int, str]:
    seen: dict[Steps, int] = {}
    for place, line in _places(text):
        if place in seen:
            first = f", first on line {seen[place]}" if seen[place] < line else ""
            return line, f'the key "{place[-1]}" is given twice{first}'
        seen[place] = line
    raise AssertionError


def _places(text: str) -> Iterator[tuple[Steps, int]]:
    """The location and line of each key and item."""
    steps: list[str | int | None] = []  # in each open list its latest index, in each object its key or None
    line = 1
    for match in re.finditer(_TOKEN, text):
        token = match[0]
        if token == "\n":
            line += 1
            continue
        if token in "]}":
            steps.pop()
        elif steps and steps[-1] is None:
            steps[-1] = json.loads(token)
            yield tuple(steps), line
            continue
        else:
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
                yield tuple(steps), line
            if token in "[{":
                steps.append(-1 if token == "[" else None)
                continue
        if steps and isinstance(steps[-1], str):
            steps[-1] = None
