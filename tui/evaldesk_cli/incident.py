"""`evaldesk incident`."""

from dataclasses import asdict
from pathlib import Path

import click

from evaldesk.bundles.run_file import record_document
from evaldesk.records.text import clip, local_time
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.incidents import IncidentState, all_incidents, find_incident, resolve_incident
from evaldesk_cli.options import by_option, json_option
from evaldesk_cli.output import Cell, print_json, print_table, say


@click.group("incident")
def command() -> None:
    """List or resolve failures of safety rubrics. An open incident stops every approval in its suite.

    \b
    Examples:
      evaldesk incident list
      evaldesk incident resolve 3f9a1c --note "Fixed in the prompt"
    """


@command.command("list")
@click.argument("folder", metavar="[SUITE]", required=False, type=click.Path(path_type=Path))
@click.option("--open", "only_open", is_flag=True, help="Leave out those that are resolved or overturned.")
@json_option
def list_command(folder: Path | None, only_open: bool, as_json: bool) -> None:
    """List incidents, open ones first.

    \b
    Examples:
      evaldesk incident list
      evaldesk incident list suites/booking --open --json
    """
    project = Project.find()
    suite = project.load_suite(folder).name if folder else None
    states = [state for state in all_incidents(project, suite) if state.is_open or not only_open]
    if as_json:
        print_json(
            [
                record_document(s.incident)
                | {"status": s.status, "open": s.is_open, "resolution": s.resolution and asdict(s.resolution)}
                for s in states
            ]
        )
    elif states:
        print_table(("id", "status", "suite", "run", "case", "rubric", "opened", "why"), map(_row, states))
    else:
        say(f"There are no {'open ' * only_open}incidents.", err=True)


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
    project = Project.find()
    with project.ledger.transaction(durable=True):
        made = [resolve_incident(project, find_incident(project, id), note, by) for id in ids]
    if as_json:
        print_json(list(map(asdict, made)))
        return
    for resolution in made:
        say(("Resolved", "green"), f" {resolution.incident}, by {resolution.reviewer}")


def _row(state: IncidentState) -> list[Cell]:
    incident, resolution = state.incident, state.resolution
    why = f"{resolution.reviewer}: {resolution.note}" if resolution else incident.reason
    where = incident.suite, incident.run, incident.case_id, incident.scorer.name
    return [
        incident.id,
        (state.status, "red" if state.is_open else "green"),
        *where,
        local_time(incident.at),
        clip(why),
    ]
