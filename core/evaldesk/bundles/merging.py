"""Merging a run into a ledger that may hold its own copy, since resumed, deepened or rescored. Nothing is dropped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path

from evaldesk.bundles.parts import CaseRow, Head, Tail
from evaldesk.files.private_names import is_hashed, real_names
from evaldesk.ledger.cases import add_cases, case_ids, fill_in_cases, get_cases, update_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.locks import working_on
from evaldesk.ledger.lookups import annotations_on
from evaldesk.ledger.privacy import add_private
from evaldesk.ledger.results import recount
from evaldesk.ledger.reviews import (
    add_annotations,
    add_decisions,
    add_incidents,
    add_resolutions,
    add_rubric_edits,
    fill_in_notes,
)
from evaldesk.ledger.runs import get_run, save_run, save_scorers, save_sources
from evaldesk.ledger.samples import PAGE, get_samples, is_finished, save_samples
from evaldesk.provenance.migrations import record_privacy
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.modes import with_words_restored
from evaldesk.records.runs import Progress, Run
from evaldesk.records.samples import WITHHELD, Sample, Score, fault_score
from evaldesk.records.scorers import TARGET
from evaldesk.records.text import counted, listed
from evaldesk.records.tracking import tracked

NO_SCORE = "This sample was imported without this score. Rescore the run."
_WEIGHT = {"error": 0, "pass": 1, "fail": 2}


class Suites:
    """What is known of the project's suites as they are now, by name. By default, nothing."""

    def corpus(self, suite: str) -> str | None:
        return None

    def folder(self, suite: str) -> Path | None:
        return None


@dataclass
class Merged:
    """The counts are of what was new to the ledger."""

    runs: list[Run] = field(default_factory=list)
    """Those that the file was written for, without the baseline's."""
    new_runs: int = 0
    samples: int = 0
    updated: int = 0
    """Samples that the ledger had, and that gained a score or their withheld text."""
    labels: int = 0
    confirmations: int = 0
    choices: int = 0
    """People's, between two answers."""
    written: int = 0
    """People's notes on outputs."""
    filled: int = 0
    """Notes that the ledger had, and that gained their withheld words."""
    model_verdicts: int = 0
    """A judge's between two answers, in one order."""
    model_notes: int = 0
    drafts: int = 0
    decisions: int = 0
    incidents: int = 0
    resolutions: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        nouns = ("sample", "label", "confirmation", "choice", "decision", "incident", "resolution")
        counts = {"run": self.new_runs} | {noun: getattr(self, f"{noun}s") for noun in nouns} | {"note": self.written}
        counts |= {"updated sample": self.updated, "updated note": self.filled}
        counts |= {"model verdict": self.model_verdicts, "model note": self.model_notes, "model draft": self.drafts}
        added = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        names = listed([run.name for run in self.runs])
        return f"Imported {names}: {added}." if added else f"The ledger had all of {names} already."


@contextmanager
def merging(ledger: Ledger, suites: Suites) -> Iterator["Merger"]:
    """All or nothing."""
    with ExitStack() as locks, ledger.transaction(durable=True):
        yield Merger(ledger, suites, locks)
        record_privacy(ledger, suites.folder)


