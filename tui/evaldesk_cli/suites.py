import os
from pathlib import Path

import click

from evaldesk.workflows.project import Project
from evaldesk.workflows.upkeep.ci import gated_suites
from evaldesk_cli.options import json_option
from evaldesk_cli.output import print_json, say


@click.command("suites")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--offline", is_flag=True, help="Only those that have checks and a python, command or recorded target.")
@json_option
def command(folder: Path, offline: bool, as_json: bool) -> None:
    """List the folder of each suite under DIR, or here, that CI should gate.

    It exits 2 if there is none, or if a suite cannot be read.

    \b
    Examples:
      evaldesk suites
      evaldesk suites evals --offline
    """
    paths = [Path(os.path.relpath(suite.folder)).as_posix() for suite in gated_suites(Project.find(), folder, offline)]
    if as_json:
        print_json({"suites": paths})
        return
    for path in paths:
        say(f"./{path}" if path.startswith("-") else path)
