"""A rubric's versions, each as a diff against the draft, and the way back to one."""

from textual.app import ComposeResult
from textual.binding import Binding

from evaldesk.records.reviews import RubricEdit
from evaldesk.records.text import local_time
from evaldesk.workflows.rubrics.editing import text_diff
from evaldesk_tui.dialogs.common import Dialog
from evaldesk_tui.lines import fit, spread
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList

DIFF_STYLES = {"+": "good", "-": "bad", "@": "faint"}


class RubricHistory(Dialog[str]):
    """Gives the text of the chosen version."""

    DEFAULT_CSS = """
    RubricHistory RowList { height: auto; max-height: 40%; }
    RubricHistory Pane { height: 1fr; border-top: solid $foreground 25%; }
    """
    BINDINGS = [Binding("b", "go_back", "back to this version")]

    def __init__(self, edits: dict[int, RubricEdit], saved: str, draft: str) -> None:
        super().__init__("History", "-large")
        self._edits, self._saved, self._draft = list(edits.items())[::-1], saved, draft
        self._rows: RowList[tuple[int, RubricEdit]] = RowList(self._row)
        self._diff = Pane()

    def compose_body(self) -> ComposeResult:
        yield self._rows
        yield self._diff

    def on_mount(self) -> None:
        self._rows.show(self._edits, 0)

    def on_row_list_moved(self) -> None:
        if self._rows.current:
            number, edit = self._rows.current
            lines = text_diff(self._draft, edit.text, ("the draft", f"version {number}"))
            shown = [(f"{line}\n", DIFF_STYLES.get(line[0], "")) for line in lines]
            self._diff.show(shown or [("The same as the draft.", "dim")])

    def on_row_list_chosen(self) -> None:
        self.action_go_back()

    def action_go_back(self) -> None:
        if self._rows.current:
            self.dismiss(self._rows.current[1].text)

    def _row(self, numbered: tuple[int, RubricEdit], width: int) -> Line:
        number, edit = numbered
        left = [
            (f"{number:>3}  ", "bold"),
            (fit(edit.version or "invalid", 10), "accent"),
            (f"{local_time(edit.at)}  ", "dim"),
            (edit.note + (f", by {edit.reviewer}" if edit.reviewer else ""), ""),
        ]
        return spread(left, [(" the file " if edit.text == self._saved else "", "good")], width)
