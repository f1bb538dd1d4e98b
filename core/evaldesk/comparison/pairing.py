"""Two runs, case by case."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evaldesk.comparison.moves import CASE_ALPHA, MOVED_GAP, SLACK, STATES, Move, State, Thresholds, move_of
from evaldesk.comparison.scopes import Scope, limits_for
from evaldesk.records.results import Results
from evaldesk.records.scorecards import CaseResult, count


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

    @property
    def scopes(self) -> list[Scope]:
        """Those that are tested: a lone group is the total."""
        return [self.total, *self.groups] if len(self.groups) > 1 else [self.total]

    @property
    def renamed_and_regressed(self) -> list[Change]:
        """New cases with the input of a removed one that did far better, each paired with that one."""
        removed = {c.baseline.fingerprint: c for c in self.where(lambda move: move.state == "removed") if c.baseline}
        return [
            new._replace(baseline=old.baseline)
            for new in self.where(lambda move: removed and move.state == "new" and move.after.failed)
            if new.candidate and (old := removed.get(new.candidate.fingerprint))
            if (old.move.before.rate or 0) - (new.move.after.rate or 0) >= MOVED_GAP - SLACK
        ]

    def where(self, holds: Callable[[Move], object]) -> list[Change]:
        return [change for move, changes in self.by_move.items() if holds(move) for change in changes]


def compare(reference: Results, *candidates: Results) -> list[Comparison]:
    """Each candidate against the reference. Where either left its rubrics out, the checks alone are compared."""
    comparisons = []
    for candidate in candidates:
        judged = reference.judged and candidate.judged
        sides = (side.cases if judged else _checks_only(side.cases) for side in (reference, candidate))
        comparisons.append(compare_cases(*sides))
    return comparisons


def compare_cases(baseline: Mapping[str, CaseResult], candidate: Mapping[str, CaseResult]) -> Comparison:
    thresholds = _thresholds(baseline)
    known: dict[Any, Move] = {}
    by_move: dict[Move, list[Change]] = defaultdict(list)
    pairs = [(baseline.get(id), after) for id, after in candidate.items()]
    for before, after in [*pairs, *((before, None) for id, before in baseline.items() if id not in candidate)]:
        case = after or before
        assert case
        key = (
            before and (before.scorecards, before.scorers, before.fingerprint == case.fingerprint),
            after and (after.scorecards, after.scorers),
        )
        if (move := known.get(key)) is None:
            move = known[key] = move_of(before, after, thresholds)
        by_move[move].append(Change(case.id, case.group, move, before, after))

    grouped: dict[str, dict[Move, int]] = {case.group: {} for case in candidate.values()}
    for move, changes in by_move.items():
        for group, cases in Counter(change.group for change in changes).items():
            grouped.setdefault(group, {})[move] = cases
    return Comparison(
        by_move={move: by_move[move] for move in sorted(by_move, key=_badness)},
        total=Scope(None, {move: len(changes) for move, changes in by_move.items()}, limits_for(None)),
        groups=[Scope(name, moves, limits_for(len(grouped))) for name, moves in grouped.items()],
    )


def _checks_only(cases: Mapping[str, CaseResult]) -> dict[str, CaseResult]:
    checks = {ids: frozenset(id for id in ids if not id.is_rubric) for ids in {case.scorers for case in cases.values()}}
    return {id: case._replace(scorers=checks[case.scorers]) for id, case in cases.items()}


def _thresholds(baseline: Mapping[str, CaseResult]) -> Thresholds:
    """The correction uses the number of suspects to be expected, so one case's failure never excuses another's."""
    suspects = 0.0
    for (scorecards, scorers), cases in Counter((case.scorecards, case.scorers) for case in baseline.values()).items():
        passed, failed, _ = count(scorecards, scorers)
        if passed >= failed:
            suspects += cases * (failed + 0.1) / (passed + failed + 1)
    return Thresholds(stored=CASE_ALPHA / max(1, len(baseline)), fresh=CASE_ALPHA / max(3.0, suspects))


def _badness(move: Move) -> tuple[int, bool, float, float, int]:
    return STATES.index(move.state), not move.confirmed, -move.drop, move.after.rate or 0, -len(move.causes)
