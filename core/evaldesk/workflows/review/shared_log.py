"""The log as it may leave the ledger, and as `--json` prints it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from evaldesk.ledger.reviews import (
    get_annotations,
    get_decisions,
)
from evaldesk.ledger.runs import latest_run
from evaldesk.records.annotations import Annotation
from evaldesk.records.modes import without_retracted_words
from evaldesk.records.reviews import Decision
from evaldesk.records.samples import WITHHELD
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.entries import Entry

if TYPE_CHECKING:
    from evaldesk.redaction.withholding import Withholding


def log_document(project: Project, entries: Sequence[Entry]) -> list[Json]:
    return [_entry_document(entry) for entry in shareable_entries(project, entries)]


def shareable_entries(project: Project, entries: Sequence[Entry]) -> list[Entry]:
    from evaldesk.workflows.outlets import outlets_by_suite  # it reads the suites, which the log does without

    outlets, cleaned = outlets_by_suite(project, entries), []
    taken_back = {words for suite in outlets for words in _taken_back(project, suite)}
    decisions = cache(lambda run: {(d.case_id, d.reviewer): d.at for d in get_decisions(project.ledger, run)})
    notes = {suite: _withheld_notes(project, suite, entries, outlets[suite].withholding) for suite in outlets}
    for entry in entries:
        left = notes[entry.suite]
        cases = [it._replace(note=left.get(it.note, it.note)) for it in entry.cases]
        why = outlets[entry.suite].withholding.own_words(left.get(entry.why, entry.why))
        entry = replace(entry, cases=cases, why=why)
        if entry.kind in ("label", "preference"):
            key = entry.suite, entry.by, entry.rubric
            cases = [it._replace(note="") if (*key, it.id, it.at) in taken_back else it for it in entry.cases]
            entry = replace(entry, cases=cases)
        if entry.kind == "decision" and all(decisions(entry.run)[it.id, entry.by] != it.at for it in entry.cases):
            entry = replace(entry, why="")
        outlet = outlets[entry.suite]
        scorer = ScorerId("rubric", entry.rubric, entry.version)
        if entry.kind == "rubric" and outlet.withholding.private.has_scorer(scorer):
            entry = replace(entry, texts=(WITHHELD, WITHHELD))
        if private := outlet.withholding.private.cases.intersection(it.id for it in entry.cases):
            entry = _without_notes(entry, private)
        if entry.kind == "incident" and entry.incident:
            entry = replace(entry, why=outlet.clean(entry.incident).reason)
        cleaned.append(outlet.clean(entry))
    return cleaned


def _withheld_notes(
    project: Project, suite: str, entries: Sequence[Entry], withholding: "Withholding"
) -> dict[str, str]:
    """What a bundle has in place of each. An entry lacks the output that its notes are about."""
    own = [entry for entry in entries if entry.suite == suite]
    words = {text for entry in own for text in (entry.why, *(it.note for it in entry.cases)) if text}
    said: list[Annotation | Decision] = [*get_annotations(project.ledger, suite)] if words else []
    for run in {entry.run for entry in own if entry.run and entry.kind == "decision"}:
        said += get_decisions(project.ledger, run)
    pairs = [(each.note, withholding.of(each).note) for each in said if each.note in words]
    return {note: left for note, left in sorted(pairs, key=lambda pair: pair[1] == WITHHELD) if left != note}


def _without_notes(entry: Entry, ids: frozenset[str]) -> Entry:
    """An approval's reason is of the whole run."""
    cases = [it._replace(note=WITHHELD) if it.note and it.id in ids else it for it in entry.cases]
    return replace(entry, cases=cases, why=WITHHELD if entry.why and entry.kind != "approval" else entry.why)


def _taken_back(project: Project, suite: str) -> Iterator[tuple[str, ...]]:
    """The suite, author, rubric, case and time of each annotation whose words bundles leave out."""
    from evaldesk.bundles.writing import renamed_rubrics

    said = get_annotations(project.ledger, suite)
    renamed = next((renamed_rubrics(project.ledger, run) for run in latest_run(project.ledger, suite)), {})
    for each, shared in zip(said, without_retracted_words(said, renamed), strict=True):
        if each.note != shared.note:
            yield suite, each.author, each.rubric, each.case_id, each.at


def _entry_document(entry: Entry) -> Json:
    shared = ("kind", "at", "suite", "by", "what", "run", "run_name", "rubric", "state")
    document = {name: getattr(entry, name) or None for name in shared} | {"why": entry.note}
    document["cases"] = [
        {"id": each.id, "verdict": each.said, "note": each.note, "at": each.at} for each in entry.cases
    ]
    if approval := entry.approval:
        document |= {"number": approval.number, "baseline": approval.baseline, "waived": entry.waived}
        document["unattended"] = entry.unattended
    if entry.kind == "note":
        document["turn"] = entry.turn
    if entry.incident:
        document["incident"] = entry.incident.id
    if entry.version:
        document |= {"version": entry.version, "text": entry.texts[1]}
    return document
