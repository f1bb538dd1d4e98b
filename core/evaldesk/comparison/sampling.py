"""What to sample next: where there is doubt, and then what an approval would need."""

from collections.abc import Collection, Iterator, Mapping
from math import ceil
from typing import NamedTuple

from evaldesk.comparison.flaky import TOGETHER, evidence_of_fall, flaky_cases
from evaldesk.comparison.follow_ups import a_few_more, more_samples
from evaldesk.comparison.means import MEAN_SAMPLES
from evaldesk.comparison.moves import Move
from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.renewal import outdated
from evaldesk.comparison.scopes import MANY_REGRESSED, Scope
from evaldesk.comparison.thresholds import FAINT, LARGE, MOST_SAMPLES, SLACK, VERY_LARGE
from evaldesk.comparison.weighing import SAG
from evaldesk.records.samples import Purpose
from evaldesk.records.scorecards import CaseResult
from evaldesk.suite.policy import DEEP, Policy

TELLING = 0.3
"""The share of a scope's cases that a look samples."""
FLAKY_DOUBT = 0.4
"""A flaky case gets more while the evidence that they fell together is above this, times the samples it has."""
SAGGED_SAMPLES = 18
"""Once one case has regressed, another that sagged, to a half or under, gets up to so many samples."""
FAILING_SAMPLES = 4
"""Edits are aimed at cases that never passed. So many samples show a fix that works half the time, 15 times in 16."""


class Want(NamedTuple):
    case_id: str
    purpose: Purpose
    samples: int


def next_samples(
    comparison: Comparison,
    policy: Policy,
    approvable: bool = True,
    also: Collection[Want] = (),
    is_new_agent: bool = False,
) -> list[Want]:
    """One round. Empty once nothing is in doubt, or once errors leave nothing to decide."""
    if any(move.has_error for move in comparison.by_move):
        return []
    if comparison.total.dropped and comparison.total.has_shifted:
        # The verdict no longer turns on any one case.
        wants = [want for want in suspects(comparison) if comparison.by_id[want.case_id].critical]
    else:
        wants = [*suspects(comparison), *_for_company(comparison), *_for_means(comparison), *_looks(comparison, policy)]
        wants += [*_for_streaks(comparison), *_for_flaky(comparison)] if is_new_agent else ()
    if any(mean.dropped and mean.group is None and mean.measure.graded for mean in comparison.means):
        wants = [_up_to(policy.depth, want, comparison.by_id[want.case_id]) for want in wants]
    if approvable:
        wants += _for_approval(comparison, policy)
    wants += also
    most: dict[tuple[str, Purpose], int] = {}
    for id, purpose, samples in wants:
        most[id, purpose] = max(samples, most.get((id, purpose), 0))
    return [Want(*key, samples) for key, samples in most.items() if samples > 0]


def to_keep_depth(comparison: Comparison, approved: Mapping[str, CaseResult], depth: int) -> Iterator[Want]:
    """A new scorer may have read fewer of the approved agent's outputs than the baseline has counts."""
    for change in comparison.changes:
        if change.baseline and change.candidate and change.baseline.scorers != approved[change.id].scorers:
            kept = min(depth, approved[change.id].depth)
            yield Want(change.id, "deepen", kept - change.move.unprompted if change.baseline.depth < kept else 0)


def suspects(comparison: Comparison) -> list[Want]:
    doubted = comparison.where(lambda move: move.wanted and not move.has_error)
    return [Want(change.id, "confirm", change.move.wanted) for change in doubted]


def _up_to(depth: int, want: Want, change: Change) -> Want:
    """Once the verdict is in, only a critical case can change it."""
    if want.purpose == "look" or change.critical:
        return want
    return want._replace(samples=min(want.samples, depth - change.move.after.scored))


def _for_company(comparison: Comparison) -> Iterator[Want]:
    """What broke one case may have broken another, which passed by luck or was flaky before."""
    confirmed = comparison.where(lambda move: move.state == "regressed" and move.confirmed)
    if 0 < len(confirmed) < MANY_REGRESSED:
        cases = _cases_of(comparison, comparison.total)
        yield from (Want(change.id, "look", 1) for change in cases if not change.move.looks)
    for change in comparison.where(_has_sagged) if confirmed else ():
        yield Want(change.id, "confirm", more_samples(change.move.after.scored, SAGGED_SAMPLES))


def _has_sagged(move: Move) -> bool:
    if not move.tally or move.state == "regressed":
        return False
    return move.drop >= SAG and (move.after.rate or 0) <= LARGE <= (move.before.rate or 0)


