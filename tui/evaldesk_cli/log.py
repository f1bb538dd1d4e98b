import click

from evaldesk.records.text import local_time
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.entries import Entry, search
from evaldesk.workflows.review.shared_log import log_document, shareable_entries
from evaldesk.workflows.review.timeline import timeline
from evaldesk_cli.options import json_option, limit_option, optional_suite_name
from evaldesk_cli.output import Cell, print_json, print_table, say, shows_private

_COLOURS = {"approval": "green", "incident": "red", "resolution": "green", "rubric": "magenta", "decision": "blue"}


@click.command("log")
@optional_suite_name
@click.option("--only", metavar="FILTER", default="", help="Words, and kind: by: suite: run: case: rubric: state:")
@limit_option
@json_option
def command(suite: str | None, only: str, limit: int | None, as_json: bool) -> None:
    """List approvals, decisions, labels, preferences, notes, rubric versions, incidents and resolutions, newest first.

    Decisions made at once are one entry, as are a reviewer's labels on one run, rubric and day. --json lists
    every case of each entry.

    \b
    Examples:
      evaldesk log
      evaldesk log suites/booking --only "kind:approval,decision refund"
      evaldesk log --only "kind:incident state:open" --json
    """
    project = Project.find()
    entries = search(timeline(project, suite), only)[:limit]
    if as_json:
        print_json(log_document(project, entries))
    elif entries:
        shown = entries if shows_private() else shareable_entries(project, entries)
        print_table(("when", "kind", "suite", "by", "what", "why"), map(_row, shown))
    elif only:
        say(f'No entry matches "{only}".', err=True)
    else:
        nothing = "Nothing is recorded yet. Approve a run: evaldesk approve latest --reason TEXT"
        say(project.records_elsewhere() or nothing, err=True)


def _row(entry: Entry) -> list[Cell]:
    kind = entry.kind, _COLOURS.get(entry.kind, "")
    return [(local_time(entry.at), "dim"), kind, entry.suite, (entry.by, "bold"), entry.what, entry.note]
