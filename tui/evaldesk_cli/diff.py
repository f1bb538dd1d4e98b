from dataclasses import asdict, replace

import click

from evaldesk.reports.documents import comparison_document
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.causes import shareable_causes
from evaldesk.workflows.review.comparing import review_runs
from evaldesk_cli.options import complete_run, json_option
from evaldesk_cli.output import print_json
from evaldesk_cli.views import MOST_CASES, print_causes, print_comparison


@click.command("diff")
@click.argument("baseline", metavar="RUN", shell_complete=complete_run)
@click.argument("candidate", metavar="RUN", shell_complete=complete_run)
@click.option("--all", "every", is_flag=True, help=f"List every case that moved, not only the worst {MOST_CASES}.")
@json_option
def command(baseline: str, candidate: str, every: bool, as_json: bool) -> None:
    """Compare two runs case by case, the baseline first. For a verdict, use gate.

    \b
    Examples:
      evaldesk diff main latest
      evaldesk diff before.json after.json --json
    """
    project = Project.find()
    first = find_or_import_run(project, baseline)
    second = find_or_import_run(project, candidate, first.suite if candidate == "latest" else None)
    review = review_runs(project, first, second)
    causes = shareable_causes(project, review)
    if as_json:
        from evaldesk.workflows.outlets import cleaned

        before, after = cleaned(project, [review.reference.run or first, review.run])
        document = comparison_document(replace(review.reference, run=before), after, review.comparison)
        print_json(document | asdict(causes))
    else:
        print_comparison(review, None if every else MOST_CASES)
        print_causes(causes)
