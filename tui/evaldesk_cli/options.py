"""Arguments and options that several commands share."""

import shlex
from pathlib import Path

import click

from evaldesk.ledger.runs import list_runs
from evaldesk.workflows.project import Project


def complete_run(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    ledger = Project.find().ledger
    names = [run.name for run in list_runs(ledger, limit=200)] if ledger.path.exists() else []
    # A shell is no place for a name that needs quoting; that run's id still works.
    return [name for name in dict.fromkeys(["latest", *names]) if name.startswith(start) and shlex.quote(name) == name]


suite_argument = click.argument("folder", metavar="SUITE", type=click.Path(path_type=Path))
run_argument = click.argument("reference", metavar="RUN", shell_complete=complete_run)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
by_option = click.option("--by", metavar="NAME", help="Who you are. Default: EVALDESK_REVIEWER, or your name in git.")
