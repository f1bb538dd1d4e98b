"""How a group, or the whole suite, moved."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from evaldesk.comparison.moves import SLACK, Move
from evaldesk.records.scorecards import mean_rate
from evaldesk.records.text import percent
from evaldesk.stats.exact import Contingency, stratified_drop
from evaldesk.stats.intervals import Interval, all_pass_chance, paired_difference, wilson

MOST_LOOKS = 3
MANY_REGRESSED = 3


@dataclass(frozen=True, slots=True)
class Limits:
    """The p-values at which a scope has dropped, or is in doubt."""

    stored: float
    """While further looks could have been taken and were not."""
    early: float
    """To stop looking before the last look."""
    final: float
    doubt: float


def limits_for(groups: int | None) -> Limits:
    """For one of so many groups, or with None for the total. On a stored run the total and the groups share 5%."""
    if groups is None:
        return Limits(stored=0.025, early=0.0005, final=0.002, doubt=0.2)
    return Limits(stored=0.025 / groups, early=0.0002 / groups, final=0.001 / groups, doubt=0.1 / groups)


class Scope:
    def __init__(self, name: str | None, moves: Mapping[Move, int], limits: Limits) -> None:
        self.name = name
        """None for the whole suite."""
        self.moves = {move: cases for move, cases in moves.items() if move.state != "removed"}
        """How many of the candidate's cases made each move."""
        self.limits = limits
        self.baseline_rate = mean_rate((move.before, cases) for move, cases in moves.items())
        self.candidate_rate = mean_rate((move.rounds, cases) for move, cases in self.moves.items())
        self.looks = min((move.looks for move in self.moves), default=0)

    @cached_property
    def p_drop(self) -> float:
        # One or two broken cases are reviewed by name. Sampled often enough, they alone would sink any scope.
        few = sum(cases for move, cases in self.moves.items() if move.state == "regressed") < MANY_REGRESSED
        tables: Counter[Contingency] = Counter()
        for move, cases in self.moves.items():
            if move.paired and not (few and move.state == "regressed"):
                before, after = move.paired
                tables[before.passed, before.failed, after.passed, after.failed] += cases
        return stratified_drop(tables)

    @property
    def cases(self) -> int:
        return sum(self.moves.values())

    @property
    def dropped(self) -> bool:
        return self.p_drop < (self.limits.final if self.looks >= MOST_LOOKS else self.limits.stored)

    @property
    def in_doubt(self) -> bool:
        return self.looks < MOST_LOOKS and self.limits.early <= self.p_drop < self.limits.doubt

    def is_under(self, floor: float | None) -> bool:
        rate = self.candidate_rate
        return floor is not None and rate is not None and rate < floor - SLACK

    def doubts_floor(self, floor: float | None) -> bool:
        """Once looking has begun it goes on until the answer is clear, so that luck cannot end it."""
        rate = self.candidate_rate
        if floor is None or rate is None or self.looks >= MOST_LOOKS or not (self.looks or self.is_under(floor)):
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


def describe_rates(scope: Scope, arrow: str = "->") -> str:
    rates = f"pass {percent(scope.baseline_rate)} {arrow} {percent(scope.candidate_rate)}"
    return f"{rates} ({difference})" if (difference := describe_difference(scope)) else rates


def describe_difference(scope: Scope) -> str:
    if (difference := scope.difference) is None:
        return ""
    estimate, low, high = (f"{100 * each:+.1f}" for each in difference)
    unclear = (
        ", too few samples to tell from noise" if difference.estimate and difference.low < 0 < difference.high else ""
    )
    return f"paired {estimate} points, 95% interval {low} to {high}{unclear}"


def describe_repeats(scope: Scope) -> str:
    """pass^k for a few k, or nothing without repeats."""
    chances = scope.pass_k
    return "  ".join(f"pass^{k} {percent(chance)}" for k, chance in chances.items() if k <= 4 or k == len(chances))
