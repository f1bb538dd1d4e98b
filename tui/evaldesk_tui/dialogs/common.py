"""Small dialogs: read, confirm, type a line, pick a row. Escape closes each with None."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from evaldesk_tui.lines import one_line
from evaldesk_tui.looks import Line, Span
from evaldesk_tui.widgets.drawing import Layout, Lines
from evaldesk_tui.widgets.key_bar import KeyBar
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Give it the class `-large` to fill most of the screen."""

    app: "Workstation"
    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 70%; }
    Dialog > Vertical {
        width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: $background; border: round $primary; border-title-style: bold;
    }
    Dialog.-large > Vertical { width: 94%; min-width: 76; max-width: 200; height: 90%; min-height: 22; }
    Dialog Input { margin-top: 1; }
    """
    BINDINGS = [Binding("escape", "close", "close")]

    def __init__(self, heading: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._heading = heading

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = Content(one_line(self._heading))
            yield from self.compose_body()
        yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def action_close(self) -> None:
        self.dismiss(None)


class Reader(Dialog[None]):
    BINDINGS = [Binding("q,question_mark", "close", show=False)]

    def __init__(self, heading: str, content: Sequence[Span] | Layout) -> None:
        super().__init__(heading, "-large")
        self._content = content

    def compose_body(self) -> ComposeResult:
        yield Pane(self._content)


class Confirm(Dialog[bool]):
    """Enter never confirms."""

    BINDINGS = [Binding("y", "confirm", "yes"), Binding("n", "close", "no")]

    def __init__(self, heading: str, question: Sequence[Span] | Layout) -> None:
        super().__init__(heading)
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Lines(self._question)

    def action_confirm(self) -> None:
        self.dismiss(True)


class Prompt(Dialog[str]):
    def __init__(self, heading: str, hint: str, value: str = "") -> None:
        super().__init__(heading)
        self._hint, self._value = hint, value

    def compose_body(self) -> ComposeResult:
        yield Lines([(self._hint, "dim")])
        yield Input(one_line(self._value), compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)


class Pick(Dialog[T]):
    def __init__(self, heading: str, items: Sequence[T], row: Callable[[T, int], Line], cursor: int = 0) -> None:
        super().__init__(heading)
        self._rows = RowList(row)
        self._rows.items, self._rows.cursor = items, cursor  # ready for keys that are typed ahead

    def compose_body(self) -> ComposeResult:
        self._rows.styles.height = min(16, max(1, len(self._rows.items)))
        yield self._rows

    def on_mount(self) -> None:
        self._rows.show(self._rows.items, when_empty="Nothing to choose from.")
        self.set_focus(self._rows)

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        event.stop()
        self.dismiss(self._rows.current)
