from contextlib import ExitStack
from pathlib import Path

import click

from evaldesk.files.git import is_private
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.records.values import as_text
from evaldesk.workflows.imports.cases import add_draft
from evaldesk.workflows.notes import curating
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.rerun import case_location
from evaldesk_cli.asking import have_read, unread_option
from evaldesk_cli.options import PATH, case_argument, folder_or_name, run_argument, sample_option, together
from evaldesk_cli.output import has_terminal, say, shows_private
from evaldesk_cli.progress import progress_bar

case_of_suite = together(click.argument("folder", metavar="SUITE", type=PATH, callback=folder_or_name), case_argument)


@click.group("case")
def command() -> None:
    """Add, edit, tag, remove or quarantine a case, in the file that holds it.

    \b
    Examples:
      evaldesk case tag suites/support torn-tent billing
      evaldesk case expect latest torn-tent
      evaldesk case quarantine suites/support torn-tent --reason "The stock service times out" --until 7
    """


@command.command()
@case_of_suite
@click.argument("text", metavar="INPUT")
@click.option("--expected", metavar="TEXT", help="The right answer.")
@click.option("--group", metavar="NAME", help="Its group.")
@click.option("--check", "checks", multiple=True, metavar="YAML", help="A check, as in 'contains: refund'.")
def add(
    folder: Path, case_id: str, text: str, expected: str | None, group: str | None, checks: tuple[str, ...]
) -> None:
    """Add a case to the suite's last case file."""
    more = {"expected": expected, "group": group, "checks": [parse_yaml(check, "--check") for check in checks]}
    with progress_bar("editing the suite"):
        draft = curating.new_case(
            Project.find(), folder, {"id": case_id, "input": text} | {key: each for key, each in more.items() if each}
        )
        add_draft(draft)
    say(f"Added {case_id} to {draft.path}.")
    if is_private(draft.path):
        say(("Git ignores that file, so teammates and CI will not get the case from git.", "yellow"))


@command.command()
@case_of_suite
def edit(folder: Path, case_id: str) -> None:
    """Print where the case is written, and in a terminal open that file in your editor."""
    say(str(at := case_location(folder, case_id)))
    if has_terminal():
        click.edit(filename=str(at.path))
        Project.find().load_suite(folder)


@command.command()
@case_of_suite
@click.argument("tags", metavar="TAG...", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take these tags off.")
def tag(folder: Path, case_id: str, tags: tuple[str, ...], remove: bool) -> None:
    """Add tags to a case."""
    with progress_bar("editing the suite"):
        present = curating.tags_of(folder, case_id)
        curating.set_tags(
            Project.find(),
            folder,
            case_id,
            [each for each in present if each not in tags] if remove else present + tags,
        )
        now = curating.tags_of(folder, case_id)
    if shows_private() or not is_private(case_location(folder, case_id).path):
        say(f"The tags of {case_id}: {', '.join(now) or 'none'}.")
    else:
        say(f"Saved the tags of {case_id}. Git ignores its file, so only a terminal shows them.")


@command.command()
@run_argument
@case_argument
@sample_option
@unread_option
def expect(reference: str, case_id: str, sample: int, yes: bool) -> None:
    """Use a run's output as the case's `expected`, and print the one that it replaces."""
    project = Project.find()
    run = project.run(reference)

    def ask(text: str, reason: str) -> None:
        shown.close()  # or the bar would draw over the question
        have_read(yes, text, reason)

    with ExitStack() as shown:
        shown.enter_context(progress_bar("editing the suite"))
        earlier = curating.expect_output(project, run, case_id, sample - 1, ask)
    if earlier is not None:
        say(f"It expected: {as_text(earlier)}")
    say(f"{case_id} now expects that output. To score it again: evaldesk rescore {run.id}")


@command.command()
@case_of_suite
def remove(folder: Path, case_id: str) -> None:
    """Remove a case, and print it."""
    with progress_bar("editing the suite"):
        removed = curating.remove_case(Project.find(), folder, case_id)
    say(removed.rstrip("\n"))
    say(f"Removed {case_id}.", err=True)


@command.command()
@case_of_suite
@click.option("--reason", required=True, metavar="TEXT", help="Why it is flaky, and what is being done.")
@click.option("--until", default="", metavar="DATE|DAYS", help=f"Its last day. Default: in {curating.USUAL_DAYS} days.")
def quarantine(folder: Path, case_id: str, reason: str, until: str) -> None:
    """Excuse a flaky case's regressions for a while, once approved. Invariants and safety rubrics still block."""
    with progress_bar("editing the suite"):
        entry = curating.quarantine_case(Project.find(), folder, case_id, reason, until)
    say(f"Once a run is approved with this change, {case_id} is in quarantine until {entry.until}.")


@command.command()
@case_of_suite
def release(folder: Path, case_id: str) -> None:
    """End a case's quarantine."""
    with progress_bar("editing the suite"):
        curating.release_case(folder, case_id)
    say(f"{case_id} counts as usual again. The gate's settings have changed, so approve a run.")
