import os
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import clip, counted, local_time
from evaldesk.workflows.entering_git import reason_to_read
from evaldesk.workflows.imports.run_files import find_run_with
from evaldesk.workflows.outlets import outlet_for_all_runs
from evaldesk.workflows.project import Project
from evaldesk.workflows.rubrics.confirming import confirmation_question
from evaldesk.workflows.rubrics.editing import RubricFile, built_in_rubrics, text_diff
from evaldesk.workflows.rubrics.pinning import with_output_pinned
from evaldesk.workflows.rubrics.restoring import restored_text
from evaldesk_cli.asking import have_read, unread_option
from evaldesk_cli.options import (
    by_option,
    case_argument,
    json_option,
    rubric_argument,
    run_argument,
    sample_option,
    suite_argument,
    with_text_option,
)
from evaldesk_cli.output import Cell, print_json, print_table, say, shows_private
from evaldesk_cli.rubric_trials import print_diff, replay_command, suggest_command


@click.group("rubric")
def command() -> None:
    """Add, edit, replay or restore a rubric, or have an edit suggested.

    Its file in git is the source; the ledger keeps every version.

    \b
    Examples:
      evaldesk rubric add suites/support tone
      evaldesk rubric edit suites/support helpful
      evaldesk rubric replay suites/support helpful
    """


@command.command("list")
@json_option
def list_built_in(as_json: bool) -> None:
    """List the built-in rubrics.

    \b
    Examples:
      evaldesk rubric list
    """
    rubrics = built_in_rubrics()
    if as_json:
        print_json([{"name": name, **rubric.written()} for name, rubric in rubrics.items()])
        return
    rows: list[list[Cell]] = [
        [(name, "bold"), "safety" if r.safety else "", clip(r.question)] for name, r in rubrics.items()
    ]
    print_table(("name", "", "question"), rows)


@command.command()
@suite_argument
@click.argument("built_in", metavar="BUILT-IN")
@click.option("--as", "name", metavar="NAME", help="Give the copy another name.")
def add(folder: Path, built_in: str, name: str | None) -> None:
    """Copy a built-in rubric into the suite's rubrics/, to use as it is or to edit.

    \b
    Examples:
      evaldesk rubric add suites/support groundedness
      evaldesk rubric add suites/support tone --as house-style
    """
    file = RubricFile.at(Project.find(), folder, name or built_in)
    file.copy_built_in(built_in)
    say(f'Wrote {file.path}. To use it, list {file.name} under "rubrics" in suite.yaml or in a case.')


@command.command()
@suite_argument
@rubric_argument
@by_option
def edit(folder: Path, name: str, by: str | None) -> None:
    """Edit a rubric in $EDITOR. A valid text is saved; any other is kept as a draft for next time.

    \b
    Examples:
      evaldesk rubric edit suites/support helpful
    """
    file = RubricFile.at(Project.find(), folder, name)
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise EvaldeskError(f"There is no terminal to open an editor in. Edit {file.path} itself.")
    draft = file.begin_draft()
    if file.changed_under_draft():
        file.record(draft, "draft, set aside", draft=True)
        file.keep_draft(file.text())
        say("The file changed after your draft began. The draft is now in the rubric's history.", err=True)
    path = file.open_draft(file.draft())
    os.utime(path, (0, 0))  # so that any save shows, however coarse the file system's clock
    try:
        click.edit(filename=str(path))
        saved = path.exists() and path.stat().st_mtime > 0
    finally:
        file.keep_draft(text := file.draft())
    if not saved or (file.path.exists() and text == file.text()):
        say("The file is unchanged.", " Your earlier draft is kept." if path.exists() else "")
        return
    if file.changed_under_draft():
        raise EvaldeskError(
            f"{file.path} changed while you were editing, so it was not saved. Run this command again: it puts your "
            "draft in the history and starts from the file."
        )
    try:
        file.refuse_private_text(text)
        file.save(text, "edited", by)
    except EvaldeskError as error:
        raise EvaldeskError(f"{error} Your draft is kept: run this command again to mend it.") from None
    _after_saving(file, by)


@command.command()
@suite_argument
@rubric_argument
@json_option
@with_text_option
def history(folder: Path, name: str, with_text: bool, as_json: bool) -> None:
    """List a rubric's versions. Each keeps its number.

    \b
    Examples:
      evaldesk rubric history suites/support helpful
    """
    file = RubricFile.at(Project.find(), folder, name)
    edits = file.numbered_history().items()
    outlet = outlet_for_all_runs(file.project, file.suite, shows_private(with_text))
    if as_json:
        print_json([{"number": number, **asdict(outlet.clean(each))} for number, each in edits])
        return
    present = file.text() if file.path.exists() or not edits else None
    rows: list[list[Cell]] = []
    for number, each in edits:
        mark = "the file" if each.text == present else ""
        rows.append(
            [str(number), each.version, local_time(each.at), each.reviewer, outlet.clean(each).note, (mark, "green")]
        )
    print_table(("number", "version", "when", "by", "how", ""), rows)


