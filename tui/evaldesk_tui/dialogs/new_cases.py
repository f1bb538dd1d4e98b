"""Making a production trace a permanent case, after a person has read and edited its text."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from evaldesk.records.text import listed
from evaldesk.workflows.imports.cases import Draft, add_draft
from evaldesk_tui.dialogs.common import Confirm, Dialog
from evaldesk_tui.external_editor import edit_text
from evaldesk_tui.lines import drawable
from evaldesk_tui.widgets.text_boxes import TextBox

_ADVICE = (
    "This text goes into the suite, and so into git. Patterns find no names and miss some addresses: take out any "
    "that you see. The suite's own checks and rubrics apply; add `checks:` or a `rubric:` for what is particular."
)


class NewCasesDialog(Dialog[None]):
    DEFAULT_CSS = """
    NewCasesDialog TextArea { height: 1fr; margin: 1 0; }
    NewCasesDialog #advice { color: $foreground 70%; }
    NewCasesDialog #problem { color: $text-error; max-height: 5; }
    """
    BINDINGS = [
        Binding("ctrl+s", "add", "add the case", priority=True),
        Binding("ctrl+o", "edit", "open in your editor", priority=True),
    ]

    def __init__(self, draft: Draft) -> None:
        super().__init__(f"New case for {draft.path.name}", "-large")
        self._draft, self._saving = draft, False
        self._key = f"cases {draft.path.parent.name}/{draft.path.name} {draft.text}"
        self._text = TextBox(self.unsent(self._key, draft.text), compact=True, show_line_numbers=True)
        self._problem = Static(id="problem", markup=False)

    def compose_body(self) -> ComposeResult:
        yield Static(_ADVICE, id="advice", markup=False)
        yield self._text
        yield self._problem

    def on_text_area_changed(self) -> None:
        if self.is_current:
            self.keep_unsent(self._key, None if self._text.text == self._draft.text else self._text.text)

    def action_edit(self) -> None:
        self._text.text = edit_text(self.app, self._text.text, ".yaml")

    def action_add(self) -> None:
        if not self._saving:
            self._saving = True
            self._problem.update("")
            self.app.tasks.save(partial(add_draft, self._draft, self._text.text), self._added, self._refused)
            self.app.tasks.hold_keys()

    def action_close(self) -> None:
        if self._saving:
            return
        if self._text.text == self._draft.text:
            self._finish()
        else:
            Confirm("Not added", [("Throw away your edits?", "")]).ask(lambda _: self._finish())

    def _added(self, ids: list[str]) -> None:
        self.app.tell(f"Added {listed(ids)} to {self._draft.path.name}." if ids else "Nothing was added.")
        self._finish()

    def _finish(self) -> None:
        self.keep_unsent(self._key, None)
        self.dismiss(None)

    def _refused(self, problem: str) -> None:
        self._saving = False
        self._problem.update(drawable(problem))
