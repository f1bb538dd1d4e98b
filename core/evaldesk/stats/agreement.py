"""How well two raters agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from math import exp, lgamma, log, sqrt
from statistics import correlation
from typing import NamedTuple

from evaldesk.stats.intervals import Interval, Z, wilson


class Confusion(NamedTuple):
    """The judge against people. A false pass is an output that the judge passed and people failed."""

    agree_pass: int = 0
    agree_fail: int = 0
    false_pass: int = 0
    false_fail: int = 0

    @classmethod
    def of(cls, passes: Iterable[tuple[bool, bool]]) -> "Confusion":
        """From whether the judge, and whether people, passed each output."""
        seen = Counter(passes)
        return cls(seen[True, True], seen[False, False], seen[True, False], seen[False, True])

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def mistakes(self) -> int:
        return self.false_pass + self.false_fail

    @property
    def failures(self) -> int:
        return self.agree_fail + self.false_pass

    @property
    def passes(self) -> int:
        return self.agree_pass + self.false_fail

    @property
    def caught(self) -> Interval | None:
        return wilson(self.agree_fail, self.failures) if self.failures else None

    @property
    def false_alarms(self) -> Interval | None:
        return wilson(self.false_fail, self.passes) if self.passes else None

    @property
    def kappa(self) -> Interval | None:
        """Cohen's. None where both raters only ever gave one and the same verdict, which shows nothing."""
        if self.total in (self.agree_pass, self.agree_fail):
            return None
        estimate, _ = _kappa(*self)
        # Half an output in each cell keeps the interval open when a cell is empty.
        centre, error = _kappa(*(cell + 0.5 for cell in self))
        low, high = max(-1.0, centre - Z * error), min(1.0, centre + Z * error)
        return Interval(estimate, min(low, estimate), max(high, estimate))


def _kappa(both: float, neither: float, first: float, second: float) -> tuple[float, float]:
    """With the large-sample standard error of Fleiss, Cohen and Everitt."""
    total = both + neither + first + second
    row, column = (both + first) / total, (both + second) / total
    chance = row * column + (1 - row) * (1 - column)
    differing_by_chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    kappa = 2 * (both * neither - first * second) / differing_by_chance
    summed, rest = row + column, 1 - kappa
    agreeing = both * (1 - summed * rest) ** 2 + neither * (1 - (2 - summed) * rest) ** 2
    differing = rest**2 * (first * (column + 1 - row) ** 2 + second * (row + 1 - column) ** 2)
    variance = (agreeing + differing) / total - (kappa - chance * rest) ** 2
    return kappa, sqrt(max(0.0, variance) / total) / (1 - chance)


def weighted_kappa(scores: Sequence[tuple[float, float]], power: int = 2) -> float | None:
    """A miss costs its distance on the scale, to the given power."""
    firsts, seconds = Counter(a for a, _ in scores), Counter(b for _, b in scores)
    by_chance = sum(abs(a - b) ** power * firsts[a] * seconds[b] for a, b in product(firsts, seconds))
    return 1 - len(scores) * sum(abs(a - b) ** power for a, b in scores) / by_chance if by_chance else None


def spearman(scores: Sequence[tuple[float, float]]) -> float | None:
    sides = [[pair[side] for pair in scores] for side in (0, 1)]
    return correlation(*map(_ranks, sides)) if all(len(set(side)) > 1 for side in sides) else None


def _ranks(values: Sequence[float]) -> list[float]:
    rank, below = {}, 0
    for value, times in sorted(Counter(values).items()):
        rank[value] = below + (times + 1) / 2
        below += times
    return [rank[value] for value in values]


def sign_test(better: int, worse: int) -> float:
    """McNemar's exact, two-sided p-value."""
    total = better + worse
    whole = lgamma(total + 1) - total * log(2)
    tail = sum(exp(whole - lgamma(k + 1) - lgamma(total - k + 1)) for k in range(min(better, worse) + 1))
    return min(1.0, 2 * tail)
