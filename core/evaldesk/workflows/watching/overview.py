"""A project at a glance: its suites, where each stands at the gate, and the runs under way."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evaldesk.comparison.verdict import Verdict
from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.overview import group_means, latest_failures, running_ids, suite_stamps
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.ledger.samples import error_reasons
from evaldesk.provenance.stamps import files_stamp
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.records.runs import Run
from evaldesk.records.samples import Failure
from evaldesk.records.scorers import TARGET, ScorerId
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import recent_runs

RATE_SECONDS = 30
"""A rate is measured over so much of the recent past."""
MOST_FAILURES = 4
_SEARCH_SECONDS = 3
_PASS_SECONDS = 30

GroupMeans = Mapping[str, tuple[float | None, float | None]]
"""Each group's mean latency and cost for a planned sample."""


class WatchedSuite(NamedTuple):
    name: str
    folder: Path | None
    """None for a suite that only the ledger knows."""
    newest: Run | None
    """Its newest candidate."""
    ledger_stamp: int
    files_stamp: int
    has_traces: bool = False

    @property
    def stamps(self) -> tuple[int, int]:
        return self.ledger_stamp, self.files_stamp


@dataclass(frozen=True, slots=True)
class GateStatus:
    """A suite's newest candidate at the gate."""

    problem: str = ""
    """Why the suite does not load."""
    runnable: bool = False
    verdict: Verdict | None = None
    pass_rate: float | None = None
    """None unless it covers every case of the run."""
    baseline_run: str | None = None
    checked_at: float = field(default_factory=time.monotonic)

    @property
    def due(self) -> bool:
        """A pass is checked again now and then, since the stamps miss a case file outside the suite's folder."""
        return bool(self.verdict and self.verdict.passed) and time.monotonic() - self.checked_at > _PASS_SECONDS


class LiveRun(NamedTuple):
    run: Run
    counts: Sequence[tuple[float, int]]
    """Recent times, each with the samples that were done by then."""
    rate: float | None
    """Samples a second."""
    failures: Sequence[Failure]
    """Newest first."""

    @property
    def seconds_left(self) -> float | None:
        return max(0, self.run.progress.planned - self.run.progress.done) / self.rate if self.rate else None


class RunHistory(NamedTuple):
    runs: list[Run]
    """Newest first."""
    approvals: dict[str, Approval]
    """By run."""


class Overview(NamedTuple):
    suites: Sequence[WatchedSuite] = ()
    running: Sequence[LiveRun] = ()
    searched_at: float = float("-inf")
    """When the disk was last searched for suites and changes."""


def overview(project: Project, earlier: Overview, search: bool = False) -> Overview:
    """Cheap enough to ask a few times a second. A suite's stamps say when what is dearer must be worked out again."""
    ledger, searched_at = project.ledger, earlier.searched_at
    folders = {each.name: each.folder for each in earlier.suites if each.folder}
    files_stamps = {each.name: each.files_stamp for each in earlier.suites}
    if search or time.monotonic() - searched_at > _SEARCH_SECONDS:
        searched_at, folders, files_stamps = time.monotonic(), project.suites(), {}
    stamps, suites = suite_stamps(ledger), []
    running = [run for id in running_ids(ledger) if (run := get_run(ledger, id)) and run.status == "running"]
    for name in sorted(stamps.keys() | folders.keys(), key=lambda name: (name not in folders, name)):
        folder, newest = folders.get(name), next(iter(list_runs(ledger, name, "candidate", 1)), None)
        files = files_stamps[name] if name in files_stamps else files_stamp(folder, newest)
        # A process that dies writes nothing, so who is alive is part of the stamp.
        stamp = hash((stamps.get(name), *(run.id for run in running if run.suite == name)))
        suites.append(WatchedSuite(name, folder, newest, stamp, files, bool(list_runs(ledger, name, "production", 1))))
    before = {live.run.id: live for live in earlier.running}
    return Overview(suites, [_follow(project, run, before.get(run.id)) for run in running], searched_at)


def _follow(project: Project, run: Run, before: LiveRun | None) -> LiveRun:
    counts, now, progress = list(before.counts if before else ()), time.monotonic(), run.progress
    if not counts or counts[-1][1] != progress.done:
        counts.append((now, progress.done))
    while len(counts) > 2 and now - counts[1][0] > RATE_SECONDS:
        del counts[0]
    since, done_then = counts[0]
    rate = (progress.done - done_then) / (now - since) if progress.done > done_then else None
    bad = progress.failed + progress.errored
    if before and before.run.progress.failed + before.run.progress.errored == bad:
        return LiveRun(run, counts, rate, before.failures)
    return LiveRun(run, counts, rate, latest_failures(project.ledger, run.id, min(bad, MOST_FAILURES)))


def gate_status(project: Project, watched: WatchedSuite) -> GateStatus:
    from evaldesk.suite.baseline_file import baseline_of
    from evaldesk.workflows.gate.verdict import gate_run

    try:
        folder, here = watched.folder or project.folder_of(watched.name), Path.cwd()
        # An error names its file as the suite was named, and a screen has little room.
        suite = project.load_suite(folder.relative_to(here) if folder.is_relative_to(here) else folder)
        verdict = rate = None
        if watched.newest and watched.newest.status != "running":
            gated = gate_run(project, suite, watched.newest)
            baseline, verdict, total = gated.facts.baseline, gated.verdict, gated.review.run.summary.total
            rate = total.rate if total.rated == total.cases else None
        else:
            baseline = baseline_of(suite)
    except EvaldeskError as error:
        return GateStatus(str(error))
    return GateStatus("", suite.target is not None, verdict, rate, baseline.run if baseline else None)


def history(project: Project, suite: str) -> RunHistory:
    return RunHistory(recent_runs(project, suite), {each.run: each for each in get_approvals(project.ledger, suite)})


def commonest_error(project: Project, run: Run) -> tuple[ScorerId, str, int] | None:
    """Its scorer, its words, and how often it came."""
    return (
        next(iter(error_reasons(project.ledger, run.id)), None) if run.progress.errored or run.progress.failed else None
    )


def latest_crash(project: Project, run: Run) -> Failure | None:
    """Of the agent, among the last few failures."""
    failures = latest_failures(project.ledger, run.id, min(run.progress.failed, 20)) if run.progress.failed else ()
    return next((each for each in failures if (each.verdict, each.scorer) == ("fail", TARGET)), None)


def group_measures(project: Project, runs: Sequence[Run]) -> dict[tuple[str, int], GroupMeans]:
    """By each run's id and count of samples. This reads the samples."""
    return {(run.id, run.progress.done): group_means(project.ledger, run.id) for run in runs}
