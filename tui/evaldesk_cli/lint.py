from itertools import groupby
from pathlib import Path

import click

from evaldesk.records.text import counted
from evaldesk.workflows.project import Project
from evaldesk.workflows.upkeep.lint import lint
from evaldesk_cli.options import json_option, suite_argument
from evaldesk_cli.output import print_json, say
from evaldesk_cli.progress import progress_bar

MOST_OF_A_KIND = 20


@click.command("lint")
@suite_argument
@click.option("--strict", is_flag=True, help="Exit 1 if there is any finding.")
@json_option
def command(folder: Path, strict: bool, as_json: bool) -> None:
    """Report what makes a suite weak, without running it.

    It looks for personal data, missing kinds of case, duplicates, rubrics with no anchors or no labels,
    a judge weaker than the target, and cases that are always flaky.

    \b
    Examples:
      evaldesk lint suites/booking
      evaldesk lint suites/booking --strict --json
    """
    with progress_bar("reading the suite"):
        suite, findings = lint(Project.find().holding(folder), folder)
    if as_json:
        print_json({"suite": suite.name, "findings": [finding._asdict() for finding in findings]})
    else:
        for code, group in groupby(findings, lambda finding: finding.code):
            alike = list(group)
            for finding in alike[:MOST_OF_A_KIND]:
                say((finding.where, "bold"), ": ", (code, "yellow"), f": {finding.message}")
                say((f"  {finding.advice}", "dim"))
            if len(alike) > MOST_OF_A_KIND:
                say(f"… and {len(alike) - MOST_OF_A_KIND:,} more of {code}; --json lists them all.")
        say(f"{suite.name}: {counted(len(findings), 'finding')} in {counted(len(suite.cases), 'case')}.")
    if strict and findings:
        raise SystemExit(1)
