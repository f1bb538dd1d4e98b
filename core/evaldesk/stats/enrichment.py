"""Whether a trait is commoner in one set than in another, when many traits are tried. P-values are logarithms."""

from collections.abc import Iterable
from functools import lru_cache
from math import lgamma, log

_NEGLIGIBLE = 1e-9


@lru_cache(maxsize=1 << 16)
def log_p_enriched(having: int, among: int, others_having: int, others: int) -> float:
    """Fisher's exact test, one-sided. A trait that is no commoner has a p-value of 1."""
    if having * others <= others_having * among:
        return 0.0
    term = tail = 1.0
    for step in range(min(among - having, others_having)):
        term *= (among - having - step) * (others_having - step)
        term /= (having + step + 1) * (others - others_having + step + 1)
        tail += term
        if term < _NEGLIGIBLE:
            break
    ways = _log_choose(among, having) + _log_choose(others, others_having)
    return ways - _log_choose(among + others, having + others_having) + log(tail)


@lru_cache(maxsize=1 << 16)
def log_p_sign(these: int, those: int) -> float:
    """The sign test, one-sided, and likewise 1 unless `these` are more."""
    if these <= those:
        return 0.0
    term = tail = 1.0
    for step in range(those):
        term *= (those - step) / (these + step + 1)
        tail += term
        if term < _NEGLIGIBLE:
            break
    return _log_choose(these + those, these) - (these + those) * log(2) + log(tail)


def log_level(alpha: float, totals: Iterable[int], among: int, others: int) -> float:
    """Tarone's correction: `alpha` is shared by only those traits whose total count could reach the level at all."""
    least = sorted(log_p_enriched(min(total, among), among, max(0, total - among), others) for total in totals)
    testable = sum(log_p <= log(alpha / rank) for rank, log_p in enumerate(least, 1))
    return log(alpha / (testable + 1))


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
