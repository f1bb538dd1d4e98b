from dataclasses import asdict

import click

from evaldesk.records.modes import modes_in
from evaldesk.records.text import counted
from evaldesk.workflows.imports.run_files import find_run_with
from evaldesk.workflows.notes.writing import mark_read, own_notes, withdraw_notes, write_note
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import sample_of
from evaldesk_cli.options import by_option, case_argument, json_option, run_argument, sample_option
from evaldesk_cli.output import print_json, say


@click.command("note")
@run_argument
@case_argument
@click.argument("text", required=False)
@click.option("--turn", type=click.IntRange(1), metavar="N", help="The turn that it is about, from 1.")
@sample_option
@click.option("--read", is_flag=True, help="With no TEXT: record that you read it, and found nothing to note.")
@click.option("--withdraw", is_flag=True, help="With no TEXT: take back your notes on it.")
@by_option
@json_option
def command(
    reference: str,
    case_id: str,
    text: str | None,
    turn: int | None,
    sample: int,
    read: bool,
    withdraw: bool,
    by: str | None,
    as_json: bool,
) -> None:
    """Write a note on an output. A #word in TEXT names a failure mode.

    A note follows its output into other runs, and changes no result.

    \b
    Examples:
      evaldesk note latest torn-tent "Offers nothing #no-remedy"
      evaldesk note monday msg_01 "Cancels without asking #skipped-policy" --turn 14
    """
    if [text is not None, read, withdraw].count(True) != 1:
        raise click.UsageError("Give one of TEXT, --read and --withdraw. Quote TEXT, or the shell drops its #words.")
    project = Project.find()
    run = find_run_with(project, reference, case_id)
    found = sample_of(project, run, case_id, sample - 1)
    if text is not None:
        made = write_note(project, run, case_id, text, sample - 1, turn, by)
        document = asdict(made) | {"sample": sample, "modes": modes_in(text)}
        sentence = f"Noted on {case_id}{f', turn {turn}' if turn else ''}, by {made.author}."
    elif read:
        mark_read(project, run, found, by)
        document, sentence = {"read": case_id}, f"Marked {case_id} as read."
    else:
        notes = [each for each in own_notes(project, run.suite, found.output_hash, by) if turn in (None, each.turn)]
        withdraw_notes(project, notes, by)
        document, sentence = {"withdrawn": len(notes)}, f"Withdrew {counted(len(notes), 'note')}."
    if as_json:
        print_json(document)
    else:
        say(sentence)
