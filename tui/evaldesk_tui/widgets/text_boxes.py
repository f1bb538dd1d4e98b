"""Boxes to type in, which lose none of it."""

from collections.abc import Callable

from textual.events import Paste
from textual.widgets import Input, TextArea


class LineBox(Input):
    def on_paste(self, event: Paste) -> None:
        """This runs before Textual's own handler, which keeps only the first line."""
        event.text = " ".join(event.text.splitlines())


class TextBox(TextArea):
    def undo(self) -> None:
        self._from_the_top(super().undo)

    def redo(self) -> None:
        self._from_the_top(super().redo)

    def _from_the_top(self, change: Callable[[], None]) -> None:
        """Textual scrolls to the cursor before it puts it back, and fails if the cursor's line is gone."""
        text, selection = self.text, self.selection
        self.move_cursor((0, 0))
        change()
        if self.text == text:
            self.selection = selection
