"""What the commands about preferences share."""

import click

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.case_search import search_cases
from evaldesk.workflows.review.causes import causes_of
from evaldesk.workflows.review.comparing import review_runs
from evaldesk.workflows.review.contests import Contest, contest_of
from evaldesk_cli.options import complete_run, together

two_runs = together(*(click.argument(name, metavar="RUN", shell_complete=complete_run) for name in ("first", "second")))
only_option = click.option("--only", default="", metavar="FILTER", help="Only these cases, as in state:reworded.")


def contest_between(project: Project, first: str, second: str, only: str = "") -> Contest:
    run = find_or_import_run(project, second)
    review = review_runs(project, find_or_import_run(project, first, run.suite), run)
    ids = search_cases(project, review, only, review.choices, causes_of(project, review)) if only else None
    contest = contest_of(project, review, ids)
    if not contest.pairs:
        raise EvaldeskError(
            f"No case{' that matches --only' if only else ''} was asked alike and answered in both runs."
        )
    return contest
