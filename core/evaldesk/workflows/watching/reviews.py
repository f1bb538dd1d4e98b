"""Opening a run for review, and telling cheaply when what is open has gone out of date.

None of this reads the suite's cases, apart from `verdict_of` and `has_obstacles`.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from evaldesk.comparison.verdict import Verdict
from evaldesk.ledger.lookups import decisions_made, results_stamp, run_before
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.provenance.stamps import file_stamp, files_stamp
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Choice
from evaldesk.records.runs import Run, RunKind
from evaldesk.suite.baseline_file import BASELINE_FILE, read_baseline
from evaldesk.workflows.background import work_aside
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.comparing import Review, review_against, review_runs
from evaldesk.workflows.review.decisions import choices
from evaldesk.workflows.review.objections import with_earlier_faults

_LARGE = 5000
"""Past so many cases, reading the suite would slow the keys and double the memory, so another process does it."""


@dataclass(frozen=True, eq=False)
class OpenReview:
    """A snapshot, which threads may share. Each stamp differs once its part has changed."""

    review: Review
    picked: str | None
    """The id of the run that was asked for in the baseline's place."""
    folder: Path | None
    sources: frozenset[str]
    """The ids of the runs that the review draws on."""
    to_decide: frozenset[str]
    choices: Mapping[str, Choice]
    """As they are now, which may be later than the review's own."""
    newer: Run | None
    results_stamp: object
    """Of samples, scores, labels and the baseline."""
    decisions_stamp: int | None
    """None while `choices` may differ from the ledger's."""
    files_stamp: int
    outdated: bool = False
    """The results have changed since they were compared."""

    @property
    def pair(self) -> tuple[str, str | None]:
        reference = self.review.reference
        return self.review.run.id, reference.baseline.hash if reference.baseline else reference.run_id or None

    @cached_property
    def undecided(self) -> frozenset[str]:
        return self.to_decide.difference(self.choices)

    @cached_property
    def rejected(self) -> frozenset[str]:
        return frozenset(id for id, choice in self.choices.items() if choice == "reject")

    def with_unsaved(self, choices: Mapping[str, Choice]) -> "OpenReview":
        return replace(self, choices=choices, decisions_stamp=None)

    def has_verdict_of(self, other: "OpenReview") -> bool:
        return self.review is other.review and (self.rejected, self.files_stamp) == (other.rejected, other.files_stamp)


def open_review(project: Project, suite: str | None, run_id: str | None, against: str | None) -> OpenReview:
    """Beside the given run, or the approved baseline, or failing that the run before. Production runs stand alone."""
    run = project.run(run_id) if run_id else newest_run(project, suite)
    if run is None:
        raise EvaldeskError("There is no run to compare yet. Press 1 and start one, or: evaldesk run SUITE")
    folder, baseline, other = _folder_of(project, run), None, None
    baseline_stamp = _baseline_stamp(folder)
    if run.kind == "candidate":
        baseline = None if against else _readable_baseline(project, folder, run)
        if not baseline and (other_id := against or run_before(project.ledger, run)):
            other = project.run(other_id)
    approved = {case.run for case in baseline.cases.values()} if baseline else set()
    sources = frozenset({run.id, (other or run).id, *approved})
    # Stamps come first, so that a change made while comparing shows as one.
    results = _results_stamp(project, run, sources, baseline_stamp)
    decisions, files = decisions_made(project.ledger, run.suite), files_stamp(folder, run)
    review = review_runs(project, other, run) if other else review_against(project, baseline, run)
    review = with_earlier_faults(project, review) if baseline else review
    to_decide, newer = frozenset(review.to_decide), _newer_run(project, run)
    return OpenReview(review, against, folder, sources, to_decide, review.choices, newer, results, decisions, files)


def look_again(project: Project, opened: OpenReview) -> OpenReview:
    """The same object if nothing has changed. This compares no results."""
    run = opened.review.run
    outdated = _results_stamp(project, run, opened.sources, _baseline_stamp(opened.folder)) != opened.results_stamp
    if (decisions := decisions_made(project.ledger, run.suite)) != opened.decisions_stamp:
        opened = replace(opened, choices=choices(project, run), decisions_stamp=decisions)
    files, newer = files_stamp(opened.folder, run), _newer_run(project, run)
    if (outdated, files, newer) != (opened.outdated, opened.files_stamp, opened.newer):
        opened = replace(opened, outdated=outdated, files_stamp=files, newer=newer)
    return opened


def newest_run(project: Project, suite: str | None, kind: RunKind = "candidate") -> Run | None:
    return next(iter(list_runs(project.ledger, suite, kind, limit=1)), None)


def verdict_of(project: Project, opened: OpenReview) -> Verdict:
    """Always against the approved baseline."""
    review = replace(opened.review, choices=dict(opened.choices))
    if len(review.candidate.scored) > _LARGE:
        return work_aside(project, partial(_gate, project, review.run))
    return _gate(project, review.run, review if review.reference.baseline else None)


def _gate(project: Project, run: Run, compared: Review | None = None) -> Verdict:
    from evaldesk.workflows.gate.verdict import gate_review, gate_run

    suite = project.suite_of(run)
    return (gate_review(project, suite, compared) if compared else gate_run(project, suite, run)).verdict


def has_obstacles(project: Project, opened: OpenReview, verdict: Verdict) -> bool:
    """Whether no option would let the run be approved. Planning gates it again, so a milder verdict is trusted."""
    if verdict.outcome in ("review", "pass"):
        return False
    work = partial(_has_obstacles, project, opened.review.run)
    return work_aside(project, work) if len(opened.review.candidate.scored) > _LARGE else work()


def _has_obstacles(project: Project, run: Run) -> bool:
    from evaldesk.workflows.baselines.approve import plan_approval

    return bool(plan_approval(project, run).obstacles)


def _newer_run(project: Project, run: Run) -> Run | None:
    newest = newest_run(project, run.suite, run.kind)
    return newest if newest and newest.started_at > run.started_at else None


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


def _results_stamp(project: Project, run: Run, sources: frozenset[str], baseline_stamp: object) -> object:
    # A run whose process has died changes its status without a write.
    status = (get_run(project.ledger, run.id) or run).status
    return results_stamp(project.ledger, run.suite, sources), status, baseline_stamp


def _baseline_stamp(folder: Path | None) -> object:
    return file_stamp(folder / BASELINE_FILE) if folder else None
