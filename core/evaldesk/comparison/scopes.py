"""How a group, or the whole suite, moved."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from evaldesk.comparison.moves import Move
from evaldesk.comparison.thresholds import ALARM, SLACK, UNCLEARED
from evaldesk.records.scorecards import mean_rate
from evaldesk.records.text import percent
from evaldesk.stats.evidence import SLIDES, mean_ratio
from evaldesk.stats.exact import Contingency, stratified_drop
from evaldesk.stats.intervals import Interval, all_pass_chance, paired_difference, wilson
from evaldesk.stats.means import Drop

MANY_REGRESSED = 3
FLOOR_LOOKS, MOST_LOOKS = 3, 16
LOOK_ABOVE, LOOK_STEP = 0.11, 0.17
"""A scope gets another look while its evidence is above the first, which grows by the second with each look."""
THIN_ALPHA = 0.025
"""The p-value of a drop against a thin baseline. The groups share as much again."""


class Scope:
    def __init__(self, name: str | None, moves: Mapping[Move, int], among: int = 1) -> None:
        self.name = name
        """None for the whole suite."""
        self.moves = {move: cases for move, cases in moves.items() if move.state != "removed"}
        """How many of the candidate's cases made each move."""
        self.all_moves, self._among = moves, among
        # Each group has its own chance to look bad by luck, and a drop in one alone is the less likely kind.
        self.share = 1 if name is None else 1 / (2 * among)

    @cached_property
    def baseline_rate(self) -> float | None:
        return mean_rate((move.before, cases) for move, cases in self.all_moves.items())

    @cached_property
    def candidate_rate(self) -> float | None:
        return mean_rate((move.rounds, cases) for move, cases in self.moves.items())

    @property
    def cases(self) -> int:
        return sum(self.moves.values())

    @cached_property
    def unnamed(self) -> dict[Move, int]:
        """Without one or two regressed cases, which are reviewed by name. Sampled enough, they would sink any scope."""
        if sum(cases for move, cases in self.moves.items() if move.state == "regressed") >= MANY_REGRESSED:
            return self.moves
        return {move: cases for move, cases in self.moves.items() if move.state != "regressed"}

    @cached_property
    def drop(self) -> Drop | None:
        """In the pass rate of the paired cases."""
        tables = _tables(self.moves)
        return Drop(tables) if tables else None

    @cached_property
    def p_drop(self) -> float:
        return stratified_drop(_tables(self.unnamed))

    @cached_property
    def dropped(self) -> bool:
        return self._has_fallen(ALARM) or self._thin_dropped

    @cached_property
    def _thin_dropped(self) -> bool:
        """A thin baseline says too little of the noise, so its cases take a test that assumes nothing of it."""
        thin = {move: cases for move, cases in self.unnamed.items() if move.tally and move.tally.whole.is_thin}
        return bool(thin) and stratified_drop(_tables(thin)) < THIN_ALPHA / self._among

    @property
    def suspect(self) -> bool:
        return not self.dropped and self._has_fallen(UNCLEARED)

    @cached_property
    def has_shifted(self) -> bool:
        """Whether even the cases that did not move by themselves are, together, worse or better than they were."""
        rest = {move: cases for move, cases in self.moves.items() if not move.confirmed and move.state != "fixed"}
        fell = self._thin_dropped or (self.dropped and self._evidence(rest) >= 1)
        return fell or self._evidence(rest, gain=True) >= ALARM

    @property
    def in_doubt(self) -> bool:
        looks = max((move.looks for move in self.moves), default=0)
        if looks >= MOST_LOOKS or not any(move.causes for move in self.unnamed if move.tally):
            return False
        return self._evidence(self.unnamed) > (LOOK_ABOVE + LOOK_STEP * looks) / self.share and not self.dropped

    def _has_fallen(self, least: float) -> bool:
        return self._evidence(self.unnamed) >= least and self.drop is not None and self.drop.estimate > 0

    def _evidence(self, moves: Mapping[Move, int], gain: bool = False) -> float:
        """That every case passes less often, or more."""
        logs, variance = [0.0 for _ in SLIDES], 1.0
        for move, cases in moves.items():
            if move.evidence and move.tally and not move.tally.whole.is_thin:
                for size, each in enumerate((move.evidence.gain if gain else move.evidence.fall).broad):
                    logs[size] += cases * each
                # More samples cannot average out an error that all the cases' forecasts have in common.
                variance += cases * move.tally.drawn * move.evidence.common_error
        return self.share * mean_ratio([each / variance for each in logs]) if any(logs) else 0.0

    @cached_property
    def looks(self) -> int:
        """How many every case has had."""
        return min((move.looks for move in self.moves), default=0)

    def is_under(self, floor: float | None) -> bool:
        rate = self.candidate_rate
        return floor is not None and rate is not None and rate < floor - SLACK

    def doubts_floor(self, floor: float | None) -> bool:
        """Once looking has begun it goes on until the answer is clear, so that luck cannot end it."""
        rate = self.candidate_rate
        if floor is None or rate is None or self.looks >= FLOOR_LOOKS or not (self.looks or self.is_under(floor)):
            return False
        samples = sum(move.rounds.scored * cases for move, cases in self.moves.items())
        _, low, high = wilson(rate * samples, samples)
        return low < floor < high - SLACK

    @property
    def difference(self) -> Interval | None:
        """Candidate less baseline, over paired cases, shared scorers and planned samples."""
        differences: Counter[float] = Counter()
        for move, cases in self.moves.items():
            if move.difference is not None:
                differences[move.difference] += cases
        return paired_difference(differences) if differences else None

    @property
    def pass_k(self) -> dict[int, float]:
        """pass^k for each k up to the fewest planned samples of any case; empty without repeats."""
        rated = {move: cases for move, cases in self.moves.items() if move.planned.scored}
        most = min((move.planned.scored for move in rated), default=0)
        return {
            k: sum(all_pass_chance(m.planned.passed, m.planned.scored, k) * n for m, n in rated.items())
            / sum(rated.values())
            for k in range(1, most + 1 if most > 1 else 0)
        }


def _tables(moves: Mapping[Move, int]) -> Counter[Contingency]:
    tables: Counter[Contingency] = Counter()
    for move, cases in moves.items():
        if move.tally and move.tally.rated.scored:
            tables[(*move.tally.whole.before, *move.tally.rated[:2])] += cases
    return tables


def describe_rates(scope: Scope, arrow: str = "->") -> str:
    return f"pass {percent(scope.baseline_rate)} {arrow} {percent(scope.candidate_rate)}"


def describe_difference(scope: Scope) -> str:
    """For two runs. Against the baseline, the verdict says what is not ruled out."""
    if (difference := scope.difference) is None:
        return ""
    estimate, low, high = (f"{100 * each:+.1f}" for each in difference)
    return f"paired {estimate} points, 95% interval {low} to {high}"


def describe_repeats(scope: Scope) -> str:
    """pass^k for a few k, or nothing without repeats."""
    chances = scope.pass_k
    return "  ".join(f"pass^{k} {percent(chance)}" for k, chance in chances.items() if k <= 4 or k == len(chances))
