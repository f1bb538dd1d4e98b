"""Replies that people rejected, failed or marked down, found again where the output's hash has changed.

A label holds for all that the judge saw. So a timestamp in a tool's result, or an edit of the case, parts it from a
reply that is no better. Whether it still holds is then for a person to say.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.objections import faulted_cases
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.reviews import Objection
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import Scorecard, numbers_of, scorecard_of
from evaldesk.records.scorers import ScorerId, turn_in
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.decisions import rejects_in_force

_USUAL = 0.5
"""A reply that so many of the approved run's samples give is the approved reply, whatever else has changed."""


class Echo(NamedTuple):
    """A sample that gives an objection's reply."""

    objection: Objection
    sample: Sample
    among: int
    """How many samples its case has."""


@dataclass
class Objections:
    project: Project
    review: Review
    """Against an approved baseline, or against none."""

    def recurring(self) -> list[str]:
        """The cases that gave such a reply, where nothing else counts it against them."""
        return sorted({each.case_id for each in self._recurring})

    def orphaned(self) -> list[str]:
        """The removed cases whose objections no other case has taken over."""
        if not (baseline := self.review.reference.baseline) or not self.review.comparison.counts["removed"]:
            return []
        kept = {each.output_hash for each in self._standing}
        lost = (each for each in [*baseline.objections, *self._in_ledger(baseline.run)] if each.output_hash not in kept)
        return sorted({each.case_id for each in lost if self._stands(each.output_hash, each.turn)})

    def for_baseline(self, private: Collection[str]) -> list[Objection]:
        """As an approval of this run leaves them, given the ids of the private cases."""
        shares = _shares(self._echoes)
        # Another target that does not give the reply has fixed it.
        accepted = {
            each for each in self._standing if each.accepted and (shares[each] or not self.review.is_new_target)
        }
        accepted |= self._recurring
        left = [each._replace(accepted=each in accepted, share=round(shares[each], 2)) for each in self._standing]
        ids = {each.case_id for each in left if each.case_id in private}
        cases = {case.id: case for case in get_cases(self.project.ledger, self.review.run.id, ids)} if ids else {}
        return [_salted(each, cases[each.case_id]) if each.case_id in cases else each for each in left]

    @cached_property
    def _recurring(self) -> set[Objection]:
        baseline = self.review.reference.baseline
        found = {each for each, sample, _ in self._echoes if not each.accepted and self._is_unmet(each, sample)}
        if not (baseline and found):
            return set()
        shares = _shares(list(self._echoes_in(baseline.run, list(found))))
        return {each for each in found if not self._was_approved(each, max(each.share, shares[each]))}

    def _was_approved(self, objection: Objection, share: float) -> bool:
        """To fail the approved agent's own reply is no regression. To reject the whole of it is meant to stop it."""
        if objection.output_hash in self._rejected and objection.turn is None:
            return False
        return share >= _USUAL or (share > 0 and not self.review.is_new_target)

    def _is_unmet(self, objection: Objection, sample: Sample) -> bool:
        """Whether the sample stands better than people said of its reply, with no word of its own from them."""
        if objection.output_hash in self._rejected:
            return sample.output_hash not in self._rejected
        labels, case = self.review.labels, self.review.candidate.scored[sample.case_id]
        alone = case._replace(scorecards=(scorecard_of(sample)._replace(output_hash=sample.output_hash),))
        (scorecard,), rubrics = labels.applied_to(alone).scorecards, [id for id in case.scorers if id.is_rubric]
        names = {id.name for id in rubrics}
        followed = {each for name in names for each in labels.questions.names_for(name, names)}
        said = labels.verdicts.get(objection.output_hash, {})
        if any(said[name] == "fail" and turn_in(name) == objection.turn for name in said.keys() - followed):
            return True  # under a rubric that has gone
        unlabelled = (id for id in rubrics if not labels.ruling(sample.output_hash, id, names).verdict)
        return any(self._is_kinder(scorecard, id, objection, names) for id in unlabelled)

    def _is_kinder(self, scorecard: Scorecard, rubric: ScorerId, objection: Objection, in_use: set[str]) -> bool:
        """Whether the judge passes what people failed, or scores it above a mark that is under the baseline's."""
        if turn_in(rubric.name) != objection.turn:
            return False
        ruling = self.review.labels.ruling(objection.output_hash, rubric, in_use)
        if ruling.verdict == "fail" and rubric not in scorecard.failed:
            return True
        approved, judged = self.review.reference.cases.get(objection.case_id), scorecard.number(rubric)
        score = ruling.number(scorecard, rubric)
        numbers = numbers_of(approved.scorecards, rubric) if approved else []
        return bool(numbers) and score is not None and judged is not None and score < min(judged, fmean(numbers))

    @cached_property
    def _echoes(self) -> list[Echo]:
        return list(self._echoes_in(self.review.run.id, self._standing))

    def _echoes_in(self, run_id: str, objections: list[Objection]) -> Iterator[Echo]:
        by_case, ledger = defaultdict(list), self.project.ledger
        for each in objections:
            by_case[each.case_id].append(each)
        for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, by_case)) if by_case else ():
            its = by_case[case.id]
            for sample in samples:
                replies = {turn: hash_reply(sample.answer, turn) for turn in {each.turn for each in its}}
                echoed = (each for each in its if _is_reply_of(each, replies[each.turn], case))
                yield from (Echo(each, sample, len(samples)) for each in echoed)

    @cached_property
    def _standing(self) -> list[Objection]:
        """The ledger's and those of baseline.json, under the ids that their cases have in this run."""
        baseline, run = self.review.reference.baseline, self.review.run
        known = {(each.output_hash, each.turn): each for each in (baseline.objections if baseline else ())}
        for own in self._in_ledger(run.id):  # its reply has no salt, so it outlives an edit of the input
            key = own.output_hash, own.turn
            known[key] = known.get(key, own)._replace(reply=own.reply, salted=False)
        standing = [each for each in known.values() if self._stands(each.output_hash, each.turn)]
        kept = [each for each in standing if each.case_id in self.review.candidate.scored]
        if len(kept) == len(standing):
            return kept
        ids = {_hash_input(case): case.id for case in get_cases(self.project.ledger, run.id) if case.input is not None}
        others = (each for each in standing if each.case_id not in self.review.candidate.scored)
        return kept + [each._replace(case_id=ids[each.input]) for each in others if each.input in ids]

    def _in_ledger(self, like_run: str) -> Iterator[Objection]:
        ledger = self.project.ledger
        for run_id, hashes in faulted_cases(ledger, self.review.run.suite, like_run).items():
            for case, samples in walk(ledger, run_id, get_cases(ledger, run_id, hashes)):
                for sample in samples:
                    # A rescore that corrects `expected` gives a labelled sample another hash.
                    for output_hash in {sample.output_hash, *hashes[case.id].get(sample.number, ())}:
                        yield from self._to(case, sample, output_hash)

    def _to(self, case: Case, sample: Sample, output_hash: str) -> Iterator[Objection]:
        for turn in (None, *range(1, len(case.turns or ()) + 1)):
            if self._stands(output_hash, turn) and (reply := hash_reply(sample.answer, turn)):
                yield Objection(output_hash, turn, case.id, _hash_input(case), reply)

    def _stands(self, output_hash: str, turn: int | None) -> bool:
        """A label is on one turn or on the whole, which is None. A reject may have been for any turn."""
        labels = self.review.labels.latest.get(output_hash, ())
        faults = (each for each in labels if each.verdict == "fail" or each.score is not None)
        return output_hash in self._rejected or any(turn_in(each.rubric) == turn for each in faults)

    @cached_property
    def _rejected(self) -> set[str]:
        return {each.output_hash for each in rejects_in_force(self.project, self.review.run.suite)}


def _shares(echoes: list[Echo]) -> dict[Objection, float]:
    """Of each case's samples, those that give the reply."""
    times = Counter((each.objection, each.among) for each in echoes)
    return defaultdict(float, {objection: given / among for (objection, among), given in times.items()})


def _is_reply_of(objection: Objection, reply: str | None, case: Case) -> bool:
    return objection.reply == (_salt(reply, case) if objection.salted else reply)


def _salted(objection: Objection, case: Case) -> Objection:
    return objection if objection.salted else objection._replace(reply=_salt(objection.reply, case), salted=True)


def _salt(reply: str | None, case: Case) -> str:
    return digest([case.input, reply], 16)


def _hash_input(case: Case) -> str:
    return digest(case.input, 16)
