"""Putting together the texts that a stream sends a few characters at a time. No mask or search would find those."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evaldesk.files.disk import TOO_DEEP, is_too_deep
from evaldesk.records.values import Json

_NAMES_THE_KIND = re.compile(r"type|event|(tool_?)?[nN]ame")
_NAMES_THE_WHOLE = re.compile(r"index|(\w*_)?id|\w+Id")

_Path = tuple[str | int, ...]


def joined(events: Sequence[Json]) -> list[Json]:
    """Events of one shape, and of one call, become one. Each of their texts is joined, unless it is always the same.

    Raises ValueError.
    """
    if is_too_deep(list(events)):
        raise ValueError(f"an event is {TOO_DEEP}.")
    leaves = [dict(_leaves(event)) for event in events]
    seen = Counter(leaf for each in leaves for leaf in each.items())

    def part_of_shape(path: _Path, value: Json) -> Json:
        key = str(path[-1]) if path else ""
        # An id that comes only once is the event's own.
        is_telling = _NAMES_THE_KIND.fullmatch(key) or (_NAMES_THE_WHOLE.fullmatch(key) and seen[path, value] > 1)
        return path, value if is_telling else type(value)

    alike = defaultdict(list)
    for event, found in zip(events, leaves, strict=True):
        alike[frozenset(part_of_shape(*leaf) for leaf in found.items() if leaf[1] is not None)].append(event)
    return [_merged(group) for group in alike.values()]


def _leaves(value: Json, path: _Path = ()) -> Iterator[tuple[_Path, Json]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, (*path, key))
    else:
        yield path, value


def _merged(values: list[Json]) -> Json:
    last = values[-1]
    alike = [each for each in values if type(each) is type(last)]
    if isinstance(last, dict):
        return {key: _merged([each[key] for each in alike if key in each]) for key in last}
    if isinstance(last, list):
        return [_merged([each[at] for each in alike if at < len(each)]) for at in range(len(last))]
    return "".join(alike) if isinstance(last, str) and len(set(alike)) > 1 else last
