"""Writing a note, taking one back, and remembering what has been read."""

from collections.abc import Sequence

from evaldesk.ledger.reviews import add_annotations, get_annotations
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.modes import notes_that_hold
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.text import counted
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import sample_of, subject_of
from evaldesk.workflows.review.quoted_secrets import remember_for

MAX_NOTE_CHARACTERS = 20_000


def write_note(
    project: Project, run: Run, case_id: str, text: str, sample: int = 0, turn: int | None = None, by: str | None = None
) -> Annotation:
    """`turn` counts from 1. A crash can have a note, though it can have no label. Writing it again adds nothing."""
    if not text.strip():
        raise EvaldeskError("The note is empty. Say what is wrong, with a #word for its failure mode.")
    if len(text) > MAX_NOTE_CHARACTERS:
        raise EvaldeskError(f"The note is over the limit of {MAX_NOTE_CHARACTERS:,} characters.")
    found = sample_of(project, run, case_id, sample)
    if turn is not None and not 1 <= turn <= (turns := len(found.answer.transcript.turns)):
        raise EvaldeskError(f"{case_id} has {counted(turns, 'turn')}, so there is no turn {turn}.")
    made = subject_of(run, found).annotation(project.signature(by), kind="note", note=text.strip(), turn=turn)
    for earlier in own_notes(project, run.suite, found.output_hash, by):
        if (earlier.subject, earlier.turn, earlier.note) == (made.subject, made.turn, made.note):
            return earlier
    add_annotations(project.ledger, [made])
    remember_for(project, run.suite, text)
    return made


def rewrite_note(
    project: Project, earlier: Sequence[Annotation], run: str, sample: Sample, turn: int | None, text: str
) -> None:
    """Both or neither: the earlier notes are withdrawn, and any text takes their place."""
    with project.ledger.transaction(durable=True):
        withdraw_notes(project, earlier)
        if text:
            write_note(project, project.run(run), sample.case_id, text, sample.number, turn)


def mark_read(project: Project, run: Run, sample: Sample, by: str | None = None) -> None:
    author = project.signature(by)
    id = digest(["read", run.suite, author, sample.output_hash], 24)
    add_annotations(project.ledger, [subject_of(run, sample).annotation(author, kind="read", id=id)])


def own_notes(project: Project, suite: str, output_hash: str, by: str | None = None) -> list[Annotation]:
    wanted = "note", output_hash, project.signature(by), False
    notes = notes_that_hold(get_annotations(project.ledger, suite))
    return [each for each in notes if (each.kind, each.output_hash, each.author, each.by_model) == wanted]


def withdraw_notes(project: Project, notes: Sequence[Annotation], by: str | None = None) -> None:
    add_annotations(project.ledger, [in_place_of(each, "", project.signature(by)) for each in notes])


def in_place_of(note: Annotation, text: str, author: str) -> Annotation:
    """A person's note on the same subject, which retracts this one's words. Of a label, the verdict stands."""
    rubric = note.rubric if (note.kind, note.author) == ("note", author) else ""  # which sheet it came from
    return note.subject.annotation(author, kind="note", turn=note.turn, rubric=rubric, note=text, retracts=note.id)
