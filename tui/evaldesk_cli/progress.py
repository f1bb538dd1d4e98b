"""A progress bar on standard error, drawn only in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evaldesk.records.runs import Run
from evaldesk.records.text import counted, visible


@contextmanager
def progress_bar() -> Iterator[Callable[[Run], None] | None]:
    """Yields what workflows take as `on_progress`."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", style="bold", markup=False),
        rich.BarColumn(bar_width=24),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TextColumn("{task.fields[tally]}", markup=False),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None, tally="")

        def show(run: Run) -> None:
            done, planned = run.progress.done, run.progress.planned
            bar.update(task, description=visible(run.suite), completed=done, total=planned, tally=_tally(run))

        yield show


def _tally(run: Run) -> str:
    progress = run.progress
    parts = [
        progress.failed and f"{progress.failed:,} failed",
        progress.errored and counted(progress.errored, "error"),
        progress.spent,
    ]
    return "  ".join(part for part in parts if part)
