"""How one case moved between the baseline and the candidate."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from evaldesk.records.scorecards import RATED, CaseResult, Count, Scorecard, count
from evaldesk.records.scorers import TARGET, ScorerId
from evaldesk.stats.exact import fisher_drop

State = Literal["regressed", "errored", "edited", "flaky", "fixed", "new", "removed", "unchanged"]
STATES: tuple[State, ...] = get_args(State)
"""Worst first."""

CASE_ALPHA = 0.015
"""The chance of confirming any case by luck, which the cases share."""
MOVED_GAP = 0.5
"""A rate that moved this far is regressed or fixed, confirmed or not."""
SUSPECT_GAP = 0.3
"""A case whose rate is this far under the baseline's gets fresh samples, until those are within CLEAR_GAP of it."""
CLEAR_GAP = 0.2
BROKEN_GAP, BROKEN_RATE = 0.65, 0.25
"""A suspect that ends this far down, and this low, is regressed even where the baseline is too thin to confirm it."""
LEAST_FRESH, HOPELESS_FRESH, MOST_FRESH = 3, 8, 24
NOTHING = Count()
SLACK = 1e-9
_HASH = re.compile(r"[0-9a-f]{8,}")


@dataclass(frozen=True, slots=True, eq=False)
class Move:
    """Cases that scored alike share one move, which keeps large comparisons quick."""

    state: State
    confirmed: bool = False
    before: Count = NOTHING
    """All samples, on all of that side's scorers; `after` likewise."""
    after: Count = NOTHING
    planned: Count = NOTHING
    """The candidate's planned samples."""
    rounds: Count = NOTHING
    """The candidate's samples that were not drawn because of this case."""
    paired: tuple[Count, Count] | None = None
    """The baseline's samples and the candidate's `rounds`, on the shared scorers."""
    paired_planned: Count = NOTHING
    looks: int = 0
    has_error: bool = False
    failing: frozenset[ScorerId] = frozenset()
    """The scorers that failed on any of the candidate's samples."""
    causes: frozenset[ScorerId] = frozenset()
    """Those of them that fail more often than in the baseline."""
    wanted: int = 0
    """Fresh samples to draw before the doubt about this case can be settled."""

    @property
    def suspect(self) -> bool:
        return self.state == "regressed" and not self.confirmed

    @property
    def shown_state(self) -> str:
        return "suspect" if self.suspect else self.state

    @property
    def needs_decision(self) -> bool:
        return self.state == "regressed" or (self.state == "edited" and self.after.failed > 0)

    @property
    def difference(self) -> float | None:
        """Candidate less baseline, on the shared scorers and the planned samples."""
        return -_gap(self.paired[0], self.paired_planned) if self.paired and self.paired_planned.scored else None

    @property
    def drop(self) -> float:
        return (self.before.rate or 0) - (self.after.rate or 0)


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The p-values that confirm one case's move."""

    stored: float
    """On the samples that raised the doubt, where every case had its chance to look bad."""
    fresh: float
    """On fresh samples, which only suspects get."""


def move_of(baseline: CaseResult | None, candidate: CaseResult | None, thresholds: Thresholds) -> Move:
    before = count(baseline.scorecards, baseline.scorers) if baseline else Count()
    if candidate is None:
        return Move("removed", before=before)
    scorecards, scorers = candidate.scorecards, candidate.scorers
    after = count(scorecards, scorers)
    failing = frozenset().union(*(scorecard.failed for scorecard in scorecards)) & (scorers | {TARGET})
    state: State = "errored" if not after.scored else "edited" if baseline else "new"
    confirmed, wanted, paired, paired_planned, causes = False, 0, None, Count(), failing
    if baseline and baseline.fingerprint == candidate.fingerprint:
        earlier = _as_named_now(baseline, scorers)
        shared = earlier.scorers & scorers
        base, whole = count(earlier.scorecards, shared), count(scorecards, shared)
        if base.scored and whole.scored:
            paired = base, count(scorecards, shared, *RATED)
            paired_planned = count(scorecards, shared, "planned")
            causes = frozenset(
                s for s in failing if _failing_share(scorecards, s) > _failing_share(earlier.scorecards, s)
            )
            moved, confirmed, wanted = _judge(base, scorecards, shared, thresholds)
            if moved == "regressed" or (after.scored and baseline.scorers == scorers):
                state = moved
            else:
                confirmed = False
        elif baseline.scorers == scorers:
            state = "errored" if not after.scored else "new"
    return Move(
        state=state,
        confirmed=confirmed,
        before=before,
        after=after,
        planned=count(scorecards, scorers, "planned"),
        rounds=count(scorecards, scorers, *RATED),
        paired=paired,
        paired_planned=paired_planned,
        looks=sum(scorecard.purpose == "look" for scorecard in scorecards),
        has_error=not scorecards or any(scorecard.has_error(scorers) for scorecard in scorecards),
        failing=failing,
        causes=causes,
        wanted=wanted,
    )


