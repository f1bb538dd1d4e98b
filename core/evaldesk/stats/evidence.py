"""How noisy a suite is, learnt from its baseline, and what new samples of a case say against "unchanged"."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import exp, lgamma, log
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Array = NDArray[float64]

Trials = tuple[int, int]
"""Passes and failures."""

SLIDES = (0.9, 0.82, 0.7)
"""What a broad change multiplies each case's pass rate by; for a gain, its failure rate."""
BREAKS = (0.5, 0.05)
"""Likewise, a change in one case."""
_GRID = 48
_UNSEEN_CASES = 6
"""The fit adds so many cases of every kind, so that a rate which the baseline lacks stays possible."""
_STEPS = 30
_ALIKE_WIDTH, _EDGE = 2, 6
"""In steps of the grid: how far rates that are alike spread, and how near to 0 or 1 they may centre."""
_UNLIKE = 0.03
"""The share of cases that may have any rate, where the others are alike."""
_MOST_LOG = 200.0
_ROUNDING = 1e-9
_MOST_UNDER = 0.7


class Ratios(NamedTuple):
    """How much likelier the samples are if the rate moved one way than if it did not."""

    alone: float
    broad: tuple[float, ...]
    """The logarithm for each of SLIDES."""


class Forecast(NamedTuple):
    """What the baseline expects of a case."""

    rate: float
    solid: float
    """Its chance of three passes in a row."""
    broken: float
    """Its chance of three failures in a row."""


class Spread:
    """The share of a suite's cases that have each pass rate, fitted to their counts by expectation maximisation."""

    def __init__(self, cases: frozenset[tuple[Trials, int]]) -> None:
        import numpy

        ordered = sorted(cases)
        logs = numpy.array([_log_likelihoods(trials)[0] for trials, _ in ordered])
        likelihoods = numpy.exp(logs - logs.max(axis=1, keepdims=True))
        times = numpy.array([times for _, times in ordered])
        shares = numpy.full(_GRID, 1 / _GRID)
        for _ in range(_STEPS):
            shares = shares * ((times / (likelihoods @ shares)) @ likelihoods) + _UNSEEN_CASES / _GRID
            shares /= times.sum() + _UNSEEN_CASES
        # A fit that is too wide takes the luckiest cases for the best, and their return to the mean for a fall.
        narrow = _fit_if_alike(likelihoods, times)
        alike = 1 / (1 + exp(min(_MOST_LOG, numpy.log((likelihoods @ shares) / (likelihoods @ narrow)) @ times)))
        self._log_shares = numpy.log(alike * narrow + (1 - alike) * shares)
        self.common_error = alike / sum(sum(trials) * cases for trials, cases in ordered)
        """Cases that are alike share the luck of the baseline's mean. This is its variance, against one sample's."""
        self.forecast, self.ratios = cache(self._forecast), cache(self._ratios)

    def _forecast(self, before: Trials) -> Forecast:
        import numpy

        logs, rates = self._log_shares + _log_likelihoods(before)[0], _rates()[0]
        chances = numpy.exp(logs - logs.max())
        return Forecast(*(numpy.array([rates, rates**3, (1 - rates) ** 3]) @ chances / chances.sum()).tolist())

    def _ratios(self, before: Trials, after: Trials) -> tuple[Ratios, Ratios]:
        """For a fall, and for a gain."""
        import numpy

        joint = self._log_shares + _log_likelihoods(before)[0] + _log_likelihoods(after)
        unchanged, *moved = numpy.logaddexp.reduce(joint, axis=1).tolist()
        logs = [each - unchanged for each in moved]
        return _ratios_of(logs[: len(logs) // 2]), _ratios_of(logs[len(logs) // 2 :])


spread_of = lru_cache(maxsize=256)(Spread)


def _fit_if_alike(likelihoods: "Array", times: "Array") -> "Array":
    """The best of the spreads in which nearly all cases have much the same rate."""
    import numpy

    steps = numpy.arange(_GRID)
    bumps = numpy.exp(-0.5 * ((steps - steps[_EDGE:-_EDGE, None]) / _ALIKE_WIDTH) ** 2)
    fits = (1 - _UNLIKE) * bumps / bumps.sum(axis=1, keepdims=True) + _UNLIKE / _GRID
    best: Array = fits[(numpy.log(fits @ likelihoods.T) @ times).argmax()]
    return best


def mean_ratio(logs: list[float]) -> float:
    return sum(exp(min(each, _MOST_LOG)) for each in logs) / len(logs)


def sinking_ratios(before: Sequence[float], after: Sequence[float], ceiling: float) -> tuple[float, float]:
    """How much likelier the new numbers are if they have sunk below the old ones than if both come from one law.

    Each old number but the highest few is tried as a bar. A new one has sunk if it is under the bar and no higher than
    `ceiling`, and whatever the law, the chance of that follows a beta distribution. Gives the best ratio, scaled by how
    seldom the old numbers were under its bar; and the mean of the ratios. Both are 0 if none has sunk.
    """
    ordered, best, ratios = sorted(before), 0.0, []
    for bar in {each for each in ordered if ordered.index(each) <= len(ordered) * _MOST_UNDER}:
        under = ordered.index(bar)
        if sunk := sum(number < bar and number <= ceiling + _ROUNDING for number in after):
            stayed, above = len(after) - sunk, len(ordered) - under
            prior = _log_beta(above, under + 1)
            unchanged = _log_beta(above + stayed, under + 1 + sunk) - prior
            ratios.append(mean_ratio([stayed * log(kept) + sunk * log(1 - kept) - unchanged for kept in BREAKS]))
            best = max(best, ratios[-1] * exp(_log_beta(above + 3, under + 1) - prior))
    return best, sum(ratios) / max(1, len(ratios))


def _log_beta(a: int, b: int) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _ratios_of(logs: list[float]) -> Ratios:
    return Ratios(mean_ratio(logs[len(SLIDES) :]), tuple(logs[: len(SLIDES)]))


@cache
def _rates() -> "Array":
    """A row of possible pass rates, closest together near 0 and 1; then that row after each fall, and each gain."""
    import numpy

    rates = numpy.sin(numpy.linspace(0.04, numpy.pi / 2 - 0.04, _GRID)) ** 2
    factors = SLIDES + BREAKS
    return numpy.array([rates, *(rates * each for each in factors), *(1 - (1 - rates) * each for each in factors)])


@lru_cache(maxsize=4096)
def _log_likelihoods(trials: Trials) -> "Array":
    import numpy

    logs: Array = trials[0] * numpy.log(_rates()) + trials[1] * numpy.log1p(-_rates())
    return logs
