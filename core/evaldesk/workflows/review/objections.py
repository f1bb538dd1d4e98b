"""Replies that people rejected, failed or marked down, found again where the output's hash has changed.

A label holds for all that the judge saw. So a timestamp in a tool's result, or an edit of the case, parts it from a
reply that is no better. Whether it still holds is then for a person to say.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.labels import Label
from evaldesk.records.reviews import Objection, Reject
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import Scorecard, numbers_of, scorecard_of
from evaldesk.records.scorers import ScorerId, turn_in
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.decisions import rejects_in_force
from evaldesk.workflows.review.faults import Fault, Lingering, faults_in_ledger, is_unwatched

_USUAL = 0.5
"""A reply that so many of the approved run's samples give is the approved reply, whatever else has changed."""


class Echo(NamedTuple):
    """A sample that gives an objection's reply."""

    objection: Objection
    sample: Sample
    among: int
    """How many samples its case has."""


def with_earlier_faults(project: Project, review: Review) -> Review:
    """With what people said of other outputs than this run's, which may be no better."""
    objections, review = Objections(project, review), replace(review, recurring=(), faulted_before=())
    review = replace(review, recurring=objections.recurring())
    named = {*review.to_decide, *(id for id, choice in review.choices.items() if choice == "reject")}
    return replace(review, faulted_before=[id for id in objections.lingering() if id not in named])


@dataclass
class Objections:
    project: Project
    review: Review
    """Against an approved baseline, or against none."""

    def recurring(self) -> list[str]:
        """The cases that gave such a reply, where nothing else counts it against them."""
        return sorted({each.case_id for each in self._recurring})

    def lingering(self) -> list[str]:
        """The cases in which such a fault may still be there, in other words."""
        ledger, run_id, by_case = self.project.ledger, self.review.run.id, _by_case(self._open)
        return sorted(
            case.id
            for case, samples in (walk(ledger, run_id, get_cases(ledger, run_id, by_case)) if by_case else ())
            if any(self._is_unmet(each, sample) for each in by_case[case.id] for sample in samples)
        )

    def orphaned(self) -> list[str]:
        """The removed cases whose objections no other case has taken over."""
        if not (baseline := self.review.reference.baseline) or not self.review.comparison.counts["removed"]:
            return []
        kept = {each.output_hash for each in self._standing}
        faults = faults_in_ledger(self.project, baseline.suite, baseline.run)
        known = [*baseline.objections, *(each for fault in faults for each in self._to(fault))]
        lost = (each for each in known if each.output_hash not in kept)
        return sorted({each.case_id for each in lost if self._stands(each.output_hash, each.turn)})

    def for_baseline(self, private: Collection[str]) -> list[Objection]:
        """As an approval of this run leaves them, given the ids of the private cases."""
        shares = _shares(self._echoes)
        # Another target that does not give the reply has fixed it.
        accepted = {
            each for each in self._standing if each.accepted and (shares[each] or not self.review.is_new_target)
        }
        accepted |= self._recurring
        answered = {each for each in self._standing if each.answered or each in self._open}
        left = [
            each._replace(accepted=each in accepted, answered=each in answered, share=round(shares[each], 2))
            for each in self._standing
        ]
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

    @cached_property
    def _open(self) -> set[Objection]:
        """Those that hold against this run, whatever its replies."""
        run = self.review.run
        is_new = self.review.is_new_target or (is_unwatched(run) and run.id != self.review.reference.run_id)
        lingering = {each for each in self._standing if each.lingers and is_new and not each.answered}
        own = (each for each in self._standing if each.output_hash in self._of_this_target)
        return lingering | {each for each in own if self.review.is_new_target or not each.answered}

    @cached_property
    def _of_this_target(self) -> set[str]:
        return {each.output_hash for each, _ in self._faults if self._lingering.holds_against_its_target(each)}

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
        by_case, ledger = _by_case(objections), self.project.ledger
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
        for fault, objections in self._faults:
            lingers, is_news = self._lingering.holds_after_an_edit(fault), fault.output_hash in self._said_since
            for own in objections:  # its reply has no salt, so it outlives an edit of the input
                was = known.get(key := (own.output_hash, own.turn), own)
                was = was._replace(lingers=was.lingers or lingers, answered=was.answered and not is_news)
                known[key] = was._replace(reply=own.reply, salted=False)
        standing = [each for each in known.values() if self._stands(each.output_hash, each.turn)]
        kept = [each for each in standing if each.case_id in self.review.candidate.scored]
        if len(kept) == len(standing):
            return kept
        ids = {_hash_input(case): case.id for case in get_cases(self.project.ledger, run.id) if case.input is not None}
        others = (each for each in standing if each.case_id not in self.review.candidate.scored)
        return kept + [each._replace(case_id=ids[each.input]) for each in others if each.input in ids]

    @cached_property
    def _faults(self) -> list[tuple[Fault, list[Objection]]]:
        faults = faults_in_ledger(self.project, self.review.run.suite, self.review.run.id)
        return [(fault, objections) for fault in faults if (objections := list(self._to(fault)))]

    @cached_property
    def _lingering(self) -> Lingering:
        return Lingering(self.project, self.review, self._rejected)

    def _to(self, fault: Fault) -> Iterator[Objection]:
        for turn in (None, *range(1, len(fault.case.turns or ()) + 1)):
            if self._stands(fault.output_hash, turn):
                answer, input = fault.sample.answer, _hash_input(fault.case)
                if (reply := hash_reply(answer, turn)) or answer.is_withheld:
                    yield Objection(fault.output_hash, turn, fault.case.id, input, reply or "")

    def _stands(self, output_hash: str, turn: int | None) -> bool:
        """A label is on one turn or on the whole, which is None. A reject may have been for any turn."""
        labels = self.review.labels.latest.get(output_hash, ())
        faults = (each for each in labels if each.verdict == "fail" or each.score is not None)
        return output_hash in self._rejected or any(turn_in(each.rubric) == turn for each in faults)

    @cached_property
    def _rejected(self) -> set[str]:
        return {each.output_hash for each in self._rejects}

    @cached_property
    def _rejects(self) -> list[Reject]:
        return rejects_in_force(self.project, self.review.run.suite)

    @cached_property
    def _said_since(self) -> set[str]:
        """The outputs that were labelled or rejected after the approval, which so has not answered that."""
        baseline, labels = self.review.reference.baseline, self.review.labels
        said: list[Reject | Label] = [*self._rejects, *labels.on(labels.own)]
        return {each.output_hash for each in said if baseline and each.at > baseline.approved_at}


def _by_case(objections: Iterable[Objection]) -> dict[str, list[Objection]]:
    by_case = defaultdict(list)
    for each in objections:
        by_case[each.case_id].append(each)
    return by_case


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
