"""Replies that people failed or rejected, found again where the output's hash has changed.

A label holds for all that the judge saw. So a timestamp in a tool's result, or an edit of the case, parts it from a
reply that is no better. Whether it still holds is then for a person to say.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.objections import faulted_cases
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.reviews import Objection
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import scorecard_of
from evaldesk.records.scorers import turn_in
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.decisions import rejects_in_force

Found = tuple[Objection, Case, Sample]


@dataclass
class Objections:
    project: Project
    review: Review
    """Against an approved baseline, or against none."""

    def recurring(self) -> list[str]:
        """The cases that gave such a reply, where nothing else counts it against them."""
        return sorted({case.id for _, case, _ in self._recurring})

    def for_baseline(self) -> list[Objection]:
        """As an approval of this run leaves them."""
        accepted, approved = ({each for each, _, _ in found} for found in (self._recurring, self._in_this_run))
        # Another target that does not give the reply has fixed it.
        has_changed = any(each.in_target for each in self.review.differences)
        accepted.update(each for each in self._standing if each.accepted and (each in approved or not has_changed))
        return [each._replace(accepted=each in accepted, approved=each in approved) for each in self._standing]

    @cached_property
    def _recurring(self) -> list[Found]:
        baseline = self.review.reference.baseline
        found = [each for each in self._in_this_run if not self._is_answered(*each)]
        if not (baseline and found):
            return []
        # To fail the approved agent's own reply is no regression. To reject the whole of it is meant to stop it.
        approved = {each for each, _, _ in self._found_in(baseline.run, [each for each, _, _ in found])}
        return [
            (each, case, sample)
            for each, case, sample in found
            if (each.output_hash in self._rejected and each.turn is None) or not (each.approved or each in approved)
        ]

    def _is_answered(self, objection: Objection, case: Case, sample: Sample) -> bool:
        """Whether the sample is accepted, is rejected, fails the same rubric, or has been labelled a pass itself."""
        if objection.accepted:
            return True
        if objection.output_hash in self._rejected:
            return sample.output_hash in self._rejected
        labels, scorecard = self.review.labels, scorecard_of(sample)._replace(output_hash=sample.output_hash)
        alone = self.review.candidate.scored[case.id]._replace(scorecards=(scorecard,))
        (labelled,) = labels.applied_to(alone).scorecards
        faulted, in_use = self._failed_under(objection.output_hash), self.review.run.provenance.rubrics
        failing = (id.name for id in labelled.failed & case.scorers if id.is_rubric)
        if any(labels.questions.names_for(name, in_use).intersection(faulted) for name in failing):
            return True
        own = labels.verdicts.get(sample.output_hash, {})
        return all(own.get(rubric) == "pass" for rubric in faulted)

    @cached_property
    def _in_this_run(self) -> list[Found]:
        return list(self._found_in(self.review.run.id, self._standing))

    def _found_in(self, run_id: str, objections: list[Objection]) -> Iterator[Found]:
        by_case, ledger = defaultdict(list), self.project.ledger
        for each in objections:
            by_case[each.case_id].append(each)
        for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, by_case)) if by_case else ():
            turns = {each.turn for each in by_case[case.id]}
            for sample in samples:
                replies = {turn: hash_reply(sample.answer, turn) for turn in turns}
                yield from ((each, case, sample) for each in by_case[case.id] if replies[each.turn] == each.reply)

    @cached_property
    def _standing(self) -> list[Objection]:
        """The ledger's and those of baseline.json, under the ids that their cases have in this run."""
        baseline = self.review.reference.baseline
        inherited = baseline.objections if baseline else []
        known = {(each.output_hash, each.turn): each for each in [*self._in_ledger(), *inherited]}
        standing = [each for each in known.values() if self._stands(each.output_hash, each.turn)]
        present = self.review.candidate.scored
        if all(each.case_id in present for each in standing):
            return standing
        ids = {_hash_input(case): case.id for case in get_cases(self.project.ledger, self.review.run.id)}
        renamed = [each for each in standing if each.case_id not in present and each.input and each.input in ids]
        kept = [each for each in standing if each.case_id in present]
        return kept + [each._replace(case_id=ids[each.input]) for each in renamed]

    def _in_ledger(self) -> Iterator[Objection]:
        ledger = self.project.ledger
        for run_id, hashes in faulted_cases(ledger, self.review.run.suite, self.review.run.id).items():
            for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, hashes)):
                for sample in samples:
                    # A rescore that corrects `expected` gives a labelled sample another hash.
                    for output_hash in {sample.output_hash, *hashes[case.id].get(sample.number, ())}:
                        for turn in (None, *range(1, len(case.turns or ()) + 1)):
                            if self._stands(output_hash, turn) and (reply := hash_reply(sample.answer, turn)):
                                yield Objection(output_hash, turn, case.id, _hash_input(case), reply)

    def _stands(self, output_hash: str, turn: int | None) -> bool:
        """A label is on one turn or on the whole, which is None. A reject may have been for any turn."""
        return output_hash in self._rejected or turn in map(turn_in, self._failed_under(output_hash))

    def _failed_under(self, output_hash: str) -> list[str]:
        verdicts = self.review.labels.verdicts.get(output_hash, {})
        return [rubric for rubric, verdict in verdicts.items() if verdict == "fail"]

    @cached_property
    def _rejected(self) -> set[str]:
        return {each.output_hash for each in rejects_in_force(self.project, self.review.run.suite)}


def _hash_input(case: Case) -> str:
    return "" if case.input is None else digest(case.input, 16)