def _for_streaks(comparison: Comparison) -> Iterator[Want]:
    """One sample of a flaky case cannot tell it from one that now always fails, or always passes."""
    for change in comparison.where(_is_on_a_streak):
        yield Want(change.id, "confirm", a_few_more(change.move.after.scored))
    for change in comparison.where(lambda move: move.tally and move.tally.never_passed):
        yield Want(change.id, "confirm", FAILING_SAMPLES - change.move.after.scored)
    for change in comparison.where(lambda move: move.tally and move.tally.has_settled and not _is_on_a_streak(move)):
        yield Want(change.id, "confirm", a_few_more(change.move.after.scored, min(DEEP, change.move.before.scored)))


def _is_on_a_streak(move: Move) -> bool:
    if move.evidence is None or move.confirmed or move.state == "fixed":
        return False
    may_hide_a_fix = move.after.failed == move.after.scored == 1
    return move.evidence.stays_lower or move.evidence.stays_higher or may_hide_a_fix


def _for_flaky(comparison: Comparison) -> Iterator[Want]:
    """A look passes these over, though an edit often harms the hard cases alone."""
    flaky = flaky_cases(comparison)
    evidence = evidence_of_fall(flaky)
    for change in flaky if len(flaky) > 1 and evidence < TOGETHER else ():
        drawn = change.move.after.scored
        if evidence > FLAKY_DOUBT * drawn:
            yield Want(change.id, "confirm", more_samples(drawn, SAGGED_SAMPLES))


def _for_means(comparison: Comparison) -> Iterator[Want]:
    doubted = (mean for mean in comparison.means if mean.may_have_dropped or mean.may_have_risen)
    for change in comparison.varied_in(doubted):
        yield Want(change.id, "confirm", more_samples(change.move.after.scored, MEAN_SAMPLES))


def _looks(comparison: Comparison, policy: Policy) -> Iterator[Want]:
    total = comparison.total
    for scope in comparison.scopes:
        if scope.in_doubt:
            changes = sorted(_cases_of(comparison, scope), key=lambda change: _tells_least(change.move))
            telling = changes[: ceil(TELLING * len(changes))]
            samples = max(1, max(change.move.looks for change in telling))
            yield from (Want(change.id, "look", samples) for change in telling)
    for scope in (total, *comparison.groups):
        if scope.doubts_floor(policy.floor(scope.name)):
            yield from (Want(change.id, "look", 1) for change in _cases_of(comparison, scope))
    if policy.max_drop and total.drop and total.drop.low <= policy.max_drop < total.drop.high and not total.dropped:
        samples = more_samples(1 + total.looks, MOST_SAMPLES)
        yield from (Want(change.id, "look", samples) for change in _cases_of(comparison, total))


def _for_approval(comparison: Comparison, policy: Policy) -> Iterator[Want]:
    changes = outdated(comparison)
    known = {change.id for change in changes}
    for change in comparison.where(_is_promising):
        if change.id not in known:
            yield _to_follow_gain(change, policy)
    for change in changes:
        move, drawn = change.move, change.move.after.scored
        if move.state in ("new", "edited"):
            yield Want(change.id, "deepen", policy.depth - drawn)
        elif move.state == "fixed":
            yield _to_follow_gain(change, policy)
        elif comparison.total.has_shifted:
            # Many a gain is luck, which the first few samples show.
            rated = move.rounds.scored  # or a case that began badly would be rated on that beginning alone
            step = policy.depth if comparison.total.dropped else 2 if rated == 1 else 3 * rated
            yield Want(change.id, "deepen", min(policy.depth, move.before.scored, step) - rated)
        elif not (move.suspect and move.wanted):
            is_superseded = move.tally and move.tally.is_superseded
            depth = policy.depth if is_superseded else min(policy.depth, move.before.scored)
            yield Want(change.id, "confirm", depth - drawn)


def _is_promising(move: Move) -> bool:
    if move.evidence is None:
        return False
    is_higher = any(each.is_steady or (each.ratio >= FAINT and not each.is_thin) for each in move.evidence.higher)
    return is_higher or move.evidence.gain.size >= VERY_LARGE - SLACK


def _to_follow_gain(change: Change, policy: Policy) -> Want:
    drawn = change.move.after.scored
    return Want(
        change.id, "confirm", policy.depth - drawn if change.move.confirmed else a_few_more(drawn, policy.depth)
    )


def _cases_of(comparison: Comparison, scope: Scope) -> list[Change]:
    changes = (change for move in scope.moves for change in comparison.by_move[move])
    return [change for change in changes if scope.name in (None, change.group)]


def _tells_least(move: Move) -> tuple[float, int]:
    """A failure tells most where a pass was surest."""
    return -move.evidence.expected if move.evidence else 0, move.looks
