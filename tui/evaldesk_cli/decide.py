from dataclasses import asdict
from typing import Literal

import click

from evaldesk.workflows.imports.run_files import find_run_with
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.decisions import decide
from evaldesk_cli.options import by_option, json_option, run_argument
from evaldesk_cli.output import coloured, print_json, say


@click.command("decide")
@run_argument
@click.argument("case_ids", metavar="CASE...", nargs=-1, required=True)
@click.argument("choice", type=click.Choice(["accept", "reject", "withdraw"]))
@click.option("--note", "--reason", metavar="TEXT", help="Why. Without it, the same decision again keeps its note.")
@by_option
@json_option
def command(
    reference: str,
    case_ids: tuple[str, ...],
    choice: Literal["accept", "reject", "withdraw"],
    note: str | None,
    by: str | None,
    as_json: bool,
) -> None:
    """Accept or reject regressed cases of a run, or withdraw your decision.

    A reject blocks the gate until its reviewer changes it. An accept lets the run be approved.

    \b
    Examples:
      evaldesk decide latest wrong-year accept --note "The new wording is fine"
      evaldesk decide latest fake-discount cancel-after-shipping reject
    """
    project = Project.find()
    run = find_run_with(project, reference, *case_ids)
    made = decide(project, run, case_ids, None if choice == "withdraw" else choice, note, by)
    if as_json:
        print_json([asdict(decision) for decision in made])
        return
    for decision in made:
        say(coloured(choice), f" {decision.case_id}, by {decision.reviewer}")
