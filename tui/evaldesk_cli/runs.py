from pathlib import Path

import click

from evaldesk.bundles.run_file import run_document
from evaldesk.records.runs import Run
from evaldesk.records.text import local_time, percent
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import recent_runs
from evaldesk_cli.options import json_option
from evaldesk_cli.output import Cell, coloured, print_json, print_table, say


@click.command("runs")
@click.argument("folder", metavar="[SUITE]", required=False, type=click.Path(path_type=Path))
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List only the newest so many.")
@json_option
def command(folder: Path | None, limit: int | None, as_json: bool) -> None:
    """List runs, newest first. Pass rates count reviewers' labels.

    \b
    Examples:
      evaldesk runs
      evaldesk runs suites/booking --limit 5 --json
    """
    suite = None
    if folder:
        from evaldesk.suite.loading import suite_name

        suite = suite_name(folder)
    runs = recent_runs(Project.find(), suite, limit)
    if as_json:
        print_json(list(map(run_document, runs)))
    elif runs:
        print_table(("id", "name", "suite", "started", "status", "pass", "cases", "cost"), map(_row, runs))
    else:
        say("There are no runs yet. Start one: evaldesk run SUITE", err=True)


def _row(run: Run) -> list[Cell]:
    total = run.summary.total
    return [
        (run.id, "dim"),
        (run.name, "bold"),
        run.suite + " (production)" * (run.kind == "production"),
        local_time(run.started_at),
        coloured(run.status),
        percent(run.pass_rate),
        f"{total.cases:,}" if total.rated == total.cases else f"{total.rated:,} of {total.cases:,}",
        run.progress.spent,
    ]
