"""The line above every screen: its tabs, the suite, and the work under way."""

from typing import TYPE_CHECKING, cast

from textual import events

from evaldesk_tui.lines import spread, width_of
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.drawing import Lines

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

TABS = ("runs", "compare", "calibrate", "ledger")
_NAME: Line = [(" evaldesk ", "heading")]


class TopBar(Lines):
    DEFAULT_CSS = "TopBar { dock: top; height: 1; background: $panel; }"
    _drawn: tuple[Line, Line] | None = None

    def redraw(self) -> None:
        app = cast("Workstation", self.app)
        status: Line = [(f"▶ {progress}  ", "accent")] if (progress := app.tasks.progress) else []
        status.append((f"{app.selection.suite or ''} ", "bold"))
        left = _NAME + self._tabs()
        if (left, status) != self._drawn:
            self._drawn = left, status
            self.show(lambda width: [spread(left, status if width_of(left + status) <= width else status[:1], width)])

    def on_click(self, event: events.Click) -> None:
        edge = width_of(_NAME)
        for name, tab in zip(TABS, self._tabs(), strict=True):
            if 0 <= event.x - edge < width_of([tab]):
                cast("Workstation", self.app).go(name)
            edge += width_of([tab])

    def _tabs(self) -> Line:
        keys = " " * len(TABS) if cast("Workstation", self.app).base_screen.takes_digits else range(1, len(TABS) + 1)
        return [
            (f" {key} {name.title()} ", "accent bold reverse" if name == self.app.current_mode else "dim")
            for key, name in zip(keys, TABS, strict=True)
        ]
