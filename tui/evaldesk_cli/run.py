"""`evaldesk run`."""

from dataclasses import asdict
from pathlib import Path

import click

from evaldesk.files.disk import as_typed
from evaldesk.records.text import counted, dollars
from evaldesk.suite.suite import Suite
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import Interrupted, RunOptions, resume_run, run_suite
from evaldesk_cli.options import json_option, suite_argument
from evaldesk_cli.output import print_json, say
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_run

STOPPED, INTERRUPTED = 5, 130
EXAMPLES = """\b
Examples:
  evaldesk run suites/booking --name shorter-prompt
  evaldesk run suites/booking --only group:adversarial --repeats 5
  evaldesk run my-suite --set target.anthropic.model=claude-haiku-5-5 --budget 2
  evaldesk run suites/booking --resume latest
"""


@click.command("run", epilog=EXAMPLES)
@suite_argument
@click.option("--name", default="", metavar="NAME", help="A name by which to refer to the run.")
@click.option("--repeats", type=click.IntRange(1, 1000), metavar="N", help="Samples of each case.")
@click.option("--concurrency", type=click.IntRange(1, 1000), metavar="N", help="Samples at once. Default: the suite's.")
@click.option("--only", metavar="FILTER", help="Run only the matching cases: WORD, id:, group: or tag:; ! negates.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a setting of suite.yaml.")
@click.option("--resume", metavar="RUN", help="Finish a run, retrying only what is missing or errored.")
@click.option("--reuse", is_flag=True, help="Reuse earlier outputs of the same target on the same inputs.")
@click.option("--budget", type=click.FloatRange(0, min_open=True), metavar="USD", help="Stop once this much is spent.")
@click.option("--batch", is_flag=True, help="Call Claude through the Message Batches API: half price, up to a day.")
@click.option("--estimate", is_flag=True, help="Say what the run would cost, and make no call.")
@json_option
@click.pass_context
def command(
    context: click.Context,
    folder: Path,
    name: str,
    repeats: int | None,
    concurrency: int | None,
    only: str | None,
    overrides: tuple[str, ...],
    resume: str | None,
    reuse: bool,
    budget: float | None,
    batch: bool,
    estimate: bool,
    as_json: bool,
) -> None:
    """Run a suite, saving each sample as it finishes.

    Exits 0 however many cases fail, since verdicts are the gate's; 5 if the run had to stop; 130 on Ctrl-C.
    A run that stopped can be resumed.
    """
    if resume and (name or repeats or only or reuse or estimate):
        raise click.UsageError("--resume carries on as the run began: leave out the options that plan a new run.")
    project = Project.find()
    suite = project.load_suite(folder, overrides)
    options = RunOptions(name, repeats, concurrency, only, reuse, budget=budget, batch=batch)
    if estimate:
        _print_estimate(project, suite, options, as_json)
        return
    if batch:
        say("Batches can take up to a day. Stopping is safe: --resume collects what was sent.", err=True)
    if budget and suite.target and not suite.target.model:
        say('The budget counts the judge, and of the agent only the "cost" or "usage" that it returns.', err=True)
    status = 0
    try:
        with progress_bar() as on_progress:
            if resume:
                earlier = find_or_import_run(project, resume, suite.name)
                run = resume_run(project, earlier, concurrency, on_progress, budget, batch, overrides)
            else:
                run = run_suite(project, suite, options, on_progress)
    except Interrupted as interrupt:
        run, status = interrupt.run, INTERRUPTED
    print_run(project, run, as_json)
    if run.status != "complete":
        reason = f"{run.stop_reason}\n" if as_json else ""
        say(f"{reason}To carry on: evaldesk run {as_typed(suite.folder)} --resume {run.id}", err=True)
        context.exit(status or STOPPED)


def _print_estimate(project: Project, suite: Suite, options: RunOptions, as_json: bool) -> None:
    from evaldesk.workflows.runs.estimate import estimate_run

    estimate = estimate_run(project, suite, options)
    if as_json:
        print_json(asdict(estimate) | {"cost": estimate.cost})
        return
    say((suite.name, "bold"), f"  {counted(estimate.samples, 'sample')}, ", (_about(estimate.cost), "bold"))
    for role, part in (("target", estimate.target), ("judge", estimate.judge)):
        if part.calls:
            say(f"  {role}: {counted(part.calls, 'call')}, {_about(part.cost)} ({part.basis})")


def _about(cost: float | None) -> str:
    return f"about {dollars(cost)}" if cost else dollars(cost)
