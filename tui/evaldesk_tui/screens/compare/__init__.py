"""Compare: a candidate beside its baseline, case by case."""

from evaldesk_tui.screens.compare.screen import CompareScreen

__all__ = ["CompareScreen"]
