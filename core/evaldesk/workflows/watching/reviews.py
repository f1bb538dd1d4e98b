"""Opening a run for review, and telling cheaply when what is open has gone out of date.

None of this reads the suite's cases, apart from `verdict_of`.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evaldesk.comparison.verdict import Verdict
from evaldesk.ledger.lookups import decisions_made, results_stamp, run_before
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.provenance.stamps import file_stamp, files_stamp
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.suite.baseline_file import BASELINE_FILE, read_baseline
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.comparing import Review, review_against, review_runs


class Stamps(NamedTuple):
    """Each differs once its part has changed."""

    results: object
    """Samples, scores, labels and the baseline."""
    decisions: int
    files: int


@dataclass
class Opened:
    review: Review
    picked: str | None
    """The id of the run that was asked for in the baseline's place."""
    folder: Path | None
    sources: set[str]
    """The ids of the runs that the review draws on."""
    stamps: Stamps

    @property
    def pair(self) -> tuple[str, str | None]:
        reference = self.review.reference
        return self.review.run.id, reference.baseline.hash if reference.baseline else reference.run_id or None


def open_review(project: Project, run: Run, against: str | None = None) -> Opened:
    """Beside the given run, or the approved baseline, or failing that the run before. Production runs stand alone."""
    folder, baseline, other = _folder_of(project, run), None, None
    baseline_stamp = _baseline_stamp(folder)
    if run.kind == "candidate":
        baseline = None if against else _readable_baseline(project, folder, run)
        if not baseline and (other_id := against or run_before(project.ledger, run)):
            other = project.run(other_id)
    sources = {run.id, (other or run).id} | ({case.run for case in baseline.cases.values()} if baseline else set())
    stamps = _stamps(project, run, folder, sources, baseline_stamp)
    review = review_runs(project, other, run) if other else review_against(project, baseline, run)
    return Opened(review, against, folder, sources, stamps)


def stamps_now(project: Project, opened: Opened) -> Stamps:
    return _stamps(project, opened.review.run, opened.folder, opened.sources, _baseline_stamp(opened.folder))


def newer_run(project: Project, run: Run) -> Run | None:
    newest = list_runs(project.ledger, run.suite, run.kind, limit=1)
    return next((each for each in newest if each.started_at > run.started_at), None)


def verdict_of(project: Project, run: Run, review: Review | None = None) -> Verdict:
    """Always against the approved baseline. Giving a review against that baseline saves comparing again."""
    from evaldesk.workflows.gate.verdict import gate_review, gate_run

    suite = project.suite_of(run)
    suite.release_cases()
    if review and review.reference.baseline:
        return gate_review(project, suite, review).verdict
    return gate_run(project, suite, run).verdict


def _folder_of(project: Project, run: Run) -> Path | None:
    try:
        return project.folder_of(run.suite)
    except EvaldeskError:
        return None


def _readable_baseline(project: Project, folder: Path | None, run: Run) -> Baseline | None:
    """What is wrong with a damaged file, or another suite's, is for the verdict to say."""
    try:
        baseline = read_baseline(folder) if folder else None
    except EvaldeskError:
        return None
    if not (folder and baseline and baseline.suite == run.suite):
        return None
    # Without its outputs, the baseline's counts still make a comparison.
    with suppress(EvaldeskError):
        load_outputs(project, folder, baseline)
    return baseline


def _stamps(project: Project, run: Run, folder: Path | None, sources: set[str], baseline_stamp: object) -> Stamps:
    # A run whose process has died changes its status without a write.
    status = (get_run(project.ledger, run.id) or run).status
    return Stamps(
        results=(results_stamp(project.ledger, run.suite, sources), status, baseline_stamp),
        decisions=decisions_made(project.ledger, run.id),
        files=files_stamp(folder, run),
    )


def _baseline_stamp(folder: Path | None) -> object:
    return file_stamp(folder / BASELINE_FILE) if folder else None
