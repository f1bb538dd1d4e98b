"""The Ledger screen."""

from evaldesk_tui.screens.ledger.screen import LedgerScreen

__all__ = ["LedgerScreen"]
