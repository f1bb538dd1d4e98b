"""Where in a user's file a value is, for messages that name its line."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

KeyPath = Sequence[str | int]
"""The keys and indexes that lead to a value."""


class Location(NamedTuple):
    """A line of a text file."""

    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"


Where = Callable[[KeyPath], Location | str]
"""Finds a value's line, or describes a place that has none, such as an option or a workbook's row."""
Steps = tuple[str | int | None, ...]
"""A location, as a parser builds it up."""


def within(where: Where, step: str | int) -> Where:
    """For the locations inside one key or item."""
    return lambda location: where([step, *location])


def nearest_line(lines: dict[Steps, int], location: KeyPath) -> int:
    """Steps that the file does not have, as when a shorthand was expanded, are passed over."""
    place: Steps = ()
    for step in location:
        place = next((longer for each in (step, str(step)) if (longer := (*place, each)) in lines), place)
    return lines.get(place, 1)
