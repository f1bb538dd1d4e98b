"""The random audit, and the pass rate that it corrects.

The audit is the labelled start of the pool's random order. An output that was labelled for another reason counts
only once the audit reaches its place, which it does by chance alone, so hand-picked labels cannot bias it.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

from evaldesk.calibration.pool import Pool, Stratum
from evaldesk.records.annotations import PassFail
from evaldesk.records.outputs import Output
from evaldesk.stats.intervals import Interval, wilson

LEAST_AUDIT = 10
TRUTHS: dict[PassFail | None, float] = {"pass": 1.0, "fail": 0.0, None: 0.5}
"""A dispute counts as half a pass."""

_LEANS = (2.0, 1.0, 2.0)
"""How many labels the wider stratum's rate counts for, at each depth."""
_UNSEEN_MISTAKES = 1.5
"""Added to those found, so that an audit that happens to meet few does not claim too much."""


@dataclass(frozen=True, slots=True)
class Audit:
    members: list[tuple[Output, float]]
    """Each with a weight, which is above 1 where it also stands for skipped outputs."""
    skipped: int
    census: bool

    def unweighted(self) -> list[Output]:
        """A plain random sample: where outputs were skipped, the lighter members are thinned to match."""
        heaviest = max((weight for _, weight in self.members), default=1.0)
        lighter = [output for output, weight in self.members if weight < heaviest]
        kept = [output for n, output in enumerate(lighter) if round((n + 1) / heaviest) > round(n / heaviest)]
        return [output for output, weight in self.members if weight == heaviest] + kept


def audit_of(pool: Pool, labelled: Container[str], drawn: Container[str]) -> Audit:
    """`drawn` is the output hash that was labelled from this run's random queue."""
    order, met, reach = pool.planned, set(), 0
    for place, output in enumerate(order, 1):
        if output.output_hash in drawn and output.output_hash not in met:
            met.add(output.output_hash)
            reach = place
    while reach < len(order) and order[reach].output_hash in labelled:
        reach += 1
    members = [output for output in order[:reach] if output.output_hash in labelled]
    census = 0 < len(members) == len(order)
    if not met and not census and len(members) < LEAST_AUDIT:
        return Audit([], 0, False)
    skipped, answered = reach - len(members), sum(output.output_hash in met for output in members)
    stretch = 1 + skipped / max(1, answered)
    return Audit([(output, stretch if output.output_hash in met else 1.0) for output in members], skipped, census)


def corrected_rate(pool: Pool, audit: Audit, truths: Mapping[str, float]) -> Interval | None:
    """The pass rate that people would find if they labelled the whole run.

    The audit teaches what people say of outputs with the same verdicts, and within those, of the same group. That
    predicts the rest of the run. Predicting each audited output from the others shows how far off it is.
    """
    cases = len(pool.repeats)
    known = [(1 / pool.repeats[o.case], truths[o.output_hash]) for o in pool.planned if o.output_hash in truths]
    if not known:
        return None
    least = fsum(share * truth for share, truth in known) / cases
    most = 1 - fsum(share * (1 - truth) for share, truth in known) / cases
    if audit.census:
        return Interval(least, least, least)
    weights = [weight / pool.repeats[output.case] for output, weight in audit.members]
    total = sum(weights)
    size = total**2 / sum(weight**2 for weight in weights) if weights else 0
    if round(size) < LEAST_AUDIT:
        return None
    members = [
        _Member(pool.stratum_of(output), truths[output.output_hash], weight * size / total)
        for (output, _), weight in zip(audit.members, weights, strict=True)
    ]
    predictor = _Predictor(members)
    misses = [(each.weight, each.truth - predictor.predict(each.stratum, without=each)) for each in members]
    drift = sum(weight * miss for weight, miss in misses) / size
    predicted = {stratum: predictor.predict(stratum) for stratum in pool.strata}
    fitted = sum(each.weight * (each.truth - predicted[each.stratum]) for each in members) / size
    # The audited part of the run is known, so there the predictions' own error is the one to take out.
    unseen = 1 - len(members) / len(pool.planned)
    rate = fsum(share * predicted[stratum] for stratum, share in pool.strata.items()) / cases
    estimate = min(most, max(least, rate + unseen * drift + (1 - unseen) * fitted))

    spread = (sum(weight * (miss - drift) ** 2 for weight, miss in misses) + _UNSEEN_MISTAKES) / size
    variance = spread * unseen / size
    # Wilson's interval, for as many plain labels as would be this precise, stays honest near 0 and 1.
    padded = (estimate * size + 1) / (size + 2)
    worth = padded * (1 - padded) / variance
    _, low, high = wilson(estimate * worth, worth)
    return Interval(estimate, min(estimate, max(least, low)), max(estimate, min(most, high)))


class _Member(NamedTuple):
    stratum: Stratum
    truth: float
    weight: float


class _Predictor:
    def __init__(self, members: list[_Member]) -> None:
        self._labels: dict[Hashable, float] = defaultdict(float)
        self._passes: dict[Hashable, float] = defaultdict(float)
        for each in members:
            for depth in (1, 2, 3):
                self._labels[each.stratum[:depth]] += each.weight
                self._passes[each.stratum[:depth]] += each.weight * each.truth

    def predict(self, stratum: Stratum, without: _Member | None = None) -> float:
        """The chance that people pass such an output. Each narrower stratum leans on the wider one."""
        weight, truth = (without.weight, without.truth) if without else (0, 0)
        chance = TRUTHS[stratum[0]]
        for depth, lean in enumerate(_LEANS, 1):
            passes, labels = self._passes[stratum[:depth]] - weight * truth, self._labels[stratum[:depth]] - weight
            chance = (passes + lean * chance) / (labels + lean)
        return chance