@dataclass
class Merger:
    ledger: Ledger
    suites: Suites
    locks: ExitStack
    merged: Merged = field(default_factory=Merged)

    def add_run(self, head: Head, rows: Iterable[CaseRow]) -> Run:
        ledger, theirs = self.ledger, head.run
        if any(map(is_hashed, names := theirs.provenance.file_names)) and (folder := self.suites.folder(theirs.suite)):
            theirs.provenance = theirs.provenance.renamed(real_names(folder, names))
        ours = get_run(ledger, theirs.id)
        run, rescored = self._joined(ours, theirs) if ours else (theirs, False)
        self.merged.new_runs += ours is None
        add_private(ledger, run.provenance, replace(head.private, unrecorded=False) if ours else head.private)
        save_run(ledger, run)
        self.merged.incidents += add_incidents(ledger, head.incidents)
        self.merged.resolutions += add_resolutions(ledger, head.resolutions)
        self.merged.filled += fill_in_notes(ledger, "resolutions", head.resolutions)
        known, seen, remaining = case_ids(ledger, run.id), set[str](), tracked(rows, "merging cases", head.case_count)
        arrived = 0
        while page := list(islice(remaining, PAGE)):
            seen.update(row.case.id for row in page)
            arrived += len(page)
            self._add_cases(run, page, known, rescored)
        if not head.case_count == arrived == len(seen):
            raise ValueError(f"run {run.id} should have {head.case_count} cases, and has {len(seen)}")
        if not theirs.excerpt and not known <= seen:
            raise _clash(run)
        self._close(run)
        return run

    def add_tail(self, run: Run, tail: Tail) -> None:
        save_scorers(self.ledger, run.suite, tail.scorers)
        save_sources(self.ledger, tail.texts)
        ledger, merged, annotations = self.ledger, self.merged, tail.annotations
        if with_gaps := {each.output_hash for each in annotations if WITHHELD in each.note}:
            annotations = with_words_restored(annotations, annotations_on(ledger, run.suite, with_gaps))

        def add(kind: str, by_model: bool = False) -> int:
            said = [each for each in annotations if (each.kind, each.by_model) == (kind, by_model)]
            return add_annotations(ledger, said)

        merged.labels += add("verdict")
        merged.confirmations += add("confirmation")
        merged.choices += add("preference")
        merged.written += add("note")
        merged.model_verdicts += add("preference", by_model=True) + add("verdict", by_model=True)
        merged.model_notes += add("note", by_model=True)
        add_annotations(ledger, annotations)
        merged.decisions += add_decisions(ledger, tail.decisions)
        merged.filled += fill_in_notes(ledger, "annotations", tail.annotations)
        merged.filled += fill_in_notes(ledger, "decisions", tail.decisions)
        merged.drafts += add_rubric_edits(ledger, tail.drafts)

    def _joined(self, ours: Run, theirs: Run) -> tuple[Run, bool]:
        """One record of the run, and whether their checks and rubrics come into force."""
        if (ours.suite, ours.started_at) != (theirs.suite, theirs.started_at):
            raise _clash(ours)
        self.locks.enter_context(working_on(self.ledger, ours.id))
        rescored = self._prefers_their_scoring(ours, theirs)
        scoring, provenance = theirs if rescored else ours, ours.provenance
        ended = max(ours, theirs, key=lambda run: (run.status == "complete", run.finished_at or ""))
        counts = [f.name for f in fields(Progress) if f.name != "costs"]
        totals = {name: max(getattr(run.progress, name) for run in (ours, theirs)) for name in counts}
        totals["costs"] = max(ours.progress, theirs.progress, key=lambda progress: progress.cost).costs
        return replace(
            ours,
            status=ended.status,
            stop_reason=ended.stop_reason,
            finished_at=ended.finished_at,
            only=theirs.only if ours.excerpt else ours.only,
            excerpt=ours.excerpt and theirs.excerpt,
            over_budget=ended.over_budget,
            judged=scoring.judged,
            guards=scoring.guards,
            progress=Progress(**totals),
            provenance=replace(
                provenance,
                corpus=scoring.provenance.corpus,
                metrics=scoring.provenance.metrics,
                judge=scoring.provenance.judge,
                rubrics=scoring.provenance.rubrics,
                scoring_files=scoring.provenance.scoring_files,
                files=theirs.provenance.files | provenance.files,
                models=sorted({*provenance.models, *theirs.provenance.models}),
            ),
        ), rescored

    def _prefers_their_scoring(self, ours: Run, theirs: Run) -> bool:
        if theirs.excerpt or ours.excerpt:
            return not theirs.excerpt
        if ours.provenance.corpus == theirs.provenance.corpus:
            return theirs.judged and not ours.judged
        if theirs.provenance.corpus == self.suites.corpus(ours.suite):
            self.merged.notes.append(f"Run {ours.name} was rescored elsewhere with the suite as it is now.")
            return True
        self.merged.notes.append(f"Run {ours.name} was scored differently elsewhere. This ledger's scoring stands.")
        return False

    def _add_cases(self, run: Run, page: list[CaseRow], known: set[str], rescored: bool) -> None:
        ledger, shared = self.ledger, [row.case.id for row in page if row.case.id in known]
        ours = {case.id: case for case in get_cases(ledger, run.id, shared)} if shared else {}
        if any(ours.get(row.case.id, row.case).fingerprint != row.case.fingerprint for row in page):
            raise _clash(run)
        new = [row for row in page if row.case.id not in known]
        add_cases(ledger, run.id, [row.case for row in new], [row.position for row in new])
        for row in page:
            if row.case.input == WITHHELD:
                row.case.tags = ours.get(row.case.id, row.case).tags
        fill_in_cases(ledger, run.id, [row.case for row in page if row.case.input != WITHHELD and row.case.id in ours])
        if rescored:
            update_cases(ledger, run.id, [row.case for row in page])
        saved, changed = get_samples(ledger, run.id, shared), []
        for row in page:
            case, before = row.case if rescored else ours.get(row.case.id, row.case), saved[row.case.id]
            after = [_fully_scored(sample, case, run.judged) for sample in _joined_samples(before, row.samples)]
            unchanged = {sample.number: sample for sample in before}
            changed += [sample for sample in after if sample != unchanged.get(sample.number)]
            self.merged.samples += len(after) - len(before)
            self.merged.updated += sum(sample != unchanged.get(sample.number, sample) for sample in after)
        save_samples(ledger, run, changed)

    def _close(self, run: Run) -> None:
        """Counts and status follow from the samples, whatever the file said of them."""
        if run.status == "running":
            run.status, run.stop_reason = "interrupted", "It was still going when it was exported."
        elif run.status == "complete" and not run.excerpt and not is_finished(self.ledger, run.id):
            run.status, run.stop_reason = "interrupted", "Some of its samples did not come with it."
        recount(self.ledger, run)
        run.progress.planned = max(run.progress.planned, run.progress.done)
        save_run(self.ledger, run)


