"""The marked runs, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evaldesk.comparison.standings import Standing
from evaldesk.records.runs import Run
from evaldesk.reports.standings import quality_plot, runs_table, scorers_table
from evaldesk_tui.dialogs.common import Reader
from evaldesk_tui.looks import Line
from evaldesk_tui.widgets.text_table import table_lines

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation


def show_standings(app: "Workstation", runs: Sequence[Run]) -> None:
    """Against the oldest."""
    asked_on, ordered = app.screen, sorted(runs, key=lambda run: run.started_at)

    def work() -> list[Standing]:
        from evaldesk.workflows.review.standings import standings_of

        return standings_of(app.project, ordered)

    def show(standings: list[Standing]) -> None:
        if app.screen is asked_on:
            app.push_screen(Reader(f"{len(standings)} runs side by side", lambda width: _lines(standings, width)))

    app.tasks.load("standings", work, show)


def _lines(standings: Sequence[Standing], width: int) -> list[Line]:
    plot: list[Line] = [[(line, "")] for line in quality_plot(standings, min(width, 70))]
    return [*table_lines(runs_table(standings), width), [], *plot, [], *table_lines(scorers_table(standings), width)]
