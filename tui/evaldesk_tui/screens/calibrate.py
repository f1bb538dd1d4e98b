from textual.app import ComposeResult

from evaldesk_tui.screens.base import Desk
from evaldesk_tui.widgets.pane import Pane


class CalibrateScreen(Desk):
    def compose_body(self) -> ComposeResult:
        yield Pane([("Calibrate", "")])

    def reload(self) -> None:
        pass
