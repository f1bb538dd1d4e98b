import click

from evaldesk.exchange.documents import comparison_document
from evaldesk.workflows.project import Project
from evaldesk.workflows.review import review_runs
from evaldesk_cli.options import json_option
from evaldesk_cli.output import print_json
from evaldesk_cli.views import print_comparison


@click.command("diff")
@click.argument("baseline", metavar="RUN")
@click.argument("candidate", metavar="RUN")
@json_option
def command(baseline: str, candidate: str, as_json: bool) -> None:
    """Compare two runs."""
    project = Project.find()
    first = project.run(baseline)
    review = review_runs(project, first, project.run(candidate))
    if as_json:
        print_json(comparison_document(review.against or first, review.run, review.comparison))
    else:
        print_comparison(review)
