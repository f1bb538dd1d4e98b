"""What the four screens share."""

from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding
from textual.screen import Screen

from evaldesk_tui.widgets.key_bar import LAST_KEYS, KeyBar
from evaldesk_tui.widgets.top_bar import TABS, TopBar

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation


class BaseScreen(Screen[None]):
    """Bindings with a description appear in the help and the palette, under their tooltip if they have one."""

    app: "Workstation"
    DEFAULT_CSS = """
    .box { border: round $foreground 25%; border-title-color: $foreground 70%; border-subtitle-color: $foreground 60%; }
    .box:focus, .box:focus-within { border: round $primary; border-title-color: $primary; }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    BINDINGS = [
        *(Binding(str(n), f"app.go('{name}')", f"Go to {name.title()}", show=False) for n, name in enumerate(TABS, 1)),
        Binding("question_mark", "app.help", "help", tooltip="List the keys"),
        Binding("q", "app.quit", "quit", tooltip="Quit; runs carry on"),
        Binding("ctrl+c", "app.quit", show=False, tooltip="Quit; runs carry on"),
    ]
    LEGEND = ""
    """What the help says of this screen, besides its keys."""
    KEY_GROUPS: ClassVar[dict[str, str]] = {}
    """The help's headings, each with the names of its actions."""
    takes_digits = False
    """Until Escape, digits do not change screens, and nothing may say that they do."""

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """In the footer's order: the screen's own keys, then help and quit."""
        found = super().active_bindings
        own = [each.key for each in Binding.make_bindings(self.BINDINGS) if each.key in found]
        return {key: found[key] for key in sorted([*own, *found], key=LAST_KEYS.__contains__)}

    def compose(self) -> ComposeResult:
        yield TopBar()
        yield from self.compose_body()
        yield KeyBar()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def reload(self) -> None:
        """Load what `app.selection` names. Called when the screen is shown, and when the selection changes."""
        raise NotImplementedError

    def ledger_changed(self) -> None:
        """Called a few times a second for as long as anyone is writing to the ledger."""
        self.reload()

    def on_screen_resume(self) -> None:
        self.refresh_bindings()
        self.query_one(TopBar).redraw()
        self.reload()
