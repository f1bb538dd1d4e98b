"""Which unlabelled outputs the judge most likely got wrong.

A small Bayesian logistic model of "the judge is wrong". The hints start with the weights below and the groups
with none; every label refits them all. Kinds that few labels have tried get a bonus, so that the queue explores.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import lru_cache
from math import exp, log, sqrt

from evaldesk.calibration.pool import Hint, OutputKind, Pool
from evaldesk.records.outputs import Output

HINTS: dict[Hint, tuple[float, str]] = {
    "dissent": (2.0, "another version or judge disagrees"),
    "wavers": (2.0, "the judge gave this same output both verdicts"),
    "checks": (1.0, "the checks disagree"),
    "near": (1.0, "its score is next to the bar"),
    "repeats": (0.5, "the case's other samples got the other verdict"),
    "moved": (0.5, "the baseline got the other verdict"),
    "decides": (0.5, "it decides the gate"),
}
"""What each hint is thought to add to the log-odds of a mistake, and how to say it."""

_BASE_ODDS = -2.5
_RARE_VERDICT = 1.0
_NO_VERDICT = 10.0
_CURIOSITY = 0.7
_LOPSIDED = 3.0
_PASSES = 8

Feature = tuple[Hashable, float]
"""A name, and the variance of its weight before any label."""


def ranked(pool: Pool, tried: Iterable[tuple[Output, bool]], labelled: Container[str]) -> Iterator[Output]:
    """`tried` are the labelled outputs, each with whether the judge was wrong."""
    seen = Counter((pool.kind_of(output), wrong) for output, wrong in tried)
    model = _Model(pool, seen)
    heap = []
    for number, (kind, outputs) in enumerate(pool.kinds.items()):
        odds, doubt = model.predict(kind)
        heap.append((-odds - doubt, number, 1, odds, doubt, (o for o in outputs if o.output_hash not in labelled)))
    heapq.heapify(heap)
    while heap:
        _, number, taken, odds, doubt, waiting = heapq.heappop(heap)
        if output := next(waiting, None):
            yield output
            # Whoever labels a whole list at once should not meet one untried kind fifty times over.
            heapq.heappush(heap, (-odds - doubt / sqrt(1 + taken / 2), number, taken + 1, odds, doubt, waiting))


def reasons(kind: OutputKind) -> list[str]:
    return [reason for hint, (_, reason) in HINTS.items() if hint in kind.hints]


class _Model:
    def __init__(self, pool: Pool, seen: Counter[tuple[OutputKind, bool]]) -> None:
        self._verdicts: Counter[str | None] = Counter()
        for kind, outputs in pool.kinds.items():
            self._verdicts[kind.verdict] += len(outputs)
        self._weights: dict[Feature, float] = defaultdict(float)
        self._variances: dict[Feature, float] = {}
        self._fit(seen)
        self._tried: Counter[str | None] = Counter()
        for (kind, _), labels in seen.items():
            self._tried[kind.verdict] += labels

    def predict(self, kind: OutputKind) -> tuple[float, float]:
        """The log-odds of a mistake, and the bonus for how little is known of them."""
        if kind.verdict is None:
            # Only a person can settle what the judge could not.
            return _NO_VERDICT, 0.0
        odds = self._prior(kind) + sum(self._weights[feature] for feature in _features(kind))
        doubt = _CURIOSITY * sqrt(sum(self._variances.get(feature, feature[1]) for feature in _features(kind)))
        # A rich seam of false fails must not keep every false pass out of sight, nor the reverse.
        neglect = max(0.0, log((self._tried.total() + 1) / (self._tried[kind.verdict] + 1) / _LOPSIDED))
        return odds, doubt + neglect

    def _prior(self, kind: OutputKind) -> float:
        """With equal error rates on passes and failures, the rarer verdict is the more often wrong."""
        rarity = 1 - 2 * self._verdicts[kind.verdict] / max(1, self._verdicts.total())
        return _BASE_ODDS + _RARE_VERDICT * rarity + sum(HINTS[hint][0] for hint in sorted(kind.hints))

    def _fit(self, seen: Counter[tuple[OutputKind, bool]]) -> None:
        """Newton's method, one weight at a time."""
        odds = {kind: self._prior(kind) for kind, _ in seen}
        having = defaultdict(list)
        for kind in odds:
            for feature in _features(kind):
                having[feature].append((kind, seen[kind, True], seen[kind, True] + seen[kind, False]))
        for _ in range(_PASSES):
            for feature, kinds in having.items():
                slope, curve = -self._weights[feature] / feature[1], 1 / feature[1]
                for kind, wrong, labels in kinds:
                    chance = 1 / (1 + exp(-odds[kind]))
                    slope += wrong - labels * chance
                    curve += labels * chance * (1 - chance)
                step = max(-1.0, min(1.0, slope / curve))
                self._weights[feature] += step
                self._variances[feature] = 1 / curve
                for kind, _, _ in kinds:
                    odds[kind] += step


@lru_cache(maxsize=16_384)
def _features(kind: OutputKind) -> list[Feature]:
    group, verdict, hints = kind
    return [
        ((), 1.0),
        ((verdict,), 1.0),
        ((verdict, "group", group), 2.0),
        *(((verdict, hint), 1.0) for hint in sorted(hints)),
        (kind, 1.0),
    ]
