"""The causes of a comparison, from the outputs in the ledger."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evaldesk.comparison.causes import NO_COMMON_CAUSE, Causes, Observation, find_causes
from evaldesk.comparison.moves import Move
from evaldesk.comparison.pairing import Change
from evaldesk.ledger.samples import PAGE, get_samples
from evaldesk.records.labels import Labels
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import CaseResult, Scorecard
from evaldesk.records.scorers import names_of
from evaldesk.records.text import listed
from evaldesk.records.tracking import give_way, tell
from evaldesk.workflows.background import work_aside
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.case_detail import counted_samples, labelled_scorecards, telling_pair
from evaldesk.workflows.review.comparing import Review

Clean = Callable[[list[Sample]], list[Sample]]

_MOST_OTHERS = 1000
"""Of the cases that want no cause, so many are read, evenly spread."""
_MANY_SAMPLES = 2000
"""Reading more would slow the keys for seconds, so another process does it."""


class _Chosen(NamedTuple):
    """All of a review that finding its causes takes."""

    troubled: list[Change]
    others: list[Change]
    labels: Labels


def causes_of(project: Project, review: Review) -> dict[str, str]:
    """For the screen, with the scorers that fail. Cases with no common cause are told apart by those alone."""
    chosen, named = _choose(review), review.earlier_faults
    if not (troubled := {change.id: change.move for change in chosen.troubled}):
        return named
    sides = (side for change in chosen.troubled + chosen.others for side in (change.baseline, change.candidate) if side)
    find = partial(_find, project, chosen)
    found = work_aside(project, find) if sum(len(side.scorecards) for side in sides) > _MANY_SAMPLES else find()
    for cause in found.causes:
        if cause.text == NO_COMMON_CAUSE:
            named |= {id: f"{_scorers([troubled[id]])} · {cause.text}" for id in cause.cases}
        else:
            scorers = _scorers([troubled[id] for id in cause.cases])
            named |= dict.fromkeys(cause.cases, f"{cause.text} · {scorers}" if scorers else cause.text)
    return named


def _scorers(moves: list[Move]) -> str:
    names = listed(names_of(frozenset().union(*(move.causes or move.failing for move in moves))), 3)
    return names and f"{'lower' if all(move.regrade for move in moves) else 'failed'}: {names}"


def shareable_causes(project: Project, review: Review, with_text: bool = False) -> Causes:
    """The outputs are cleaned before they are read, since a secret that a quotation had cut short would get past."""
    from evaldesk.workflows.outlets import outlet_of

    sides = [side for side in (review.run, review.reference.run, review.reference.baseline) if side]
    clean = outlet_of(project, review.run.suite, sides, with_text).clean
    return _find(project, _choose(review), clean)


def _troubled(review: Review) -> list[Change]:
    """Each case that needs a decision or has only errors; in a run shown alone, each that fails."""

    def is_troubled(move: Move) -> bool:
        if move.state == "errored":
            return move.after.errored > 0
        return move.needs_decision if review.reference else move.after.failed > 0

    return review.comparison.where(is_troubled) + review.comparison.renamed_and_regressed


def _choose(review: Review) -> _Chosen:
    troubled = _troubled(review)
    ids = {change.id for change in troubled}
    others = [change for change in review.comparison.where(lambda move: move.tally) if change.id not in ids]
    share = min(1, _MOST_OTHERS / (len(others) or 1))
    return _Chosen(troubled, [others[int(n / share)] for n in range(min(len(others), _MOST_OTHERS))], review.labels)


def _find(project: Project, chosen: _Chosen, clean: Clean = list) -> Causes:
    return find_causes(list(_observations(project, chosen, clean)))


def _observations(project: Project, chosen: _Chosen, clean: Clean) -> Iterator[Observation]:
    changes, ids = chosen.troubled + chosen.others, {change.id for change in chosen.troubled}
    for start in range(0, len(changes), PAGE):
        tell("finding causes", start, len(changes))
        page = changes[start : start + PAGE]
        earlier, later = (
            _samples(project, sides) for sides in ([c.baseline for c in page], [c.candidate for c in page])
        )
        for change, old, new in zip(page, earlier, later, strict=True):
            give_way()
            yield _observation(chosen.labels, change, old, new, change.id in ids, clean)


def _observation(
    labels: Labels, change: Change, old: list[Sample], new: list[Sample], troubled: bool, clean: Clean
) -> Observation:
    def scorecards(result: CaseResult | None, samples: list[Sample]) -> Sequence[Scorecard]:
        """Needed only to choose among several samples."""
        return labelled_scorecards(result, samples, labels) if troubled and result and len(samples) > 1 else ()

    move = change.move
    i, j = telling_pair(change, scorecards(change.baseline, old), scorecards(change.candidate, new))
    old, new, error = clean(old[i : i + 1]), clean(new[j : j + 1]), None
    if (move.after.errored and not move.after.scored) or (troubled and not move.culprits):
        reasons = [new[0].answer.outage, *(s.reason for s in new[0].scores if s.verdict == "error")] if new else []
        error = next(filter(None, reasons), "no verdict")
    return Observation(
        id=change.id,
        before=old[0].answer if old else None,
        after=new[0].answer if new else None,
        troubled=troubled,
        held=not troubled and move.before.passed > 0 and move.after.passed > 0 and not move.after.failed,
        step=_step(change),
        confirmed=troubled and move.confirmed,
        error=error,
    )


def _step(change: Change) -> int:
    """By the number of scorers that fail, so that a case which already failed one can still fall."""
    if change.move.regrade:
        return -1 if change.move.state == "regressed" else 1
    before, after = change.baseline, change.candidate
    if not (before and after and before.scorecards and after.scorecards):
        return 0
    fewer = len(before.scorecards[0].failed) - len(after.scorecards[0].failed)
    return max(-1, min(1, fewer))


def _samples(project: Project, results: Sequence[CaseResult | None]) -> list[list[Sample]]:
    known = [result for result in results if result]
    by_run = {
        run: get_samples(project.ledger, run, [result.id for result in known if result.run == run])
        for run in {result.run for result in known}
    }
    return [counted_samples(result, by_run[result.run][result.id]) if result else [] for result in results]
