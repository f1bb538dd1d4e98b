"""A filter's text, on a line that shows only while it is in use."""

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input


class SearchBox(Input):
    DEFAULT_CSS = "SearchBox, SearchBox:focus { background: $panel; } SearchBox.-textual-compact { padding: 0 1; }"
    BINDINGS = [
        Binding("enter", "leave", "keep", priority=True),
        Binding("down", "leave"),
        Binding("escape", "drop", "clear"),
    ]

    def __init__(self, hint: str, searched: Widget) -> None:
        super().__init__(placeholder=hint, compact=True, select_on_focus=False)
        self._searched = searched
        self.display = False

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self)
        self.cursor_position = len(self.value)

    def fill(self, text: str) -> None:
        self.value, self.display = text, bool(text)

    def action_leave(self) -> None:
        self.screen.set_focus(self._searched)
        self.display = bool(self.value)

    def action_drop(self) -> None:
        self.value = ""
        self.action_leave()
