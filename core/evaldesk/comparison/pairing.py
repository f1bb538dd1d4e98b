"""Two runs, case by case."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evaldesk.comparison.means import MeanChange, mean_changes
from evaldesk.comparison.moves import STATES, Move, Pair, State, move_of
from evaldesk.comparison.scopes import Scope
from evaldesk.comparison.tallies import Tally, tally_of
from evaldesk.comparison.thresholds import LARGE, SLACK
from evaldesk.comparison.weighing import weigh
from evaldesk.records.results import Results, checks_only
from evaldesk.records.score_totals import ScoreTotal, score_totals
from evaldesk.records.scorecards import CaseResult


class Change(NamedTuple):
    id: str
    group: str
    move: Move
    baseline: CaseResult | None
    candidate: CaseResult | None

    @property
    def critical(self) -> bool:
        """On either side, so that taking the flag off hides nothing."""
        return any(side.critical for side in (self.baseline, self.candidate) if side)


class ScoreChange(NamedTuple):
    name: str
    baseline: ScoreTotal | None
    candidate: ScoreTotal | None
    dropped: bool


@dataclass
class Comparison:
    by_move: dict[Move, list[Change]]
    """Worst first."""
    total: Scope
    groups: list[Scope]

    @cached_property
    def changes(self) -> list[Change]:
        """Worst first."""
        return [change for changes in self.by_move.values() for change in changes]

    @cached_property
    def by_id(self) -> dict[str, Change]:
        return {change.id: change for change in self.changes}

    @cached_property
    def counts(self) -> dict[State, int]:
        counts = dict.fromkeys(STATES, 0)
        for move, changes in self.by_move.items():
            counts[move.state] += len(changes)
        return counts

    @cached_property
    def means(self) -> list[MeanChange]:
        return [mean for scope in self.scopes for mean in mean_changes(scope)]

    @cached_property
    def scores(self) -> list[ScoreChange]:
        """Each scorer by its name, those that dropped first."""
        before, after = self.score_totals(self.total.all_moves)
        dropped = {mean.measure.name for mean in self.means if mean.dropped and mean.group is None}
        names = sorted(before.keys() | after.keys(), key=lambda name: (name not in dropped, name))
        return [ScoreChange(name, before.get(name), after.get(name), name in dropped) for name in names]

    def score_totals(self, moves: Mapping[Move, int]) -> tuple[dict[str, ScoreTotal], dict[str, ScoreTotal]]:
        """The baseline's and the candidate's, given how many cases made each move."""
        firsts = [(self.by_move[move][0], cases) for move, cases in moves.items()]
        before = score_totals((change.baseline.scored, cases) for change, cases in firsts if change.baseline)
        return before, score_totals((change.candidate.scored, cases) for change, cases in firsts if change.candidate)

    @property
    def scopes(self) -> list[Scope]:
        """Those that are tested: a lone group is the total."""
        return [self.total, *self.groups] if len(self.groups) > 1 else [self.total]

    @cached_property
    def renamed_and_regressed(self) -> list[Change]:
        """New cases with the input of a removed one that did far better, each paired with that one."""
        removed = {c.baseline.fingerprint: c.baseline for c in self.where(_is_removed) if c.baseline}
        added = {c.id: c.candidate for c in self.where(lambda move: removed and move.state == "new") if c.candidate}
        earlier = {id: removed[case.fingerprint] for id, case in added.items() if case.fingerprint in removed}
        paired = compare_cases(earlier, {id: added[id] for id in earlier})
        return [self.by_id[each.id]._replace(baseline=each.baseline) for each in paired.where(_is_far_worse)]

    def varied_in(self, means: Iterable[MeanChange]) -> list[Change]:
        """The cases behind any of these means whose samples did not all score the same."""
        groups: dict[Move, set[str | None]] = defaultdict(set)
        for mean in means:
            for move in mean.varied:
                groups[move].add(mean.group)
        return [each for move, names in groups.items() for each in self.by_move[move] if names & {None, each.group}]

    def where(self, holds: Callable[[Move], object]) -> list[Change]:
        return [change for move, changes in self.by_move.items() if holds(move) for change in changes]


def compare(reference: Results, *candidates: Results) -> list[Comparison]:
    """Each candidate against the reference. Where either left its rubrics out, the checks alone are compared."""
    comparisons = []
    for candidate in candidates:
        judged = reference.judged and candidate.judged
        before, after = (side.cases if judged else checks_only(side.cases) for side in (reference, candidate))
        if candidate.run and candidate.run.is_partial:  # the cases that a filter left out were not removed
            before = {id: case for id, case in before.items() if id in after}
        comparisons.append(compare_cases(before, after))
    return comparisons


def compare_cases(baseline: Mapping[str, CaseResult], candidate: Mapping[str, CaseResult]) -> Comparison:
    alike: dict[Pair, list[tuple[CaseResult | None, CaseResult | None]]] = defaultdict(list)
    for id, after in candidate.items():
        if before := baseline.get(id):
            same_question, critical = before.fingerprint == after.fingerprint, before.critical or after.critical
            pair = Pair(before.scored, after.scored, same_question, critical)
        else:
            pair = Pair(None, after.scored, False, False)
        alike[pair].append((before, after))
    for id, before in baseline.items():
        if id not in candidate:
            alike[Pair(before.scored, None, False, False)].append((before, None))

    tallied = [(pair, _tally(pair), cases) for pair, cases in alike.items()]
    evidence = weigh({(tally, pair.critical): len(cases) for pair, tally, cases in tallied if tally})
    by_move: dict[Move, list[Change]] = {}
    grouped: dict[str, dict[Move, int]] = {case.group: {} for case in candidate.values()}
    for pair, tally, cases in tallied:
        move = move_of(pair, tally, evidence[tally, pair.critical] if tally else None)
        by_move[move] = [Change(case.id, case.group, move, old, new) for old, new in cases if (case := new or old)]
        for change in by_move[move]:
            moves = grouped.setdefault(change.group, {})
            moves[move] = moves.get(move, 0) + 1
    return Comparison(
        by_move={move: by_move[move] for move in sorted(by_move, key=_badness)},
        total=Scope(None, {move: len(changes) for move, changes in by_move.items()}),
        groups=[Scope(name, moves, len(grouped)) for name, moves in grouped.items()],
    )


def _is_removed(move: Move) -> bool:
    return move.state == "removed"


def _is_far_worse(move: Move) -> bool:
    return (move.after.failed > 0 and move.drop >= LARGE - SLACK) or (move.state == "regressed" and bool(move.regrade))


def _tally(pair: Pair) -> Tally | None:
    return tally_of(pair.baseline, pair.candidate) if pair.same_question else None


def _badness(move: Move) -> tuple[int, bool, float, float, int]:
    fall = move.regrade.size if move.regrade and move.state == "regressed" else move.drop
    return STATES.index(move.state), not move.confirmed, -fall, move.after.rate or 0, -len(move.causes)
