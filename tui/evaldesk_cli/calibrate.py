from pathlib import Path

import click

from evaldesk.calibration.findings import advice, tables
from evaldesk.suite.loading import suite_name
from evaldesk.workflows.project import Project
from evaldesk.workflows.rubrics.calibration import calibrate, run_to_calibrate, subject_of
from evaldesk.workflows.rubrics.documents import calibration_document
from evaldesk_cli.options import json_option, suite_argument
from evaldesk_cli.output import print_json, print_table, say


@click.command("calibrate")
@suite_argument
@click.argument("rubric")
@click.option("--run", "reference", metavar="RUN", help="Use only this run's outputs. Default: every label.")
@json_option
def command(folder: Path, rubric: str, reference: str | None, as_json: bool) -> None:
    """Measure the judge against reviewers' labels, and correct the pass rate for its mistakes.

    This measures the version of the rubric that judged the newest run, and corrects that run's rate. The
    correction needs labels from `evaldesk queue --random`.

    \b
    Examples:
      evaldesk calibrate suites/support helpful
      evaldesk calibrate suites/support helpful --run main --json
    """
    project = Project.find()
    run = run_to_calibrate(project, suite_name(folder), rubric, reference)
    calibration = calibrate(project, subject_of(project, run, rubric, ranking=False), this_run_only=bool(reference))
    if as_json:
        print_json(calibration_document(calibration))
        return
    measures = calibration.measures
    say((calibration.subject.title, "bold"), f"  run {run.name}  {len(measures.labelled):,} labelled")
    say(calibration.rates)
    for table in tables(measures):
        say()
        print_table(*table)
    say()
    for warning in calibration.warnings:
        say(("Note: ", "yellow"), warning)
    queue, next_step = advice(measures, calibration.audit)
    option = "" if queue == "ranked" else f" --{queue}"
    say(next_step, (f" evaldesk queue {folder} {rubric}{option}" if queue else "", "dim"))
