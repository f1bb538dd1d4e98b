"""Whether a mean over cases has moved, and how far a pass rate may have fallen."""

from collections.abc import Iterable, Mapping, Sequence
from math import cbrt, ceil, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

from evaldesk.stats.exact import Contingency
from evaldesk.stats.intervals import Z

_ROUNDING = 1e-9


class Shift(NamedTuple):
    """One case's mean after less its mean before, and how that would vary if its samples were dealt at random."""

    difference: float
    variance: float
    third_moment: float


def shift_of(before: Sequence[float], after: Sequence[float]) -> Shift:
    both = [*before, *after]
    if max(both) - min(both) <= _ROUNDING:
        return Shift(0.0, 0.0, 0.0)
    old, new, total, centre = len(before), len(after), len(both), sum(both) / len(both)
    squares, cubes = (sum((each - centre) ** power for each in both) for power in (2, 3))
    variance = squares * total / ((total - 1) * old * new)
    third = 0.0 if old == new else cubes * total**2 * (old - new) / ((total - 1) * (total - 2) * (old * new) ** 2)
    return Shift(sum(after) / new - sum(before) / old, variance, third)


def joint_shift(shifts: Sequence[Shift]) -> Shift:
    """Of several measures of the same samples, each in units of its own noise. At worst they always move as one."""
    difference = fmean(each.difference / sqrt(each.variance) for each in shifts)
    return Shift(difference, 1.0, fmean(each.third_moment / each.variance**1.5 for each in shifts))


def p_moved(shifts: Iterable[tuple[Shift, int]]) -> tuple[float, float]:
    """The p-values of a fall and of a gain, by a permutation test within cases, given how many show each shift.

    Scores bunch at the top of their scale, so the law is skewed: Wilson and Hilferty's cube root allows for that.
    """
    difference = variance = third = 0.0
    for shift, cases in shifts:
        difference += cases * shift.difference
        variance += cases * shift.variance
        third += cases * shift.third_moment
    if not variance:
        return 1.0, 1.0
    z, skew = difference / sqrt(variance), third / variance**1.5
    return _upper_tail(-z, -skew), _upper_tail(z, skew)


def _upper_tail(z: float, skew: float) -> float:
    if skew > 1e-3 and z > 0:
        z = 6 / skew * (cbrt(1 + skew * z / 2) - 1) + skew / 6
    return NormalDist().cdf(-z)


class Drop:
    """The fall in the mean pass rate of these very cases, given how many have each table."""

    def __init__(self, tables: Mapping[Contingency, int]) -> None:
        self._cases = sum(tables.values())
        self.estimate = self._noise = self._variance = self._unseen = 0.0
        for (passed, failed, passes, fails), cases in tables.items():
            old, new, share = passed + failed, passes + fails, cases / self._cases
            noise = (passed + passes) * (failed + fails) / ((old + new) * (old + new - 1))
            self.estimate += share * (passed / old - passes / new)
            self._noise += share * noise
            self._variance += share * noise * (1 / old + 1 / new) / self._cases
            self._unseen += share / new / self._cases

    @property
    def high(self) -> float:
        """The largest that is not ruled out at 95%."""
        return min(1.0, max(0.0, self.estimate + self._margin))

    @property
    def low(self) -> float:
        return self.estimate - self._margin

    @property
    def _margin(self) -> float:
        """A fall that no sample has shown would bring noise of its own, so the margin is never 0."""
        half = Z * Z * self._unseen / 2
        return half + sqrt(half * half + Z * Z * self._variance)

    def samples_to_rule_out(self, limit: float) -> int:
        """How many a case, on both sides, if the rate has not moved."""
        return ceil(Z * Z * (2 * self._noise + limit) / (self._cases * limit * limit))