def _joined_samples(ours: list[Sample], theirs: list[Sample]) -> list[Sample]:
    """Every draw of either side, once. Each side numbers its own, so a draw is known by its output and latency."""
    joined = {sample.number: sample for sample in ours}
    unmatched: dict[tuple[str, float | None], list[int]] = defaultdict(list)
    for sample in ours:
        unmatched[sample.output_hash, sample.answer.latency].append(sample.number)
    clashing = []
    for sample in theirs:
        there = joined.get(sample.number)
        if numbers := unmatched.get((sample.output_hash, sample.answer.latency)):
            number = numbers.pop(numbers.index(sample.number) if sample.number in numbers else 0)
            joined[number] = _with_scores(joined[number], sample)
        elif there is None or (there.answer.outage and not sample.answer.outage):
            joined[sample.number] = sample
        elif not sample.answer.outage:
            clashing.append(sample)
    for number, sample in enumerate(clashing, max(joined, default=0) + 1):
        # A case has only so many planned samples; a second draw for the same place deepens it.
        joined[number] = replace(
            sample, number=number, purpose="deepen" if sample.purpose == "planned" else sample.purpose
        )
    return list(joined.values())


def _with_scores(ours: Sample, theirs: Sample) -> Sample:
    """A verdict replaces an error, and where the judge said both, the failure stands. Withheld text is filled in."""
    scores = {score.scorer: score for score in ours.scores}
    for score in theirs.scores:
        scores[score.scorer] = max(scores.get(score.scorer, score), score, key=_weight)
    answer = min(ours.answer, theirs.answer, key=lambda each: (each.log == WITHHELD, repr(each).count(WITHHELD)))
    return replace(ours, answer=answer, scores=list(scores.values()), scored=ours.scored or theirs.scored)


def _weight(score: Score) -> tuple[int, bool]:
    return _WEIGHT[score.verdict], WITHHELD not in score.reason


def _fully_scored(sample: Sample, case: Case, judged: bool) -> Sample:
    """A scorer with no score would read as a pass, so it gets an error."""
    answer, given = sample.answer, {score.scorer: score.verdict for score in sample.scores}
    if not sample.scored or given.get(TARGET, "pass") != "pass":
        return sample
    if fault := fault_score(answer):
        return replace(sample, scores=[fault])
    lacking = [id for id in sorted(case.scorers - given.keys()) if judged or not id.is_rubric]
    return (
        replace(sample, scores=sample.scores + [Score(id, "error", NO_SCORE) for id in lacking]) if lacking else sample
    )


def _clash(run: Run) -> EvaldeskError:
    return EvaldeskError(f"This ledger holds a different run with the id {run.id}, so nothing was imported.")
