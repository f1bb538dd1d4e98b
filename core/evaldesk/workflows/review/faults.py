"""The outputs that people in this ledger rejected, failed or scored, and whether other words would answer that.

Most agents word each answer afresh. If the scorers missed a fault that a person saw, they would miss it in the next
answer too, so the fault lingers on its case until a person says that it is gone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from evaldesk.comparison.differences import target_differences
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
    """Which faults hold against a case, whatever its next words."""

    project: Project
    review: Review
    rejected: Collection[str]

    def holds_against_its_target(self, fault: Fault) -> bool:
        return fault.output_hash in self.rejected or self._is_unseen_fall(fault)

    def holds_after_an_edit(self, fault: Fault) -> bool:
        """Where the agent's words vary anyway, new ones do not show that an edit has touched the fault."""
        is_fall = fault.output_hash in self.rejected or (self._is_unseen_fall(fault) and self._is_trial(fault.run))
        return is_fall and self._varies(fault)

    def _is_unseen_fall(self, fault: Fault) -> bool:
        """Labels put it below the baseline, and the judge did not. To label the approved agent is no regression."""
        reference, labels = self.review.reference, self.review.labels
        if fault.case.id not in reference.scored or not _may_differ(fault.run, reference.run_id, reference.provenance):
            return False
        approved, judged = labels.applied_to(reference.scored[fault.case.id]), scorecard_of(fault.sample)
        rubrics = {each.scorer for each in fault.sample.scores if each.scorer.is_rubric}
        for id in rubrics:
            ruling = labels.ruling(fault.output_hash, id, {each.name for each in rubrics})
            if ruling.verdict == "fail" and id not in judged.failed and _mostly_passes(approved, id):
                return True
            number, given = judged.number(id), ruling.number(judged, id)
            if number is not None and given is not None and given < number and _is_under(approved, id, given):
                return True
        return False

    def _is_trial(self, run: Run) -> bool:
        """Of a change to the baseline that it met, rather than of a version that this baseline comes from."""
        is_gated = bool(run.baseline) and run.kind == "candidate"
        return is_gated and all(_may_differ(run, each.id, each.provenance) for each in self._forerunners)

    @cached_property
    def _forerunners(self) -> list[Run]:
        """The runs that were approved up to the baseline's. A later one has been rolled back."""
        ledger = self.project.ledger
        runs = [run for each in get_approvals(ledger, self.review.run.suite) if (run := get_run(ledger, each.run))]
        present = get_run(ledger, self.review.reference.run_id)
        return [run for run in runs if not present or run.started_at <= present.started_at]

    def _varies(self, fault: Fault) -> bool:
        ledger, id = self.project.ledger, fault.case.id
        runs = runs_with_several_outputs(ledger, self.review.run.suite, id, _RUNS_READ)
        others = (get_samples(ledger, run_id, [id])[id] for run_id in runs)
        return _vary(fault.among) or any(map(_vary, others))


def _may_differ(run: Run, approved_run: str, approved: Provenance) -> bool:
    return run.id != approved_run and (is_unwatched(run) or bool(target_differences(approved, run.provenance)))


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
