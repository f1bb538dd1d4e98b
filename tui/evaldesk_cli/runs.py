import click

from evaldesk.records.runs import Run
from evaldesk.records.text import local_time, percent
from evaldesk.reports.documents import runs_document
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import recent_runs
from evaldesk_cli.options import json_option, limit_option, optional_suite_name
from evaldesk_cli.output import Cell, coloured, print_json, print_table, say


@click.command("runs")
@optional_suite_name
@limit_option
@json_option
def command(suite: str | None, limit: int | None, as_json: bool) -> None:
    """List runs, newest first. Pass rates count reviewers' labels.

    \b
    Examples:
      evaldesk runs
      evaldesk runs suites/booking --limit 5 --json
    """
    project = Project.find()
    runs = recent_runs(project, suite, limit)
    if as_json:
        from evaldesk.workflows.outlets import cleaned

        print_json(runs_document(cleaned(project, runs)))
    elif runs:
        print_table(("id", "name", "suite", "started", "status", "pass", "cases", "cost"), map(_row, runs))
    else:
        say(project.records_elsewhere() or "There are no runs yet. Start one: evaldesk run SUITE", err=True)


def _row(run: Run) -> list[Cell]:
    total = run.summary.total
    return [
        (run.id, "dim"),
        (run.name, "bold"),
        f"{run.suite} (production)" if run.kind == "production" else run.suite,
        local_time(run.started_at),
        coloured(run.shown_status),
        percent(run.pass_rate),
        f"{total.cases:,}" if total.rated == total.cases else f"{total.rated:,} of {total.cases:,}",
        run.progress.spent_by_role,
    ]