@command.command()
@suite_argument
@rubric_argument
@click.argument("old", metavar="[VERSION]", required=False)
@click.argument("new", metavar="[VERSION]", required=False)
@with_text_option
def diff(folder: Path, name: str, old: str | None, new: str | None, with_text: bool) -> None:
    """Compare two versions. The second is the file by default, and the first the latest that differs from it.

    \b
    Examples:
      evaldesk rubric diff suites/support helpful
      evaldesk rubric diff suites/support helpful 1 3
    """
    file = RubricFile.at(Project.find(), folder, name)
    after = file.earlier(new).text if new else file.text()
    differing = (each.text for each in reversed(file.history()) if each.text != after)
    before = file.earlier(old).text if old else next(differing, after)
    _print_change(file, before, after, (old or "earlier", new or str(file.path)), with_text)


def _print_change(file: RubricFile, before: str, after: str, titles: tuple[str, str], with_text: bool = False) -> None:
    outlet = outlet_for_all_runs(file.project, file.suite, shows_private(with_text))
    private = outlet.withholding.private
    drafts = {each.text for each in file.history() if ScorerId("rubric", file.name, each.version) in private.drafts}
    clean = outlet.free_text if file.name in private.scorers or drafts & {before, after} else outlet.clean
    print_diff(clean("\n".join(text_diff(before, after, titles))).splitlines() or ["There is no difference."])


@command.command()
@suite_argument
@rubric_argument
@click.argument("version")
@by_option
def restore(folder: Path, name: str, version: str, by: str | None) -> None:
    """Write an earlier version, named by its number or its hash, back into the file.

    \b
    Examples:
      evaldesk rubric restore suites/support helpful 1
    """
    file = RubricFile.at(Project.find(), folder, name)
    before, text = file.text() if file.path.exists() else "", restored_text(file, version)
    file.refuse_private_text(text)
    file.save(text, f"restored {version}", by)
    _print_change(file, before, text, ("before", "after"))
    _after_saving(file, by)


@command.command()
@run_argument
@case_argument
@rubric_argument
@sample_option
@by_option
@unread_option
def pin(reference: str, case_id: str, name: str, sample: int, by: str | None, yes: bool) -> None:
    """Copy a labelled output into a rubric's file, as an example for the judge. Its text then goes into git.

    \b
    Examples:
      evaldesk rubric pin latest torn-tent helpful
    """
    project = Project.find()
    run = find_run_with(project, reference, case_id)
    file = RubricFile.of(project, run, name)
    pinning = partial(with_output_pinned, file, run=run, case_id=case_id, number=sample - 1)
    example = file.parse(pinning(file.text())).examples[-1].model_dump(exclude_defaults=True, exclude={"pinned"})
    if reason := reason_to_read(run, example, file.path):
        have_read(yes, as_yaml(example), reason)
    file.save(pinning(file.text()), f"pinned {case_id}", by)  # the file may have been edited meanwhile
    _after_saving(file, by)


@command.command()
@suite_argument
@rubric_argument
@by_option
def confirm(folder: Path, name: str, by: str | None) -> None:
    """Say that the passes which people gave under the rubric's earlier wordings hold under its present one.

    Until then they measure the judge, but overrule none of its failures.

    \b
    Examples:
      evaldesk rubric confirm suites/support helpful
    """
    confirmed = RubricFile.at(Project.find(), folder, name).confirm_passes(by)
    say(f"Confirmed the passes of {counted(confirmed, 'output')}." if confirmed else "No pass needs confirming.")


command.add_command(replay_command)
command.add_command(suggest_command)


def _after_saving(file: RubricFile, by: str | None) -> None:
    say(f"Saved {file.path}.")
    if passes := file.passes_unsettled_by(file.text()):
        if sys.stdin.isatty() and click.confirm(confirmation_question(passes), err=True):
            file.confirm_passes(by)
        else:
            waiting = f"{counted(passes, 'pass', 'passes')} by people will not overrule the judge until confirmed"
            say(f"{waiting}: evaldesk rubric confirm {file.folder} {file.name}")
    say((f"Try it on your labels: evaldesk rubric replay {file.folder} {file.name}", "dim"))
    say(("Put it in force: evaldesk rescore RUN", "dim"))
