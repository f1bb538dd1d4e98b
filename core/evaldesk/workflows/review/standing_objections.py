"""The objections that stand: those of baseline.json, brought up to date with this ledger's rejects and labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from evaldesk.comparison.differences import differences, is_same_target
from evaldesk.files.git import texts_between
from evaldesk.files.hashes import text_hash
from evaldesk.ledger.cases import get_cases
from evaldesk.records.baselines import Baseline
from evaldesk.records.cases import Case
from evaldesk.records.conversations import hash_reply
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Label
from evaldesk.records.reviews import Objection, Reject
from evaldesk.records.runs import Provenance
from evaldesk.records.scorers import turn_in
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.decisions import rejects_in_force
from evaldesk.workflows.review.faults import FaultedSample, Lingering, faults_in_ledger


@dataclass
class StandingObjections:
    project: Project
    review: Review

    @cached_property
    def in_run(self) -> list[Objection]:
        """Under the ids that their cases have in the run under review."""
        standing, run = [each for each in self._known() if self._stands(each.output_hash, each.turn)], self.review.run
        kept = [each for each in standing if each.case_id in self.review.candidate.scored]
        if len(kept) == len(standing):
            return kept
        ids = {hash_input(case): case.id for case in get_cases(self.project.ledger, run.id) if case.input is not None}
        others = (each for each in standing if each.case_id not in self.review.candidate.scored)
        return kept + [each._replace(case_id=ids[each.input]) for each in others if each.input in ids]

    def in_baseline(self, baseline: Baseline) -> list[Objection]:
        """On the approved run's cases."""
        faults = faults_in_ledger(self.project, baseline.suite, baseline.run)
        known = [*baseline.objections, *(each for fault in faults for each in self._to(fault))]
        return [each for each in known if self._stands(each.output_hash, each.turn)]

    def is_to_this_target(self, objection: Objection) -> bool:
        """The ledger also knows a target by its variables, and from a run that read only some of its files."""
        if objection.target == self._target and (objection.lingers or self._target != self._approved_target):
            return True
        if objection.edits and not self._edits_here.isdisjoint(objection.edits.split()):
            return True
        counts = self.review.is_new_target or objection.output_hash in self._against_baseline
        return bool(objection.target) and counts and objection.output_hash in self._given_by_this_target

    def _stands(self, output_hash: str, turn: int | None) -> bool:
        """A label is on one turn or on the whole, which is None. A reject may have been for any turn."""
        return output_hash in self.rejected or any(turn_in(each.rubric) == turn for each in self._labels(output_hash))

    def said(self, output_hash: str) -> dict[str, str]:
        """When each reviewer last faulted an output. Of those who labelled it, that is the harshest."""
        given = self._labels(output_hash)
        lowest = min((each.score for each in given if each.score is not None), default=None)
        harshest = [each for each in given if each.verdict == "fail"] or [e for e in given if e.score == lowest]
        rejects = ((each.at, each.reviewer) for each in self.rejected.get(output_hash, ()))
        labels = ((each.at, each.author) for each in harshest)
        return {reviewer: at for at, reviewer in sorted([*rejects, *labels])}

    @cached_property
    def rejected(self) -> dict[str, list[Reject]]:
        """By output hash."""
        rejected = defaultdict(list)
        for each in rejects_in_force(self.project, self.review.run.suite):
            rejected[each.output_hash].append(each)
        return dict(rejected)

    def _labels(self, output_hash: str) -> list[Label]:
        labels = self.review.labels.latest.get(output_hash, ())
        return [each for each in labels if each.verdict == "fail" or each.score is not None]

    def _known(self) -> Iterable[Objection]:
        baseline, lingering = self.review.reference.baseline, self._lingering
        known = {(each.output_hash, each.turn): each for each in (baseline.objections if baseline else ())}
        for fault, objections in self._faults:
            target = _hash_target(fault.run.provenance) if lingering.holds_against_its_target(fault) else ""
            varies = bool(target) and lingering.varies(fault)
            lingers = bool(target) and lingering.is_against_baseline(fault) and (varies or lingering.is_reworded(fault))
            # An approval of this run makes it the baseline, so what it has replaced is an edit from then on.
            sides = (self.review.reference.provenance, self.review.run.provenance) if varies else ()
            edits = {part for side in sides for part in _edits(side, fault.run.provenance)}
            was_known = baseline is not None and max(self.said(fault.output_hash).values()) < baseline.approved_at
            for own in objections:
                was = known.get(key := (own.output_hash, own.turn), own)
                known[key] = was._replace(
                    reply=own.reply,  # with no salt, it outlives an edit of the input
                    salted=False,
                    target=was.target or target,
                    edits=" ".join(sorted(edits.union(was.edits.split()))),
                    lingers=was.lingers or lingers,
                    answered=was.answered and was_known,
                )
        return known.values()

    @cached_property
    def _edits_here(self) -> set[str]:
        approved, now = self.review.reference.provenance, self.review.run.provenance
        edits = _edits(approved, now)
        changed = [name for name, key in now.files.items() if approved.files.get(name) != key]
        if approved.git_commit and now.git_commit:  # a merge gives a file that both sides edited a new hash
            with suppress(EvaldeskError):  # the suite's folder may have gone
                folder = self.project.folder_of(self.review.run.suite)
                texts = texts_between(folder, changed, approved.git_commit, now.git_commit)
                edits.update(digest(key, 8) for key in map(text_hash, texts) if key not in approved.files.values())
        return edits

    @cached_property
    def _target(self) -> str:
        return _hash_target(self.review.run.provenance)

    @cached_property
    def _approved_target(self) -> str:
        return _hash_target(self.review.reference.provenance)

    @cached_property
    def _lingering(self) -> Lingering:
        return Lingering(self.project, self.review, self.rejected)

    @cached_property
    def _against_baseline(self) -> set[str]:
        return {fault.output_hash for fault, _ in self._faults if self._lingering.is_against_baseline(fault)}

    @cached_property
    def _given_by_this_target(self) -> set[str]:
        runs = {fault.run.id: fault.run for fault, _ in self._faults}
        alike = {id for id, run in runs.items() if is_same_target(run, self.review.run)}
        return {fault.output_hash for fault, _ in self._faults if fault.run.id in alike}

    @cached_property
    def _faults(self) -> list[tuple[FaultedSample, list[Objection]]]:
        faults = faults_in_ledger(self.project, self.review.run.suite, self.review.run.id)
        return [(fault, objections) for fault in faults if (objections := list(self._to(fault)))]

    def _to(self, fault: FaultedSample) -> Iterator[Objection]:
        answer = fault.sample.answer
        for turn in (None, *range(1, len(fault.case.turns or ()) + 1)):
            if self._stands(fault.output_hash, turn) and ((reply := hash_reply(answer, turn)) or answer.is_withheld):
                yield Objection(fault.output_hash, turn, fault.case.id, hash_input(fault.case), reply or "")


def hash_input(case: Case) -> str:
    return digest(case.input, 16)


def _edits(before: Provenance, after: Provenance) -> set[str]:
    """By which a change is known beside others."""
    changes = differences(before, after) if before.target else ()
    return {digest(each.after, 8) for each in changes if each.kind in ("target", "file") and each.after}


def _hash_target(provenance: Provenance) -> str:
    """Without the files' names, which a private file has only where it is checked out."""
    return digest([provenance.target, sorted(provenance.files.values()), provenance.models], 16)
