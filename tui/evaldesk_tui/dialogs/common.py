"""Small dialogs: read, confirm, type a line, pick a row. Escape closes each with None."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.watching.memory import UNSENT
from evaldesk_tui.clipboard import copy
from evaldesk_tui.lines import one_line
from evaldesk_tui.styles import Line, Span
from evaldesk_tui.widgets.drawing import Layout, Lines
from evaldesk_tui.widgets.key_bar import KeyBar
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList
from evaldesk_tui.widgets.text_boxes import LineBox, TextBox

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
    Dialog.-fitted > Vertical { min-height: 3; }
    Dialog Input { margin-top: 1; }
    """
    BINDINGS = [Binding("escape", "close", "close"), Binding("ctrl+c", "interrupt", show=False, priority=True)]

    def __init__(self, heading: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._heading = heading

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The dialog's own keys come first in the footer, and the way out last."""
        return dict(sorted(super().active_bindings.items(), key=lambda each: each[0] == "escape"))

    def compose(self) -> ComposeResult:
        self.app.dismiss_news()
        with Vertical() as box:
            box.border_title = Content(one_line(self._heading))
            yield from self.compose_body()
        yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def action_close(self) -> None:
        self.dismiss(None)

    async def action_interrupt(self) -> None:
        """As Escape, unless text is selected in an editor."""
        if isinstance(self.focused, TextBox) and self.focused.selected_text:
            copy(self.app, self.focused.selected_text, "the selection")
        else:
            escape = self.active_bindings["escape"]
            await self.app.run_action(escape.binding.action, escape.node)

    def unsent(self, key: str, default: str) -> str:
        """What was typed under this key and not saved, even before the app last closed."""
        return str(self.app.memory.setdefault(UNSENT, {}).get(key, default))

    def keep_unsent(self, key: str, text: str | None) -> None:
        """None forgets it."""
        unsent = self.app.memory.setdefault(UNSENT, {})
        if text is None:
            unsent.pop(key, None)
        else:
            unsent[key] = text

    def ask(self, then: Callable[[T], object]) -> None:
        """Open it. `then` gets the answer, unless it is closed without one."""
        app = self.app

        def answered(answer: T | None) -> None:
            try:
                if answer is not None:
                    then(answer)
            except (EvaldeskError, OSError, RuntimeError) as error:  # RuntimeError: a path under an unknown ~user
                app.complain(str(error))

        app.push_screen(self, answered)


class TextDialog(Dialog[T]):
    """A text that takes the height it needs, and scrolls once that is most of the screen."""

    BINDINGS = [Binding("down", "scroll_down", "scroll", key_display="↑↓", priority=True)]

    def __init__(self, heading: str, content: Sequence[Span] | Layout) -> None:
        super().__init__(heading, "-large -fitted")
        self._text = Pane(content)

    def compose_body(self) -> ComposeResult:
        yield self._text

    def on_pane_laid_out(self) -> None:
        self.query_one(Vertical).styles.height = len(self._text.lines) + 2
        self.call_after_refresh(self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll_down" or self._text.max_scroll_y > 0

    def action_scroll_down(self) -> None:
        self._text.action_scroll_down()


class Reader(TextDialog[None]):
    BINDINGS = [Binding("q,question_mark", "close", show=False)]


class Confirm(Dialog[bool]):
    """Enter never confirms."""

    BINDINGS = [Binding("y", "confirm", "yes"), Binding("n", "close", show=False)]

    def __init__(self, heading: str, question: Sequence[Span] | Layout) -> None:
        super().__init__(heading)
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Lines(self._question)
        yield Lines([("\ny", "accent bold"), (" yes   ", ""), ("n", "accent bold"), (" no", "")])

    def action_confirm(self) -> None:
        self.dismiss(True)


class Prompt(Dialog[str]):
    BINDINGS = [Binding("enter", "submit", "done", priority=True)]

    def __init__(self, heading: str, hint: str, value: str = "", unsent_key: str = "") -> None:
        """With an `unsent_key`, what is typed and not entered comes back under it."""
        super().__init__(heading)
        self._hint, self._value, self._key = hint, one_line(value), unsent_key
        # A key replaces what is selected, which suits a suggestion and not a person's words.
        self._box = LineBox(self.unsent(unsent_key, self._value), compact=True, select_on_focus=not unsent_key)

    def compose_body(self) -> ComposeResult:
        yield Lines([(self._hint, "dim")])
        yield self._box

    def on_input_changed(self) -> None:
        if self._key and self.is_current:
            self.keep_unsent(self._key, None if self._box.value in ("", self._value) else self._box.value)

    def action_close(self) -> None:
        self.on_input_changed()
        self.dismiss(None)

    def action_submit(self) -> None:
        self.keep_unsent(self._key, None)
        self.dismiss(self._box.value)


class Pick(Dialog[T]):
    BINDINGS = [Binding("enter", "choose", "choose", priority=True)]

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
        self.action_choose()

    def action_choose(self) -> None:
        self.dismiss(self._rows.current)


def named(name_of: Callable[[T], str]) -> Callable[[T, int], Line]:
    """Rows for `Pick` that are only a name."""
    return lambda item, _: [(f" {name_of(item)}", "")]


def pick_if_several(
    heading: str, items: Sequence[T], row: Callable[[T, int], Line], then: Callable[[T], object], cursor: int = 0
) -> None:
    if len(items) == 1:
        then(items[0])
    else:
        Pick(heading, items, row, cursor).ask(then)
