import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from evaldesk.files.disk import as_typed
from evaldesk.suite.suite import Suite
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import Interrupted, RunOptions, resume_run, run_suite
from evaldesk.workflows.runs.variants import plan_variants
from evaldesk_cli.options import (
    BUDGET_COUNTS,
    Pairs,
    batch_option,
    estimate_option,
    json_option,
    pairs_option,
    run_options,
    suite_argument,
    with_text_option,
)
from evaldesk_cli.output import INTERRUPTED, STOPPED, print_json, say
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.variants import print_estimates, vary
from evaldesk_cli.views import print_run, print_stop_reason

EXAMPLES = """\b
Examples:
  evaldesk run suites/booking --name shorter-prompt
  evaldesk run suites/booking --only group:adversarial --repeats 5
  evaldesk run my-suite --set target.anthropic.model=claude-haiku-5-5 --budget 2
  evaldesk run my-suite --vary target.params.model=small,large --only state:failing
  evaldesk run suites/booking --resume latest
"""


@click.command("run", epilog=EXAMPLES)
@suite_argument
@run_options
@click.option(
    "--only", metavar="FILTER", help="Run only these cases: WORD, id:, group:, tag:, state:failing or state:regressed."
)
@pairs_option("--vary", "varied", "KEY=A,B", "Run every combination of these settings, up to 24, and compare them.")
@click.option("--resume", metavar="RUN", help="Finish a run, retrying only what is missing or errored.")
@click.option("--reuse", is_flag=True, help="Reuse earlier outputs of the same target on the same inputs.")
@batch_option
@estimate_option
@with_text_option
@json_option
def command(
    folder: Path,
    overrides: tuple[str, ...],
    varied: Pairs,
    resume: str | None,
    estimate: bool,
    with_text: bool,
    as_json: bool,
    **planning: Any,
) -> None:
    """Run a suite, saving each sample as it finishes.

    Exits 0 however many cases fail, since verdicts are the gate's; 5 if the run had to stop; 130 on Ctrl-C.
    A run that stopped can be resumed.
    """
    options = RunOptions(**planning)
    if resume and any((options.name, options.repeats, options.only, options.reuse, options.no_cache, estimate, varied)):
        raise click.UsageError("--resume carries on as the run began: leave out the options that plan a new run.")
    project = Project.find().holding(folder)
    with progress_bar("reading the suite"):
        variants = plan_variants(project, folder, overrides, varied, options) if varied else []
        suite = variants[0].suite if variants else project.load_suite(folder, overrides)
    if estimate and variants:
        print_estimates(project, variants, as_json)
        return
    if estimate:
        _print_estimate(project, suite, options, as_json)
        return
    if options.batch:
        say("Batches can take up to a day. Stopping is safe: --resume collects what was sent.", err=True)
    if options.budget and suite.target and not suite.target.model:
        say(BUDGET_COUNTS, err=True)
    if variants:
        sys.exit(vary(project, variants, as_json, with_text))
    status = 0
    try:
        with progress_bar() as on_progress:
            if resume:
                earlier = find_or_import_run(project, resume, suite.name)
                run = resume_run(
                    project, earlier, options.concurrency, on_progress, options.budget, options.batch, overrides
                )
            else:
                run = run_suite(project, suite, options, on_progress)
    except Interrupted as interrupt:
        run, status = interrupt.run, INTERRUPTED
    print_run(project, run, as_json, with_text)
    if run.status != "complete":
        if as_json:
            print_stop_reason(project, run, with_text)
        say(f"To carry on: evaldesk run {as_typed(suite.folder)} --resume {run.id}", err=True)
        sys.exit(status or STOPPED)


def _print_estimate(project: Project, suite: Suite, options: RunOptions, as_json: bool) -> None:
    from evaldesk.workflows.runs.estimate import estimate_run

    with progress_bar("estimating"):
        estimate = estimate_run(project, suite, options)
    if as_json:
        print_json(asdict(estimate) | {"cost": estimate.cost})
        return
    say((suite.name, "bold"), "  ", "\n  ".join(estimate.lines()))
