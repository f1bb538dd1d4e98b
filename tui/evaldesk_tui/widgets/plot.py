"""A line plot in braille dots, with a mark on each point."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from evaldesk_tui.lines import fit, fit_line, spread
from evaldesk_tui.looks import Line, Span

_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


class Point(NamedTuple):
    value: float | None
    series: str
    """The style of its line. Only points of one series are joined."""
    mark: Span
    label: str
    """For the horizontal axis."""
    notable: bool = False
    """Its mark is drawn even where points crowd."""


def plot(
    points: Sequence[Point], width: int, height: int, say: Callable[[float], str], ceiling: float | None = None
) -> list[Line]:
    """Points are evenly spaced, in order. At least one must have a value."""
    low, high = _span([point.value for point in points if point.value is not None], ceiling)
    rows = max(2, height - 1)
    ticks = {row: say(high - (high - low) * row / (rows - 1)) for row in (0, (rows - 1) // 2, rows - 1)}
    margin = max(map(len, ticks.values()))
    columns = max(2, width - margin - 2)
    places = [
        (point, _column(index, len(points), columns), (high - point.value) / (high - low) * (rows - 1))
        for index, point in enumerate(points)
        if point.value is not None
    ]
    cells: dict[tuple[int, int], Span] = {}
    for series in dict.fromkeys(point.series for point in points):
        dots = [(2 * x, round(4 * y + 1.5)) for point, x, y in places if point.series == series]
        cells |= {cell: (chr(0x2800 + bits), series) for cell, bits in _joined(dots).items()}
    roomy = columns >= 3 * len(points)
    for point, x, y in sorted(places, key=lambda place: place[0].notable):
        if roomy or point.notable:
            cells[x, round(4 * y + 1.5) // 4] = point.mark
    lines = [
        [
            (fit(ticks.get(row, ""), margin, right=True), "dim"),
            (" ┤" if row in ticks else " │", "faint"),
            *(cells.get((x, row), (" ", "")) for x in range(columns)),
        ]
        for row in range(rows)
    ]
    last: Line = [(points[-1].label, "dim")] if len(points) > 1 and columns > 2 * len(points[-1].label) else []
    axis = spread([(" " * (margin + 2), ""), (points[0].label, "dim")], last, width)
    return [*lines, fit_line(axis, width)]


def _span(values: list[float], ceiling: float | None) -> tuple[float, float]:
    """A flat series gets some room, so that a hair's difference does not look like a cliff."""
    low, high = min(values), max(values)
    short = max(0.0, (0.1 * (ceiling or high) or 1.0) - (high - low))
    top = high + short / 2 if ceiling is None else max(high, min(ceiling, high + short / 2))
    bottom = max(0.0, top - (high - low) - short)
    return bottom, bottom + (high - low) + short


def _column(index: int, points: int, columns: int) -> int:
    return round(index * (columns - 1) / (points - 1)) if points > 1 else 0


def _joined(dots: Sequence[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """The braille bits of each cell that the line through these dots crosses."""
    cells: dict[tuple[int, int], int] = {}
    for (x0, y0), (x1, y1) in pairwise([*dots[:1], *dots]):
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for step in range(steps + 1):
            x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
            cells[x // 2, y // 4] = cells.get((x // 2, y // 4), 0) | _DOTS[y % 4][x % 2]
    return cells
