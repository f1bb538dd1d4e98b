"""Runs as people see them: with labels counted in their pass rates."""

from collections import defaultdict

from evaldesk.calibration.labels import overruled, rulings_of
from evaldesk.ledger.results import labelled_results, recount
from evaldesk.ledger.reviews import get_votes
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.records.results import count
from evaldesk.records.reviews import Rulings
from evaldesk.records.runs import Run
from evaldesk.workflows.project import Project


def rulings(project: Project, suite: str) -> Rulings:
    return rulings_of(get_votes(project.ledger, suite))


def recent_runs(project: Project, suite: str | None = None, limit: int | None = None) -> list[Run]:
    """Newest first."""
    runs = list_runs(project.ledger, suite, limit=limit)
    by_suite = defaultdict(list)
    for run in runs:
        by_suite[run.suite].append(run)
    for name, its_runs in by_suite.items():
        _count_labels(project, its_runs, rulings(project, name))
    return runs


def reread(project: Project, run: Run, ruled: Rulings) -> Run:
    fresh = get_run(project.ledger, run.id)
    assert fresh
    _count_labels(project, [fresh], ruled)
    return fresh


def _count_labels(project: Project, runs: list[Run], ruled: Rulings) -> None:
    """Correct, in place, the summaries of runs that were just read from the ledger."""
    for run in runs:
        if run.status != "complete":
            recount(project.ledger, run)
    judged = {run.id: run for run in runs if run.judged}
    for result in labelled_results(project.ledger, judged, ruled):
        total = judged[result.run].summary.groups[result.group]
        total.add(count(result.marks, result.scorers, "planned").rate, -1)
        total.add(count(overruled(result, ruled).marks, result.scorers, "planned").rate, 1)
