from textual.app import ComposeResult

from evaldesk_tui.screens.base import Desk
from evaldesk_tui.widgets.pane import Pane


class CompareScreen(Desk):
    def compose_body(self) -> ComposeResult:
        yield Pane([("Compare", "")])

    def reload(self) -> None:
        pass
