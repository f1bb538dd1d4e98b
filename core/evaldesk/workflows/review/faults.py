"""The outputs that people in this ledger rejected, failed or scored, and whether other words would answer that.

Most agents word each answer afresh. If the scorers missed a fault that a person saw, they would miss it in the next
answer too, so the fault lingers on its case until a person says that it is gone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from evaldesk.comparison.differences import is_same_target, target_differences
from evaldesk.files.hashes import text_hash
from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.objections import faulted_cases, runs_with_several_outputs
from evaldesk.ledger.runs import get_run
from evaldesk.ledger.samples import get_samples, walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.runs import Provenance, Run
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import CaseResult, count, numbers_of, scorecard_of
from evaldesk.records.scorers import ScorerId
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review

_MOSTLY = 0.5
_RUNS_READ = 3


class Fault(NamedTuple):
    run: Run
    case: Case
    sample: Sample
    output_hash: str
    """A rescore that corrects `expected` gives a labelled sample another hash."""
    among: Sequence[Sample]
    """The case's samples in that run."""


def faults_in_ledger(project: Project, suite: str, like_run: str) -> Iterator[Fault]:
    """On the cases that have an id or an input of `like_run`, with the other samples of those cases."""
    ledger = project.ledger
    for run_id, hashes in faulted_cases(ledger, suite, like_run).items():
        run = get_run(ledger, run_id)
        assert run
        for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, hashes)):
            for sample in samples:
                for output_hash in {sample.output_hash, *hashes[case.id].get(sample.number, ())}:
                    yield Fault(run, case, sample, output_hash, samples)


@dataclass
class Lingering:
    """Which faults hold against the run under review, whatever its words."""

    project: Project
    review: Review
    rejected: Collection[str]

    def holds_against_its_target(self, fault: Fault) -> bool:
        """The run has the very target that was faulted, so nothing has been done about it."""
        is_same = is_same_target(fault.run, self.review.run)
        return is_same and (fault.output_hash in self.rejected or self._is_unseen_fall(fault))

    def holds_after_an_edit(self, fault: Fault) -> bool:
        """Where the agent's words vary anyway, new ones do not show that an edit has touched the fault."""
        return self._is_unseen_fall(fault) and self._varies(fault)

    def _is_unseen_fall(self, fault: Fault) -> bool:
        """People put it below the baseline, and the scorers did not. To label the approved agent is no regression."""
        if not (approved := self.review.reference.scored.get(fault.case.id)):
            return False
        approved, judged = self.review.labels.applied_to(approved), scorecard_of(fault.sample)
        if fault.output_hash in self.rejected:
            is_seen = any(_is_under(approved, id, number) for id, number in judged.values)
            return not (is_seen or any(_mostly_passes(approved, id) for id in judged.failed))
        rubrics = {each.scorer for each in fault.sample.scores if each.scorer.is_rubric}
        names = {id.name for id in rubrics}
        for id in rubrics if self._is_unapproved(fault.run) else ():
            ruling = self.review.labels.ruling(fault.output_hash, id, names)
            if ruling.verdict == "fail" and id not in judged.failed and _mostly_passes(approved, id):
                return True
            number, given = judged.number(id), ruling.number(judged, id)
            if number is not None and given is not None and given < number and _is_under(approved, id, given):
                return True
        return False

    def _is_unapproved(self, run: Run) -> bool:
        if not run.baseline or run.kind != "candidate" or run.id in self._approved:
            return False
        return is_unwatched(run) or all(target_differences(each, run.provenance) for each in self._approved.values())

    @cached_property
    def _approved(self) -> dict[str, Provenance]:
        """By run."""
        ledger, reference = self.project.ledger, self.review.reference
        runs = (get_run(ledger, each.run) for each in get_approvals(ledger, self.review.run.suite))
        return {run.id: run.provenance for run in runs if run} | {reference.run_id: reference.provenance}

    def _varies(self, fault: Fault) -> bool:
        ledger, id = self.project.ledger, fault.case.id
        runs = runs_with_several_outputs(ledger, self.review.run.suite, id, _RUNS_READ)
        others = (get_samples(ledger, run_id, [id])[id] for run_id in runs)
        return _vary(fault.among) or any(map(_vary, others))


def is_unwatched(run: Run) -> bool:
    """Nothing shows whether its target has changed: it was imported, or is of a service without `sources`."""
    target = run.provenance.target
    is_service = "http" in target or target.get("kind") == text_hash("http")
    return run.is_imported or (is_service and not run.provenance.files)


def _vary(samples: Sequence[Sample]) -> bool:
    return len({hash_reply(each.answer, None) for each in samples} - {None}) > 1


def _named(approved: CaseResult, scorer: ScorerId) -> ScorerId:
    """As the baseline has it, which may be another version."""
    return next((id for id in approved.scorers if id[:2] == scorer[:2]), scorer)


def _mostly_passes(approved: CaseResult, scorer: ScorerId) -> bool:
    rate = count(approved.scorecards, frozenset({_named(approved, scorer)})).rate
    return rate is None or rate >= _MOSTLY


def _is_under(approved: CaseResult, scorer: ScorerId, number: float) -> bool:
    numbers = numbers_of(approved.scorecards, _named(approved, scorer))
    return bool(numbers) and number < fmean(numbers)
