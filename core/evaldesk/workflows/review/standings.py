"""Any number of runs, each against the first."""

from collections.abc import Sequence

from evaldesk.comparison.standings import Standing, standing_of
from evaldesk.records.runs import Run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review, review_runs
from evaldesk.workflows.review.results import reread


def standings_of(project: Project, runs: Sequence[Run], reviews: Sequence[Review] = ()) -> list[Standing]:
    """`reviews` are those of the later runs, if the caller has them already."""
    from evaldesk.workflows.outlets import cleaned  # it reads suites, which a diff of two runs seldom needs

    first, *others = cleaned(project, [reread(project, run) for run in runs])
    compared = reviews or (review_runs(project, runs[0], run) for run in runs[1:])
    later = (standing_of(run, review.comparison) for run, review in zip(others, compared, strict=True))
    return [Standing(first), *later]
