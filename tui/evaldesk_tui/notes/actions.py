"""What the keys for notes set off. Workflows are imported off the app's thread, when first needed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.text import clip
from evaldesk.records.values import as_text
from evaldesk.workflows.notes.modes import Mode, notebook
from evaldesk.workflows.notes.subjects import NotePlace, NoteSubject, places_in, subject_at
from evaldesk.workflows.notes.writing import mark_read, rewrite_note
from evaldesk.workflows.watching.memory import UNSENT
from evaldesk_tui.background import DIALOG
from evaldesk_tui.dialogs.common import named, pick_if_several
from evaldesk_tui.notes.note_dialog import NoteDialog

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

UNREAD = "next unread"
NOTE_KEY = Binding("semicolon", "write_note(False)", "note", tooltip="Write or edit your note on this output")
TURN_NOTE_KEY = Binding("colon", "write_note(True)", show=False, tooltip="Write a note on this turn")
MODES_KEY = Binding("number_sign", "modes", "modes", tooltip="List the failure modes; make a rubric or cases of one")


def note_at(app: "Workstation", places: Sequence[NotePlace], turn: int | None = None, shown: bool = True) -> None:
    """Where there are several outputs, this asks which. The dialog quotes one that is not `shown`."""

    def found(about: NoteSubject) -> None:
        told = partial(app.tell, f"Noted on {about.sample.case_id}.")
        ask_for_note(app, about._replace(turn=turn), lambda text: text and told(), quoting=not shown)

    def chosen(place: NotePlace) -> None:
        app.tasks.load(DIALOG, partial(subject_at, app.project, place), found)

    pick_if_several("Write a note on", places, named(lambda place: place.title), chosen)


def note_in(app: "Workstation", runs: Sequence[Run]) -> None:
    """On a case of one of the runs."""

    def chosen(run: Run) -> None:
        app.tasks.load(DIALOG, partial(places_in, app.project, run), partial(note_at, app, shown=False))

    pick_if_several("Write a note in", runs, named(lambda run: run.name), chosen)


def ask_for_note(
    app: "Workstation",
    about: NoteSubject,
    then: Callable[[str], object],
    verb: str = "Note on",
    quoting: bool = False,
    withdraws: bool = True,
) -> None:
    """The reviewer's last note on the same subject is edited, and if this `withdraws`, emptying it does."""
    project, sample, key = app.project, about.sample, f"{about.sample.output_hash} {about.turn}"
    own = about.notes_by(project.reviewer)[-1:]
    earlier = own[0].note if own else ""

    def failed(text: str, problem: str) -> None:
        app.memory[UNSENT][key] = text
        app.complain(f"Your note on {sample.case_id} was not saved. Open it again to find it. {problem}")

    def typed(text: str) -> None:
        if (text := text.strip()) != earlier and (text or withdraws):
            save = partial(rewrite_note, project, own, about.run, sample, about.turn, text)
            app.tasks.save(save, failed=partial(failed, text))
        then(text)

    turn = f", turn {about.turn}" if about.turn else ""
    quoted = clip(as_text(sample.answer.output), 200) if quoting else ""
    NoteDialog(f"{verb} {sample.case_id}{turn}", about.suite, earlier, key, quoted).ask(typed)


def show_modes(app: "Workstation", suite: str | None) -> None:
    if suite is None:
        raise EvaldeskError("There is no suite to list the failure modes of.")

    def load() -> Callable[[], object]:
        from evaldesk_tui.notes.modes_dialog import ModesDialog

        book = notebook(app.project, suite)
        return lambda: ModesDialog(book).ask(chosen)

    def chosen(mode: Mode) -> None:
        runs = [note.run for note in mode.notes]
        stays = app.selection.run in runs or app.current_mode == "compare"
        app.pending_search = f"mode:{mode.name}"
        app.go("compare", suite=suite, run=app.selection.run if stays else runs[-1])

    app.tasks.load(DIALOG, load, lambda show: show())


def go_to_unread(app: "Workstation", run: Run, go_to: Callable[[str], object]) -> None:
    def find() -> str | None:
        from evaldesk.workflows.notes.unread import next_unread

        return next_unread(app.project, run)

    app.tasks.load(UNREAD, find, lambda id: go_to(id) if id else app.tell(f"All of {run.name} has been read."))


class ReadMarker:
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
