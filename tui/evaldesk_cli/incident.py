from dataclasses import asdict

import click

from evaldesk.records.text import clip, local_time
from evaldesk.reports.documents import incident_document
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.incidents import (
    IncidentState,
    all_incidents,
    resolve_incidents,
)
from evaldesk_cli.options import by_option, json_option, optional_suite_name
from evaldesk_cli.output import Cell, print_json, print_table, say, shows_private


@click.group("incident")
def command() -> None:
    """List or resolve failures of safety rubrics. An open incident stops every approval in its suite.

    \b
    Examples:
      evaldesk incident list
      evaldesk incident resolve 3f9a1c --note "Fixed in the prompt"
    """


@command.command("list")
@optional_suite_name
@click.option("--open", "only_open", is_flag=True, help="Leave out those that are resolved or overturned.")
@json_option
def list_command(suite: str | None, only_open: bool, as_json: bool) -> None:
    """List incidents, open ones first.

    \b
    Examples:
      evaldesk incident list
      evaldesk incident list suites/booking --open --json
    """
    project = Project.find()
    states = [state for state in all_incidents(project, suite) if state.is_open or not only_open]
    from evaldesk.workflows.outlets import cleaned

    states = cleaned(project, states, shows_private() and not as_json)
    if as_json:
        print_json([incident_document(each.incident, each.status, each.resolution) for each in states])
    elif states:
        print_table(("id", "status", "suite", "run", "case", "rubric", "opened", "why"), map(_row, states))
    else:
        none = "There are no open incidents." if only_open else "There are no incidents."
        say(project.records_elsewhere() or none, err=True)


@command.command("resolve")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", "--reason", required=True, metavar="TEXT", help="What was done about it.")
@by_option
@json_option
def resolve_command(ids: tuple[str, ...], note: str, by: str | None, as_json: bool) -> None:
    """Resolve incidents with a note. If the judge was wrong, label the output as a pass instead.

    \b
    Examples:
      evaldesk incident resolve 3f9a1c --note "Fixed in the prompt"
    """
    made = resolve_incidents(Project.find(), ids, note, by)
    if as_json:
        print_json(list(map(asdict, made)))
        return
    for resolution in made:
        say(("Resolved", "green"), f" {resolution.incident}, by {resolution.reviewer}")


def _row(state: IncidentState) -> list[Cell]:
    incident, resolution = state.incident, state.resolution
    why = f"{resolution.reviewer}: {resolution.note}" if resolution else incident.reason
    where = incident.suite, incident.run, incident.case_id, incident.scorer.name
    status = state.status, "red" if state.is_open else "green"
    return [incident.id, status, *where, local_time(incident.at), clip(why)]
