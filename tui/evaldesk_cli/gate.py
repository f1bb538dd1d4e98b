"""`evaldesk gate`. With --run it must answer at once, so whatever only some options need is imported late."""

from pathlib import Path
from typing import Any

import click

from evaldesk.comparison.verdict import FailOn
from evaldesk.files.remarks import remark
from evaldesk.records.runs import Run
from evaldesk.suite.suite import Suite
from evaldesk.workflows.gate.branches import find_base, with_base
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.free_rescores import at_present_bars
from evaldesk_cli.options import FILE, base_option, json_option, report_options, run_options, suite_argument
from evaldesk_cli.output import INTERRUPTED, print_json, say
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_comparison, print_verdict

_REPORTS = ("html", "markdown", "junit", "with_text")


@click.command("gate")
@suite_argument
@click.option("--run", "reference", metavar="RUN", help="Decide on a stored run, making no calls.")
@click.option(
    "--fail-on",
    type=click.Choice(["block", "hold", "review"]),
    default="review",
    help="Let milder outcomes exit 0. An undecided run still exits 5.",
)
@click.option("--report-only", is_flag=True, help="Exit 0 whatever the outcome.")
@click.option("--no-judge", is_flag=True, help="Run the checks alone. Such a run cannot be approved.")
@base_option
@run_options
@report_options
@click.option("--bundle", type=FILE, help="Export the run, for a reviewer to import.")
@json_option
def command(
    folder: Path,
    reference: str | None,
    fail_on: FailOn,
    report_only: bool,
    no_judge: bool,
    base: str | None,
    overrides: tuple[str, ...],
    bundle: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Run a suite, sample more wherever it is in doubt, and decide whether it may ship.

    Exits 0 for pass, 1 for block, 3 for review, 4 for hold and 5 for undecided; 2 is a usage or suite error.
    Reports and the bundle are written whatever the outcome.

    \b
    Examples:
      evaldesk gate suites/booking
      evaldesk gate suites/booking --run latest --json
      evaldesk gate suites/booking --base main --html report.html --bundle run.evaldesk
    """
    wanted = {name: rest.pop(name) for name in _REPORTS}
    if reference and any(rest.values()):
        raise click.UsageError(
            "--run makes no new run: leave out --name, --repeats, --concurrency, --budget and --no-cache."
        )
    project = Project.find().holding(folder)
    if any(wanted.values()):
        from evaldesk.workflows.gate.reports import ReportFiles, write_reports, write_unfinished

        write_unfinished(project, ReportFiles(**wanted))
    if bundle:
        from evaldesk.workflows.imports.bundles import require_bundle_path

        require_bundle_path(bundle)
    with progress_bar("reading the suite"):
        suite = project.load_suite(folder, overrides)
        project.remember(suite)
        on_base = find_base(suite, base) if base else None
    if reference:
        with progress_bar("reading the run"):
            run = find_or_import_run(project, reference, suite.name)
            run, interrupted = at_present_bars(project, suite, run), False
    else:
        run, interrupted = _run(project, suite, no_judge, rest)
        suite = project.load_suite(folder, overrides)  # it may have been edited meanwhile
    with progress_bar("comparing"):
        gated, against_base = gate_run(project, suite, run, no_judge), None
        if on_base:
            gated, against_base = with_base(project, gated, on_base)

    if as_json:
        from evaldesk.workflows.gate.reports import json_of

        print_json(
            json_of(project, gated)
            | ({"base": {"ref": base, **json_of(project, against_base)}} if against_base else {})
        )
    else:
        print_comparison(gated.review)
        say()
        print_verdict(project, gated, wanted["with_text"])
    if any(wanted.values()):
        with progress_bar("reporting"):
            write_reports(project, gated, ReportFiles(**wanted))
    if bundle:
        from evaldesk.workflows.imports.bundles import export_bundle

        with progress_bar("exporting"):
            notes = export_bundle(project, [run], bundle, wanted["with_text"])
        for note in notes:
            remark(note)  # a report may have made it already
    status = 0 if report_only else gated.verdict.exit_code(fail_on)
    click.get_current_context().exit(INTERRUPTED if interrupted else status)


def _run(project: Project, suite: Suite, no_judge: bool, planning: dict[str, Any]) -> tuple[Run, bool]:
    """The run, and whether Ctrl-C ended it."""
    from evaldesk.workflows.runs.sampling import Interrupted, RunOptions, run_suite

    options = RunOptions(judged=not no_judge, settle=True, **planning)
    try:
        with progress_bar() as on_progress:
            return run_suite(project, suite, options, on_progress), False
    except Interrupted as interrupt:
        return interrupt.run, True
