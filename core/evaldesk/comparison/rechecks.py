"""The samples that a run needs, so that what stopped an earlier one does not go unseen by luck."""

from collections.abc import Iterable, Set

from evaldesk.comparison.moves import Move
from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.sampling import Want
from evaldesk.comparison.thresholds import MOST_SAMPLES, SLACK, STEP
from evaldesk.comparison.verdict import Verdict
from evaldesk.records.scorers import TARGET, ScorerId
from evaldesk.suite.policy import DEEP

RECHECKED = 5
"""Of a finding's cases. If the agent is as it was, any one of them stops this run too."""
_SAMPLES = {
    "invariant": MOST_SAMPLES,
    "safety": MOST_SAMPLES,
    "critical": MOST_SAMPLES,
    "confirmed_regressions": DEEP,
    "regressed": DEEP,
    "rejected": DEEP,
}
_REGRESSIONS = {"critical", "confirmed_regressions", "regressed"}
_BROAD = {"floor", "strict", "suite_dropped", "group_dropped", "score_dropped", "flaky_dropped"}
_LIMITS = {"max_drop", "over_max_drop", "cost_grew", "latency_grew"}


def rechecks(verdict: Verdict, comparison: Comparison, is_same_agent: bool) -> list[Want]:
    """Given the earlier run's verdict and comparison. Each want is a count in all, not a further one."""
    named = (reason for reason in verdict.reasons if reason.code in _SAMPLES)
    wants = [
        Want(id, "confirm", MOST_SAMPLES if is_same_agent else _SAMPLES[reason.code])
        for reason in named
        for id in reason.cases[:RECHECKED]
    ]
    wants += [Want(change.id, "confirm", DEEP) for change in _unchecked(comparison)[:RECHECKED]]
    if is_same_agent and any(reason.code in _BROAD | _LIMITS for reason in verdict.reasons):
        wants += [Want(change.id, "look", DEEP) for change in comparison.changes]
    return wants


def confirmed_falls(verdict: Verdict, comparison: Comparison) -> dict[str, frozenset[ScorerId]]:
    """The cases that regressed beyond noise, each with the scorers that it fell on."""
    named = (id for reason in verdict.reasons if reason.code in _REGRESSIONS for id in reason.cases)
    moves = {id: comparison.by_id[id].move for id in named}
    return {id: move.causes for id, move in moves.items() if move.state == "regressed" and move.confirmed}


def has_recovered(move: Move, scorers: Set[ScorerId]) -> bool:
    return move.after.scored >= MOST_SAMPLES and not _is_lower(move, scorers)


def still_lower(comparison: Comparison) -> set[str]:
    """The cases that got all the samples of a recheck, and fell on any scorer."""
    deep = comparison.where(lambda move: move.after.scored >= MOST_SAMPLES)
    return {each.id for each in deep if each.candidate and _is_lower(each.move, each.candidate.scorers | {TARGET})}


def _is_lower(move: Move, scorers: Set[ScorerId]) -> bool:
    if not (move.tally and move.evidence):
        return False
    falls = [each.fall for each in (move.tally.whole, *move.tally.parts) if each.scorer in {None, *scorers}]
    # A step on a scale of five is a quarter of it, so the same share of samples moves a mean less than a rate.
    falls += [4 * each.size for each in move.evidence.lower if each.scorer in scorers]
    return max(falls) >= STEP - SLACK


def _unchecked(comparison: Comparison) -> list[Change]:
    """A check's error, unlike a provider's, may come from what the agent said."""
    errored = comparison.where(lambda move: move.has_error)
    cards = ((change, change.candidate.scorecards) for change in errored if change.candidate)
    return [change for change, its in cards if any(id.kind == "check" for each in its for id in each.errored)]


def still_wanted(comparison: Comparison, in_all: Iterable[Want]) -> list[Want]:
    drawn = {change.id: change.move.after.scored for change in comparison.changes if change.candidate}
    lacking = (want for want in in_all if drawn.get(want.case_id, want.samples) < want.samples)
    return [want._replace(samples=want.samples - drawn[want.case_id]) for want in lacking]
