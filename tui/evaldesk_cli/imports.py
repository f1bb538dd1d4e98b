from dataclasses import replace
from pathlib import Path

import click

from evaldesk.files.fields import number_in
from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.imports.runs import Imported, ImportOptions, import_run, verdict_fields
from evaldesk.workflows.imports.traces import TraceOptions, import_traces_into
from evaldesk.workflows.project import Project
from evaldesk_cli.import_cases import cases
from evaldesk_cli.import_labels import labels
from evaldesk_cli.import_preferences import preferences
from evaldesk_cli.import_suite import suite
from evaldesk_cli.options import PATH, Pairs, import_options, json_option, name_option, pairs_option, redact_option
from evaldesk_cli.output import print_json, say
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_run

file_argument = click.argument("path", metavar="FILE", type=PATH)


@click.group("import")
def command() -> None:
    """Import results, traces, cases, labels, a suite or a bundle.

    \b
    Examples:
      evaldesk import run results.jsonl --suite primes --name june --check correct=correct
      evaldesk import traces requests.jsonl --suite support
      evaldesk import bundle run.evaldesk
    """


@command.command("run")
@file_argument
@import_options
@name_option
@pairs_option("--check", "checks", "NAME=FIELD", "A field that holds a check's verdict.")
@pairs_option("--judge", "judges", "RUBRIC[@VERSION]=FIELD", "A judge's verdict. The first version is in force.")
@pairs_option("--label", "labels", "RUBRIC[@REVIEWER]=FIELD", "A person's verdict.")
@pairs_option("--pass-at", "bars", "RUBRIC=N", "The lowest score that passes, where verdicts are numbers.")
@click.option("--column", metavar="N|TEXT", help="Which prompt and provider of a promptfoo file.")
@json_option
def run(
    path: Path,
    folder: Path,
    name: str,
    mapping: Pairs,
    checks: Pairs,
    judges: Pairs,
    labels: Pairs,
    bars: Pairs,
    where: Pairs,
    column: str | None,
    as_json: bool,
) -> None:
    """Import recorded outputs, or promptfoo's or Inspect's results, as a run.

    A recorded file has one row a sample: id, output, and optionally input, group, trial, expected, tool_calls and
    messages. Dots in a FIELD reach into objects and lists. If SUITE does not exist, it is created.

    \b
    Examples:
      evaldesk import run march.jsonl --suite primes --name march --check correct=correct
      evaldesk import run rated.csv --suite stories --judge good=llm --label good@first=human --pass-at good=4
      evaldesk import run results.json --suite support --name shorter --column 2
      evaldesk import run logs/latest.eval --suite popularity
    """
    columns = [*verdict_fields("check", checks), *verdict_fields("judge", judges), *verdict_fields("label", labels)]
    options = ImportOptions(name, columns, dict(mapping), {key: _bar(text) for key, text in bars}, where, column)
    project = Project.find()
    with progress_bar("reading"):
        imported = import_run(project, path, folder, options)
    _print(project, imported, as_json)


@command.command("traces")
@file_argument
@import_options
@name_option
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Score only so many, picked at random.")
@click.option("--no-judge", is_flag=True, help="Run the checks only.")
@redact_option
@json_option
def traces(
    path: Path,
    folder: Path,
    name: str,
    mapping: Pairs,
    where: Pairs,
    sample: int | None,
    no_judge: bool,
    redact: bool,
    as_json: bool,
) -> None:
    """Score production traffic with the checks and rubrics that a suite has for all its cases.

    FILE is a log of Anthropic or OpenAI messages, OpenTelemetry spans, Langfuse traces, LangSmith runs, or rows with
    an input and an output. The result is a production run, which is never gated or approved. If SUITE does not exist,
    it is created.

    \b
    Examples:
      evaldesk import traces requests.jsonl --suite support --name monday
      evaldesk import traces spans.json --suite support --sample 200
      evaldesk import traces chats.csv --suite support --map input=Question --map output=Reply --no-judge
    """
    project = Project.find()
    options = TraceOptions(name, dict(mapping), where, sample, not no_judge, redact)
    with progress_bar("reading") as on_progress:
        imported = import_traces_into(project, path, folder, options, on_progress)
    _print(project, imported, as_json)
    if imported.run.stop_reason:
        raise EvaldeskError(imported.run.stop_reason)


command.add_command(cases)
command.add_command(labels)
command.add_command(preferences)
command.add_command(suite)


@command.command("bundle")
@file_argument
@json_option
def bundle(path: Path, as_json: bool) -> None:
    """Merge a bundle's runs, labels and decisions into the ledger. Importing one again adds nothing.

    \b
    Example:
      evaldesk import bundle candidate.evaldesk
    """
    from evaldesk.reports.documents import merged_document
    from evaldesk.workflows.imports.bundles import import_bundle
    from evaldesk.workflows.outlets import cleaned

    project = Project.find()
    with progress_bar("importing"):
        merged = import_bundle(project, path)
    if as_json:
        print_json(merged_document(replace(merged, runs=cleaned(project, merged.runs))))
    for sentence in [merged.sentence, *merged.notes]:
        say(sentence, err=as_json)


@command.command("ledger")
@file_argument
def ledger(path: Path) -> None:
    """Merge an earlier ledger of this project, which another command has named, into the present one.

    \b
    Example:
      evaldesk import ledger .git/evaldesk/projects/app/ledger.db
    """
    from evaldesk.workflows.imports.ledgers import import_ledger

    say(f"Its records are now in {import_ledger(Project.find(), path)}.")


def _bar(text: str) -> float:
    number = number_in(text)
    if number is None:
        raise click.UsageError(f'--pass-at needs a number, not "{text}".')
    return number


def _print(project: Project, imported: Imported, as_json: bool) -> None:
    print_run(project, imported.run, as_json)
    for note in imported.notes:
        say(note, err=as_json)