def _as_named_now(baseline: CaseResult, scorers: frozenset[ScorerId]) -> CaseResult:
    """A version that is a hash covers all of a scorer but its name, so renaming one hides no regression."""
    added = {id.version: id for id in sorted(scorers - baseline.scorers) if _HASH.fullmatch(id.version)}
    renamed = {id: added[id.version] for id in baseline.scorers - scorers if id.version in added}
    if not renamed:
        return baseline

    def rename(ids: frozenset[ScorerId]) -> frozenset[ScorerId]:
        return frozenset(renamed.get(id, id) for id in ids)

    scorecards = tuple(
        scorecard._replace(
            failed=rename(scorecard.failed),
            errored=rename(scorecard.errored),
            values=frozenset((renamed.get(id, id), value) for id, value in scorecard.values),
        )
        for scorecard in baseline.scorecards
    )
    return baseline._replace(scorers=rename(baseline.scorers), scorecards=scorecards)


def _judge(
    base: Count, scorecards: tuple[Scorecard, ...], shared: frozenset[ScorerId], limits: Thresholds
) -> tuple[State, bool, int]:
    """The state, whether it is confirmed, and how many fresh samples are wanted."""
    whole = count(scorecards, shared)
    if count(scorecards, shared, "confirm").scored:
        return _judge_suspect(base, count(scorecards, shared, "confirm", "deepen", "again"), whole, limits.fresh)
    gap = _gap(base, whole)
    if gap > 0 and _p_drop(base, whole) < limits.stored:
        return "regressed", True, 0
    if gap < 0 and _p_drop(whole, base) < limits.stored:
        return "fixed", True, 0
    wanted = LEAST_FRESH if gap >= SUSPECT_GAP - SLACK and base.passed >= base.failed else 0
    if abs(gap) >= MOVED_GAP - SLACK:
        return "regressed" if gap > 0 else "fixed", False, wanted
    return _unmoved(base, whole), False, wanted


def _judge_suspect(base: Count, fresh: Count, whole: Count, alpha: float) -> tuple[State, bool, int]:
    """The failure that made a case a suspect is no evidence against it: only fresh samples are."""
    gap = _gap(base, fresh)
    if _p_drop(base, fresh) < alpha:
        return "regressed", True, 0
    if fresh.scored >= LEAST_FRESH and gap <= CLEAR_GAP + SLACK:
        return _unmoved(base, whole), False, 0
    # Against a thin baseline no run of failures is significant, so an unbroken one ends the sampling.
    hopeless = not fresh.passed and fresh.scored >= HOPELESS_FRESH and _p_drop(base, Count(0, MOST_FRESH)) >= alpha
    if fresh.scored >= MOST_FRESH or hopeless:
        broken = gap >= BROKEN_GAP - SLACK and fresh.passed <= BROKEN_RATE * fresh.scored
        return "regressed" if broken else "flaky", False, 0
    wanted = max(1, LEAST_FRESH - fresh.scored)
    return "regressed" if _gap(base, whole) >= SUSPECT_GAP - SLACK else "flaky", False, wanted


def _unmoved(before: Count, after: Count) -> State:
    return "flaky" if before.passed + after.passed and before.failed + after.failed else "unchanged"


def _gap(before: Count, after: Count) -> float:
    return before.passed / before.scored - after.passed / after.scored


def _p_drop(before: Count, after: Count) -> float:
    return fisher_drop((before.passed, before.failed, after.passed, after.failed))


def _failing_share(scorecards: tuple[Scorecard, ...], scorer: ScorerId) -> float:
    return sum(scorer in scorecard.failed for scorecard in scorecards) / len(scorecards)
