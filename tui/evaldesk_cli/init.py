import os
import shlex
from pathlib import Path

import click

from evaldesk.workflows.project import Project
from evaldesk.workflows.upkeep.ci import WORKFLOWS, installed_source, suite_folders_under, write_workflow
from evaldesk.workflows.upkeep.init import write_starter
from evaldesk_cli.options import json_option
from evaldesk_cli.output import print_json, say


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--ci", type=click.Choice(list(WORKFLOWS)), help="Write a workflow that gates the suites under DIR, or all."
)
@click.option("--oidc", is_flag=True, help="Have the workflow sign in to Anthropic by OIDC, with no stored key.")
@json_option
def command(folder: Path | None, ci: str | None, oidc: bool, as_json: bool) -> None:
    """Write a small suite that runs as it is, offline, in DIR or here. Nothing is ever overwritten.

    With --ci, write a workflow, and the small suite only if there is none yet.

    \b
    Examples:
      evaldesk init suites/support
      evaldesk init --ci github
    """
    if oidc and ci != "github":
        raise click.UsageError("--oidc goes with --ci github.")
    project, place = Project.find(), folder or Path()
    found = suite_folders_under(project, folder or project.root) if ci else []
    written = [] if found else write_starter(place, project.root)
    if ci:
        written.append(write_workflow(project, ci, folder, oidc))
    if as_json:
        print_json({"files": list(map(str, written))})
        return
    for path in written:
        say(("Wrote ", "green"), os.path.relpath(path))
    if not found:
        suite = shlex.quote(str(place))
        say(f'\nNext:\n  evaldesk run {suite} --repeats 10\n  evaldesk approve latest --reason "First baseline"')
        say(f"  evaldesk gate {suite}")
    if ci:
        say("\nThe top of the workflow lists the settings that the repository needs.")
        if not installed_source():
            say(("Required: ", "yellow"), "set its variable EVALDESK_SOURCE to the git URL to install evaldesk from.")
