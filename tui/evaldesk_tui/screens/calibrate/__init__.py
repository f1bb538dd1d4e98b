"""The Calibrate screen: label one output at a time, and watch the judge's measure take shape."""

from evaldesk_tui.screens.calibrate.screen import CalibrateScreen

__all__ = ["CalibrateScreen"]
