"""The Runs screen."""

from evaldesk_tui.screens.runs.screen import RunsScreen

__all__ = ["RunsScreen"]
