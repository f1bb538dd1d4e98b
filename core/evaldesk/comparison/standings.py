"""Where each of several runs stands against the first, scorer by scorer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from evaldesk.comparison.pairing import Comparison
from evaldesk.records.runs import Run
from evaldesk.records.score_totals import score_totals
from evaldesk.stats.intervals import Interval, paired_difference

Figure = Literal["pass_rate", "mean"]
_FIGURES: tuple[Figure, ...] = ("pass_rate", "mean")


class Gap(NamedTuple):
    """One scorer's figure in two runs, over the cases that both asked alike and scored with the same version."""

    name: str
    figure: Figure
    reference: float
    value: float
    difference: Interval


class Standing(NamedTuple):
    run: Run
    difference: Interval | None = None
    """In the pass rate. None for the first run, and for one that shares no case and scorer with it."""
    gaps: tuple[Gap, ...] = ()


def within_noise(difference: Interval) -> bool:
    return difference.low <= 0 <= difference.high


def standing_of(run: Run, comparison: Comparison) -> Standing:
    return Standing(run, comparison.total.difference, tuple(_gaps(comparison)))


def _gaps(comparison: Comparison) -> Iterator[Gap]:
    pairs: dict[tuple[str, Figure], Counter[tuple[float, float]]] = defaultdict(Counter)
    for move, changes in comparison.by_move.items():
        before, after = changes[0].baseline, changes[0].candidate
        if not (move.tally and before and after):
            continue
        shared = before.scorers & after.scorers
        old, new = (score_totals([((side.scorecards, shared), 1)]) for side in (before, after))
        for name in old.keys() & new.keys():
            for figure in _FIGURES:
                pair = getattr(old[name], figure), getattr(new[name], figure)
                if None not in pair:
                    pairs[name, figure][pair] += len(changes)
    for (name, figure), counts in sorted(pairs.items()):
        # The interval is for differences from -1 to 1, and a rubric's scale may be wider.
        scale = max(1, max(map(max, counts)) - min(map(min, counts)))
        differences: Counter[float] = Counter()
        for (first, second), cases in counts.items():
            differences[(second - first) / scale] += cases
        reference, value = (sum(pair[side] * n for pair, n in counts.items()) / counts.total() for side in (0, 1))
        yield Gap(name, figure, reference, value, Interval(*(end * scale for end in paired_difference(differences))))
