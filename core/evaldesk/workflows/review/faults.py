"""The outputs that people in this ledger rejected, failed or scored, and whether other words would answer that.

Most agents word each answer afresh. If the scorers missed a fault that a person saw, they would miss it in the next
answer too, so the fault lingers on its case until a person says that it is gone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.objections import faulted_cases, runs_with_several_outputs
from evaldesk.ledger.runs import get_run
from evaldesk.ledger.samples import get_samples, walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply, words_of_reply
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import CaseResult, count, numbers_of, scorecard_of
from evaldesk.records.scorers import ScorerId
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review

_HALF_A_STEP = 0.5
_RUNS_READ = 3


class FaultedSample(NamedTuple):
    run: Run
    case: Case
    sample: Sample
    output_hash: str
    """A rescore that corrects `expected` gives a labelled sample another hash."""
    among: Sequence[Sample]
    """The case's samples in that run."""


def faults_in_ledger(project: Project, suite: str, like_run: str) -> Iterator[FaultedSample]:
    """On the cases that have an id or an input of `like_run`, with the other samples of those cases."""
    ledger = project.ledger
    for run_id, hashes in faulted_cases(ledger, suite, like_run).items():
        run = get_run(ledger, run_id)
        assert run
        for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, hashes)):
            for sample in samples:
                for output_hash in {sample.output_hash, *hashes[case.id].get(sample.number, ())}:
                    yield FaultedSample(run, case, sample, output_hash, samples)


@dataclass
class Lingering:
    """Which faults hold against a case, whatever its next words."""

    project: Project
    review: Review
    rejected: Collection[str]

    def holds_against_its_target(self, fault: FaultedSample) -> bool:
        """Whatever the baseline is now, since a later one may be better."""
        return fault.output_hash in self.rejected or any(self._harsher(fault))

    def is_against_baseline(self, fault: FaultedSample) -> bool:
        """It is a reject, or a fall in a run that met a baseline and did not become one."""
        is_trial = bool(fault.run.baseline) and fault.run.kind == "candidate" and fault.run.id not in self._approved
        return fault.output_hash in self.rejected or (is_trial and self._is_fall(fault))

    def _is_fall(self, fault: FaultedSample) -> bool:
        """Labels put it below the baseline, and the judge did not."""
        if not (scored := self.review.reference.scored.get(fault.case.id)):
            return any(self._harsher(fault))
        approved = self.review.labels.applied_to(scored)
        return any(
            _has_passed(approved, id) if score is None else is_under(approved, id, score)
            for id, score in self._harsher(fault)
        )

    def _harsher(self, fault: FaultedSample) -> Iterator[tuple[ScorerId, float | None]]:
        """Each rubric on which people went below the judge: with None if they failed it, and with their score."""
        judged = scorecard_of(fault.sample)
        rubrics = {id for id in fault.case.scorers if id.is_rubric}
        for id in rubrics:
            ruling = self.review.labels.ruling(fault.output_hash, id, {each.name for each in rubrics})
            if ruling.stops(id in fault.run.guards) and id not in judged.failed:
                yield id, None
            number, given = judged.number(id), ruling.number(judged, id)
            if number is not None and given is not None and given < number:
                yield id, given

    @cached_property
    def _approved(self) -> set[str]:
        """The runs that were approved up to the baseline's. A later one has been rolled back."""
        ledger, reference = self.project.ledger, self.review.reference
        runs = [run for each in get_approvals(ledger, self.review.run.suite) if (run := get_run(ledger, each.run))]
        present = get_run(ledger, reference.run_id)
        earlier = (run.id for run in runs if not present or run.started_at <= present.started_at)
        return {*earlier, reference.run_id, *reference.sources}

    def varies(self, fault: FaultedSample) -> bool:
        """Where the agent's words vary anyway, new ones do not show that anything has touched the fault."""
        ledger, id = self.project.ledger, fault.case.id
        runs = runs_with_several_outputs(ledger, self.review.run.suite, id, _RUNS_READ)
        others = (get_samples(ledger, run_id, [id])[id] for run_id in runs)
        return _vary(fault.among) or any(map(_vary, others))

    def is_reworded(self, fault: FaultedSample) -> bool:
        """A new reply of this run keeps a word that the faulted one added to the baseline's, or it had added none."""
        ledger, id, reference = self.project.ledger, fault.case.id, self.review.reference
        approved = get_samples(ledger, reference.scored[id].run, [id]).get(id, []) if id in reference.scored else []
        added = words_of_reply(fault.sample.answer).difference(*(words_of_reply(each.answer) for each in approved))
        known = {hash_reply(each.answer, None) for each in (*approved, fault.sample)}
        present = get_samples(ledger, self.review.run.id, [id]).get(id, [])
        new = (each.answer for each in present if hash_reply(each.answer, None) not in known)
        return any(not added or added & words_of_reply(answer) for answer in new)


def _vary(samples: Sequence[Sample]) -> bool:
    replies = filter(None, (hash_reply(each.answer, None) for each in samples))
    return any(one != next_one for one, next_one in pairwise(replies))


def _named(approved: CaseResult, scorer: ScorerId) -> ScorerId:
    """As the baseline has it, which may be another version."""
    return next((id for id in approved.scorers if id[:2] == scorer[:2]), scorer)


def _has_passed(approved: CaseResult, scorer: ScorerId) -> bool:
    """Or it has no verdict, which shows no fault either."""
    return count(approved.scorecards, frozenset({_named(approved, scorer)})).rate != 0


def is_under(approved: CaseResult, scorer: ScorerId, number: float) -> bool:
    """A score that the baseline often has is no fault."""
    numbers = numbers_of(approved.scorecards, _named(approved, scorer))
    return bool(numbers) and (number < min(numbers) or number < fmean(numbers) - _HALF_A_STEP)
