"""Replies that people rejected, failed or marked down, found again where the output's hash has changed.

A label holds for all that the judge saw. So a timestamp in a tool's result, or an edit of the case, parts it from a
reply that is no better. Whether it still holds is then for a person to say.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from evaldesk.comparison.differences import is_unwatched
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.reviews import get_decisions
from evaldesk.ledger.samples import get_samples, walk
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.reviews import Objection
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import Scorecard, scorecard_of
from evaldesk.records.scorers import ScorerId, turn_in
from evaldesk.records.values import digest
from evaldesk.suite.policy import DEEP
from evaldesk.workflows.outlets import outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Faulted, Review
from evaldesk.workflows.review.faults import is_under
from evaldesk.workflows.review.standing_objections import StandingObjections, hash_input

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
    objections = Objections(project, review)
    recurring, lingering = objections.recurring(), objections.lingering()
    accepts = {each.case_id: each for each in get_decisions(project.ledger, review.run.id) if each.choice == "accept"}
    choices = dict(review.choices)
    for id, said in objections.faulted().items():
        if choices.get(id) == "accept":
            accept, is_open = accepts[id], id in recurring or id in lingering
            if any(at > accept.at and (is_open or name != accept.reviewer) for name, at in said.items()):
                del choices[id]  # it was made before the fault was known
    review = replace(review, choices=choices, recurring=recurring, faulted_before={})
    named = {*review.to_decide, *(id for id, choice in choices.items() if choice == "reject")}
    return replace(review, faulted_before={id: said for id, said in lingering.items() if id not in named})


@dataclass
class Objections:
    project: Project
    review: Review
    """Against an approved baseline, or against none."""

    def faulted(self) -> Faulted:
        return self._faulted(self._known.in_run)

    def recurring(self) -> Faulted:
        """The cases that gave such a reply, where nothing else counts it against them."""
        return self._faulted(self._recurring)

    def lingering(self, least_samples: int = DEEP) -> Faulted:
        """The cases in which such a fault may still be there: in other words, or too rare for the samples to show."""
        by_case, found = _by_case(self._open), []
        for case, samples in self._walk(self.review.run.id, by_case):
            usual = cache(partial(self._approved_replies, case.id))
            for objection in by_case[case.id]:
                is_unproven = len(samples) < least_samples or self._known.is_to_this_target(objection)
                is_stopped = self.review.is_new_target and is_unproven
                doubtful = (each for each in samples if is_stopped or hash_reply(each.answer, None) not in usual())
                is_here = objection.lingers and any(each.output_hash == objection.output_hash for each in samples)
                if is_here or any(self._is_unmet(objection, each) for each in doubtful):
                    found.append(objection)
        return self._faulted(found)

    def orphaned(self) -> list[str]:
        """The removed cases whose objections no other case has taken over."""
        if not (baseline := self.review.reference.baseline) or not self.review.comparison.counts["removed"]:
            return []
        kept = {each.output_hash for each in self._known.in_run}
        return sorted({each.case_id for each in self._known.in_baseline(baseline) if each.output_hash not in kept})

    def for_baseline(self) -> list[Objection]:
        """As an approval of this run leaves them."""
        shares, read, is_new = _shares(self._echoes), set(self.review.to_decide), self.review.is_new_target
        return self._written(
            each._replace(
                share=round(shares[each], 2),
                accepted=each in self._recurring or (each.accepted and bool(shares[each] or not is_new)),
                answered=each.answered or (each in self._open and each.case_id in read),
            )
            for each in self._known.in_run
        )

    def as_they_stand(self) -> list[Objection]:
        """For a baseline that accepts nothing new."""
        return self._written(self._known.in_run)

    def _written(self, objections: Iterable[Objection]) -> list[Objection]:
        if not (by_case := _by_case(objections)):
            return []
        private, written = outlet_for(self.project, self.review.run).withholding.private.cases, []
        for case in get_cases(self.project.ledger, self.review.run.id, by_case):
            its = [each._replace(input=hash_input(case)) for each in by_case[case.id]]
            written += [_salted(each, case) for each in its] if case.id in private else its
        return written

    def _faulted(self, objections: Iterable[Objection]) -> Faulted:
        faulted = {}
        for id, its in sorted(_by_case(objections).items()):
            said = (pair for each in its for pair in self._known.said(each.output_hash).items())
            faulted[id] = dict(sorted(said))
        return faulted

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
        run, standing = self.review.run, self._known.in_run
        is_new = self.review.is_new_target or (is_unwatched(run) and run.id != self.review.reference.run_id)
        lingering = {each for each in standing if each.lingers and is_new and not each.answered}
        own = filter(self._known.is_to_this_target, standing)
        return lingering | {each for each in own if self.review.is_new_target or not each.answered}

    def _approved_replies(self, case_id: str) -> set[str | None]:
        approved = self.review.reference.scored.get(case_id)
        samples = get_samples(self.project.ledger, approved.run, [case_id]).get(case_id, []) if approved else []
        return {hash_reply(each.answer, None) for each in samples} - {None}

    def _was_approved(self, objection: Objection, share: float) -> bool:
        """To fail the approved agent's own reply is no regression. To reject the whole of it is meant to stop it."""
        if objection.output_hash in self._known.rejected and objection.turn is None:
            return False
        return share >= _USUAL or (share > 0 and not self.review.is_new_target)

    def _is_unmet(self, objection: Objection, sample: Sample) -> bool:
        """Whether the sample stands better than people said of its reply, with no word of its own from them."""
        if objection.output_hash in self._known.rejected:
            return sample.output_hash not in self._known.rejected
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
        if ruling.stops(rubric in self.review.run.guards) and rubric not in scorecard.failed:
            return True
        approved, judged = self.review.reference.cases.get(objection.case_id), scorecard.number(rubric)
        score = ruling.number(scorecard, rubric)
        if score is None or judged is None or score >= judged:
            return False
        return is_under(approved, rubric, score) if approved else bool(self.review.reference)

    @cached_property
    def _echoes(self) -> list[Echo]:
        return list(self._echoes_in(self.review.run.id, self._known.in_run))

    def _echoes_in(self, run_id: str, objections: list[Objection]) -> Iterator[Echo]:
        for case, samples in self._walk(run_id, by_case := _by_case(objections)):
            its = by_case[case.id]
            for sample in samples:
                replies = {turn: hash_reply(sample.answer, turn) for turn in {each.turn for each in its}}
                echoed = (each for each in its if _is_reply_of(each, replies[each.turn], case))
                yield from (Echo(each, sample, len(samples)) for each in echoed)

    def _walk(self, run_id: str, case_ids: Collection[str]) -> Iterable[tuple[Case, list[Sample]]]:
        ledger = self.project.ledger
        return walk(ledger, run_id, get_cases(ledger, run_id, case_ids)) if case_ids else ()

    @cached_property
    def _known(self) -> StandingObjections:
        return StandingObjections(self.project, self.review)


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
