import os
import sys

import click

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.crashes import explain_error
from evaldesk.workflows.project import Project
from evaldesk_cli.options import optional_suite_name


@click.command("open")
@optional_suite_name
def command(suite: str | None) -> None:
    """Open the workstation, on the given suite or on the one that ran last.

    \b
    Examples:
      evaldesk
      evaldesk suites/booking
    """
    if not has_terminal():
        raise EvaldeskError("The workstation needs a terminal. Every action also has a command: evaldesk --help")
    open_workstation(Project.find(), suite)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def open_workstation(project: Project, suite: str | None) -> None:
    os.environ.setdefault("TEXTUAL_FPS", "500")  # a paint waits for up to two frames, and only changes are painted
    from evaldesk_tui.app import Workstation

    app = Workstation(project, suite)
    sys.setswitchinterval(0.001)  # a paint beside a loading thread waits this long at every system call
    app.run()
    problems = [explain_error(app.crash, project)] if app.crash else []
    if app.tasks.unsaved:
        problems.append(f"Your last change was not saved. {app.tasks.unsaved[0]}")
    if problems or app.return_code:
        raise EvaldeskError("\n".join([*problems, "All that was saved is in the ledger."]))
