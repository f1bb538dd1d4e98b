"""What the keys for notes set off. Workflows are imported off the app's thread, when first needed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual.binding import Binding

from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.workflows.notes.modes import Mode, notebook
from evaldesk.workflows.notes.writing import mark_read, withdraw_notes, write_note
from evaldesk_tui.notes.note_dialog import UNSENT, NoteDialog

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

UNREAD = "next unread"
NOTE_KEY = Binding("semicolon", "write_note(False)", "note", tooltip="Write or edit your note on this output")
TURN_NOTE_KEY = Binding("colon", "write_note(True)", show=False, tooltip="Write a note on this turn")
MODES_KEY = Binding("number_sign", "modes", "modes", tooltip="List the failure modes; make a rubric or cases of one")


class NoteSubject(NamedTuple):
    suite: str
    run: str
    sample: Sample
    turn: int | None = None
    notes: Sequence[Annotation] = ()
    """Those that are known to be on the output."""

    def on_turn(self, turn: int | None) -> "NoteSubject":
        if turn is None:
            raise EvaldeskError("No turn is chosen. Press . to go to one, or ; to note the whole output.")
        return self._replace(turn=turn)


def ask_for_note(app: "Workstation", about: NoteSubject, then: Callable[[str], object], verb: str = "Note on") -> None:
    """The reviewer's last note on the same subject is edited, and withdrawn if it is emptied."""
    project, sample, key = app.project, about.sample, f"{about.sample.output_hash} {about.turn}"
    own = [n for n in about.notes if (n.turn, n.author, n.by_model) == (about.turn, project.reviewer, False)][-1:]
    earlier = own[0].note if own else ""

    def save(text: str) -> None:
        with project.ledger.transaction(durable=True):
            withdraw_notes(project, own)
            if text:
                write_note(project, project.run(about.run), sample.case_id, text, sample.number, about.turn)

    def failed(text: str, problem: str) -> None:
        app.memory[UNSENT][key] = text
        app.complain(f"Your note on {sample.case_id} was not saved. Open it again to find it. {problem}")

    def typed(text: str) -> None:
        if (text := text.strip()) != earlier:
            app.tasks.save(partial(save, text), failed=partial(failed, text))
        then(text)

    turn = f", turn {about.turn}" if about.turn else ""
    NoteDialog(f"{verb} {sample.case_id}{turn}", about.suite, earlier, key).ask(typed)


async def show_modes(app: "Workstation", suite: str | None) -> None:
    if suite is None:
        raise EvaldeskError("There is no suite to list the failure modes of.")

    def load() -> Callable[[], object]:
        from evaldesk_tui.notes.modes_dialog import ModesDialog

        book = notebook(app.project, suite)
        return lambda: ModesDialog(book).ask(chosen)

    def chosen(mode: Mode) -> None:
        runs = [note.run for note in mode.notes]
        stays = app.selection.run in runs or app.current_mode == "compare"
        app.sought = f"mode:{mode.name}"
        app.go("compare", suite=suite, run=app.selection.run if stays else runs[-1])

    app.tasks.load("modes", load, lambda show: show())
    await app.tasks.loaded("modes")


def offer_unread(app: "Workstation", run: Run, go_to: Callable[[str], object]) -> None:
    def find() -> str | None:
        from evaldesk.workflows.notes.unread import next_unread

        return next_unread(app.project, run)

    app.tasks.load(UNREAD, find, lambda id: go_to(id) if id else app.tell(f"All of {run.name} has been read."))


class ReadingRecorder:
    """An output counts as read once it is on screen at two looks in a row, and not when it is only scrolled past."""

    SECONDS = 2.0

    def __init__(self, app: "Workstation") -> None:
        self._app, self._last = app, ""
        self._recorded: set[tuple[str, str]] = set()

    def look(self, run: Run | None, sample: Sample | None) -> None:
        if run and sample and sample.output_hash == self._last:
            self.record(run, sample)
        self._last = sample.output_hash if sample else ""

    def record(self, run: Run, sample: Sample) -> None:
        if (key := (run.suite, sample.output_hash)) not in self._recorded:
            self._recorded.add(key)
            work = partial(mark_read, self._app.project, run, sample)
            self._app.tasks.save(work, failed=lambda _: self._recorded.discard(key))
