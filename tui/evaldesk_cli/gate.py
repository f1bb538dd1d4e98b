"""`evaldesk gate`."""

from pathlib import Path

import click

from evaldesk.comparison.verdict import FailOn
from evaldesk.exchange.documents import gate_document
from evaldesk.workflows.gate import gate_run
from evaldesk.workflows.project import Project
from evaldesk_cli.options import json_option, suite_argument
from evaldesk_cli.output import print_json, say
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_comparison, print_verdict


@click.command("gate")
@suite_argument
@click.option("--run", "reference", metavar="RUN")
@click.option("--fail-on", type=click.Choice(["block", "hold", "review"]), default="review")
@click.option("--report-only", is_flag=True)
@click.option("--no-judge", is_flag=True)
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE")
@click.option("--name", default="")
@click.option("--repeats", type=click.IntRange(1, 1000))
@click.option("--concurrency", type=click.IntRange(1, 1000))
@click.option("--budget", type=click.FloatRange(0, min_open=True))
@json_option
@click.pass_context
def command(
    context,
    folder: Path,
    reference,
    fail_on: FailOn,
    report_only,
    no_judge,
    overrides,
    name,
    repeats,
    concurrency,
    budget,
    as_json,
) -> None:
    """Run a suite and decide whether it may ship."""
    project = Project.find()
    suite = project.load_suite(folder, overrides)
    if reference:
        run = project.run(reference, suite.name)
    else:
        from evaldesk.workflows.run import RunOptions, run_suite

        options = RunOptions(name, repeats, concurrency, judged=not no_judge, settle=True, budget=budget)
        with progress_bar() as on_progress:
            run = run_suite(project, suite, options, on_progress)
    gated = gate_run(project, suite, run, no_judge)
    if as_json:
        print_json(gate_document(gated.verdict, gated.facts.baseline, gated.review.run, gated.review.comparison))
    else:
        print_comparison(gated.review)
        say()
        print_verdict(gated.verdict)
    context.exit(0 if report_only else gated.verdict.exit_code(fail_on))
