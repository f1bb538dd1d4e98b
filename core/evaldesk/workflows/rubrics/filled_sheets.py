"""Bringing back a sheet that a colleague has filled in."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evaldesk.files.fields import number_in, truth_in
from evaldesk.files.remarks import remark
from evaldesk.files.sheets import MAX_ROWS
from evaldesk.files.tables import Table, read_table
from evaldesk.ledger.notes import newest_samples
from evaldesk.ledger.reviews import add_annotations, get_annotations, get_labels
from evaldesk.ledger.runs import get_scorers
from evaldesk.records.annotations import Annotation, PassFail, Subject
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.modes import keeping_note, notes_that_hold
from evaldesk.records.text import clip, counted, listed
from evaldesk.records.values import as_text, digest
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.notes.writing import in_place_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.quoted_secrets import remember_for
from evaldesk.workflows.rubrics.sheets import RowKey, is_sheet_column

_COLUMNS = ("key", "case", "question", "input", "output", "verdict", "note", "verdicts", "notes")
_WORDS: dict[str, PassFail] = {"pass": "pass", "passed": "pass", "fail": "fail", "failed": "fail"}


class SheetImport(NamedTuple):
    added: int
    """Labels."""
    replaced: int
    """Of those added, the ones that take the place of the same person's earlier label."""
    known: int
    notes: int
    """Added on rows with no verdict."""
    blank: int

    @property
    def sentence(self) -> str:
        more = {
            "replace an earlier one": self.replaced,
            "in the ledger already": self.known,
            "left blank": self.blank,
        }
        notes = f" and {counted(self.notes, 'note')} with no verdict" if self.notes else ""
        rest = "".join(f"; {count:,} {what}" for what, count in more.items() if count)
        return f"Added {counted(self.added, 'label')}{notes}{rest}."


def import_labels(project: Project, path: Path, suite: str, by: str) -> SheetImport:
    """All or nothing. Only a row's key says which output it is about."""
    if not by.strip():
        raise EvaldeskError("Labels need the name of whoever gave them. Pass --by NAME.")
    table = read_table(path, _COLUMNS, most_rows=MAX_ROWS)
    if not any("key" in row for row in table.rows):
        raise EvaldeskError(f'{path} has no column "key". Use a sheet from `evaldesk queue --sheet`, and keep it.')
    filled = dict.fromkeys(name for row in table.rows for name in row if _cell(row, name))
    if added := [name for name in filled if name not in _COLUMNS and not is_sheet_column(name)]:
        remark(f'{path} has columns that are not read: {listed(added)}. To keep their words, move them to "note".')
    if not any(_cell(row, "verdict") or _cell(row, "note") for row in table.rows):
        raise EvaldeskError(f'No row of {path} has a "verdict" or a "note". Was it saved, with those headings?')
    said, blank = dict[tuple[str, str], Annotation](), 0
    for index, made in _annotations(project, table, suite, by.strip()):
        if made is None:
            blank += 1
        elif _answer(said.setdefault((made.output_hash, made.rubric), made)) != _answer(made):
            raise _refusal(table, index, "an earlier row has the same key and another answer. Keep one of them")
    with project.ledger.transaction(durable=True):
        theirs = [each for each in get_labels(project.ledger, suite) if each.author == by.strip()]
        own = {(each.output_hash, each.rubric): each for each in theirs}
        imported = {(each.output_hash, each.rubric): each for each in theirs if _is_from_sheet(each)}
        labels = {key: each for key, each in said.items() if each.verdict}
        new = {key: each for key, each in labels.items() if _is_news(each, own.get(key), imported.get(key))}
        earlier = defaultdict(list)
        for each in get_annotations(project.ledger, suite):
            earlier[each.output_hash].append(each)
        given = [replace(each, id=_sheet_id(each)) for each in new.values()]
        add_annotations(
            project.ledger, [made for each in given for made in keeping_note(each, earlier[each.output_hash])]
        )
        noted = [each if key in new else _as_note(each) for key, each in said.items() if each.note]
        written = list(_rewritten_notes(noted, get_annotations(project.ledger, suite)))
        add_annotations(project.ledger, written)
    remember_for(project, suite, "\n".join(each.note for each in noted))
    notes = sum(1 for each in written if each.note)
    replaced = sum(1 for key in new if key in own and own[key].verdict)
    return SheetImport(len(new), replaced, len(said) - len(new) - notes, notes, blank)


