from pathlib import Path

import click

from evaldesk.workflows.project import Project
from evaldesk.workflows.run import RunOptions, resume_run, run_suite
from evaldesk_cli.options import json_option, suite_argument
from evaldesk_cli.views import print_run


@click.command("run")
@suite_argument
@click.option("--name", default="")
@click.option("--repeats", type=click.IntRange(1, 1000))
@click.option("--concurrency", type=click.IntRange(1, 1000))
@click.option("--only", metavar="FILTER")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE")
@click.option("--resume", metavar="RUN")
@click.option("--reuse", is_flag=True)
@json_option
def command(
    folder: Path,
    name: str,
    repeats: int | None,
    concurrency: int | None,
    only: str | None,
    overrides: tuple[str, ...],
    resume: str | None,
    reuse: bool,
    as_json: bool,
) -> None:
    """Run a suite."""
    project = Project.find()
    suite = project.load_suite(folder, overrides)
    if resume:
        run = resume_run(project, project.run(resume, suite.name), concurrency)
    else:
        run = run_suite(project, suite, RunOptions(name, repeats, concurrency, only, reuse))
    print_run(project, run, as_json)
