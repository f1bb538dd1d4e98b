"""One-sided exact tests of whether a pass rate has dropped."""

from collections.abc import Mapping
from functools import lru_cache
from math import comb, sqrt
from statistics import NormalDist

Contingency = tuple[int, int, int, int]
"""Passes and failures before, then passes and failures after."""

_NEGLIGIBLE = 1e-14
_NORMAL_ABOVE_VARIANCE = 50


@lru_cache(maxsize=4096)
def _hypergeometric(table: Contingency) -> tuple[float, ...]:
    """The chance of each number of failures after, were before and after alike."""
    total, drawn, failures = sum(table), table[2] + table[3], table[1] + table[3]
    ways = comb(total, drawn)
    return tuple(comb(failures, k) * comb(total - failures, drawn - k) / ways for k in range(min(drawn, failures) + 1))


def fisher_drop(table: Contingency) -> float:
    """Fisher's exact p-value."""
    return min(1.0, sum(_hypergeometric(table)[table[3] :]))


def stratified_drop(tables: Mapping[Contingency, int]) -> float:
    """The p-value of the exact test stratified by case, given how many cases have each table.

    With many moving cases the law is so near normal that the continuity-corrected Mantel-Haenszel test stands in.
    """
    moving = {t: times for t, times in tables.items() if all((t[0] + t[1], t[2] + t[3], t[0] + t[2], t[1] + t[3]))}
    observed = sum(table[3] * times for table, times in moving.items())
    mean = variance = 0.0
    for (a, b, c, d), times in moving.items():
        total = a + b + c + d
        mean += times * (c + d) * (b + d) / total
        variance += times * (a + b) * (c + d) * (a + c) * (b + d) / (total * total * (total - 1))
    if variance > _NORMAL_ABOVE_VARIANCE:
        return NormalDist(mean, sqrt(variance)).cdf(2 * mean - observed + 0.5)
    lowest, law = 0, [1.0]
    for table, times in moving.items():
        for _ in range(times):
            lowest, law = _convolve(lowest, law, _hypergeometric(table))
    return min(1.0, sum(law[max(0, observed - lowest) :]))


def _convolve(lowest: int, law: list[float], other: tuple[float, ...]) -> tuple[int, list[float]]:
    summed = [0.0] * (len(law) + len(other) - 1)
    for shift, chance in enumerate(other):
        if chance:
            window = slice(shift, shift + len(law))
            summed[window] = [so_far + chance * each for so_far, each in zip(summed[window], law, strict=True)]
    start, stop = 0, len(summed)
    while summed[start] < _NEGLIGIBLE:
        start += 1
    while summed[stop - 1] < _NEGLIGIBLE:
        stop -= 1
    return lowest + start, summed[start:stop]