def _annotations(project: Project, table: Table, suite: str, author: str) -> Iterator[tuple[int, Annotation | None]]:
    """For each row that has a key or an answer."""
    keys = {}
    for index, row in enumerate(table.rows):
        try:
            if _cell(row, "verdict") or _cell(row, "note"):
                keys[index] = RowKey.read(_cell(row, "key"))
            elif _cell(row, "key"):
                yield index, None
        except ValueError:
            raise _refusal(
                table, index, "its key is missing or damaged. Copy it from the sheet as it was sent"
            ) from None
    places = newest_samples(project.ledger, suite, {key.output_hash for key in keys.values()})
    scorers = get_scorers(project.ledger, suite, {key.scorer for key in keys.values()})
    for index, (scorer, drawn, output_hash) in keys.items():
        if output_hash not in places or scorer not in scorers:
            raise _refusal(table, index, f"its key is of no output of {suite} here. Check --suite, or import the run")
        row, subject = table.rows[index], Subject(suite, *places[output_hash], output_hash)
        made = subject.annotation(author, rubric=scorer.name, note=_cell(row, "note"), blind=True)
        if not (typed := _cell(row, "verdict")):
            yield index, _as_note(made)
            continue
        try:
            verdict, score = _verdict(typed, Rubric.recorded(scorers[scorer].definition))
        except ValueError as error:
            raise _refusal(table, index, f'"{clip(typed)}" is no verdict: {error}') from None
        yield index, replace(made, rubric_version=scorer.version, verdict=verdict, score=score, drawn=drawn)


def _is_news(row: Annotation, latest: Annotation | None, imported: Annotation | None) -> bool:
    """A verdict that was imported before must not undo what its author has since corrected or withdrawn elsewhere."""
    if imported and imported is not latest and _answer(imported)[:-1] == _answer(row)[:-1]:
        return False
    return latest is None or _answer(latest) != _answer(replace(row, note=row.note or latest.note))


def _sheet_id(label: Annotation) -> str:
    """By its id, a sheet's label is told from one given blind in the workstation, in any ledger that it reaches."""
    return digest(["sheet", label.output_hash, label.rubric, label.at], 24)


def _is_from_sheet(said: Annotation) -> bool:
    return said.blind if said.kind == "note" else said.id == _sheet_id(said)


def _rewritten_notes(rows: Sequence[Annotation], known: Sequence[Annotation]) -> Iterator[Annotation]:
    """A row's note takes the place of what its author wrote on that row before, with a verdict or without."""
    # As they were typed, before any mode was renamed.
    typed = {_row_of(each): each.note for each in known if each.note and _is_from_sheet(each)}
    holding = defaultdict(list)
    for each in notes_that_hold(known):
        holding[_row_of(each)].append(each)
    for row in rows:
        earlier = holding[_row_of(row)]
        if row.verdict:
            yield from (in_place_of(each, "", row.author) for each in earlier if each.kind == "note")
        elif row.note not in (typed.get(_row_of(row)), *(each.note for each in earlier)):
            retracts = earlier[-1].id if earlier else None
            # The same sheet in two ledgers must not double its notes when they meet.
            yield replace(row, retracts=retracts, id=digest([row.suite, *_row_of(row), row.note, retracts], 24))


def _as_note(said: Annotation) -> Annotation:
    return said.subject.annotation(said.author, kind="note", rubric=said.rubric, note=said.note, blind=True)


def _row_of(said: Annotation) -> tuple[str, str, str]:
    return said.author, said.output_hash, said.rubric


def _verdict(typed: str, rubric: Rubric) -> tuple[PassFail, float | None]:
    """On a scale, 1 is a step and not a yes."""
    typed = unicodedata.normalize("NFKC", typed).rstrip(".")
    if rubric.pass_at is not None and (score := number_in(typed)) is not None:
        return rubric.verdict_for(score), score
    if word := _WORDS.get(typed.lower()):
        return word, None
    if (truth := truth_in(typed)) is None:
        raise ValueError(f"write {'a score, ' if rubric.pass_at is not None else ''}pass or fail, or leave it blank")
    return "pass" if truth else "fail", None


def _cell(row: dict[str, object], name: str) -> str:
    return as_text(row.get(name) or row.get(f"{name}s")).replace("\r\n", "\n").strip()


def _answer(label: Annotation) -> tuple[object, ...]:
    return label.rubric_version, label.verdict, label.score, label.note


def _refusal(table: Table, index: int, problem: str) -> EvaldeskError:
    return EvaldeskError(f"{table.where([index])}: {problem}. Nothing was imported.")
