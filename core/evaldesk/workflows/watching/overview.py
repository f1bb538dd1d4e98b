"""A project at a glance: its suites, where each stands at the gate, and the runs under way."""

import os
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evaldesk.comparison.verdict import Verdict
from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.overview import group_means, latest_failures, running_ids, suite_stamps
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.provenance.stamps import files_stamp
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.records.runs import Run
from evaldesk.records.samples import Failure
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import recent_runs

RATE_SECONDS = 30
"""A rate is measured over so much of the recent past."""
MOST_FAILURES = 4
_SEARCH_SECONDS = 3
_PASS_SECONDS = 30


class Listed(NamedTuple):
    name: str
    folder: Path | None
    """None for a suite that only the ledger knows."""
    newest: Run | None
    """Its newest candidate."""
    ledger_stamp: int
    files_stamp: int

    @property
    def stamps(self) -> tuple[int, int]:
        return self.ledger_stamp, self.files_stamp


@dataclass(frozen=True, slots=True)
class Standing:
    """A suite's newest candidate at the gate."""

    problem: str = ""
    """Why the suite does not load."""
    runnable: bool = False
    cases: int = 0
    verdict: Verdict | None = None
    pass_rate: float | None = None
    """None unless it covers every case of the run."""
    baseline_run: str | None = None
    checked_at: float = field(default_factory=time.monotonic)

    @property
    def due(self) -> bool:
        """A pass is checked again now and then, since the stamps miss a case file outside the suite's folder."""
        return bool(self.verdict and self.verdict.passed) and time.monotonic() - self.checked_at > _PASS_SECONDS


class Live(NamedTuple):
    run: Run
    rate: float | None
    """Samples a second."""
    failures: list[Failure]
    """Newest first."""

    @property
    def seconds_left(self) -> float | None:
        return max(0, self.run.progress.planned - self.run.progress.done) / self.rate if self.rate else None


class History(NamedTuple):
    runs: list[Run]
    """Newest first."""
    approvals: dict[str, Approval]
    """By run."""


class Watcher:
    """Cheap enough to ask a few times a second. A suite's stamps say when what is dearer must be worked out again."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folders: dict[str, Path] = {}
        self._files_stamps: dict[str, int] = {}
        self._searched_at = float("-inf")
        self._seen: dict[str, deque[tuple[float, int]]] = {}
        self._live: dict[str, Live] = {}

    def look_again(self) -> None:
        """Make the next look search the disk, however recently it was searched."""
        self._searched_at = float("-inf")

    def look(self) -> tuple[list[Listed], list[Live]]:
        ledger = self._project.ledger
        if time.monotonic() - self._searched_at > _SEARCH_SECONDS:
            self._searched_at, self._files_stamps = time.monotonic(), {}
            self._folders = self._project.suites()
        stamps, suites = suite_stamps(ledger), []
        running = [run for id in running_ids(ledger) if (run := get_run(ledger, id)) and run.status == "running"]
        self._live = {run.id: self._follow(run) for run in running}
        self._seen = {id: self._seen[id] for id in self._live}
        for name in sorted(stamps.keys() | self._folders.keys()):
            folder, newest = self._folders.get(name), next(iter(list_runs(ledger, name, "candidate", 1)), None)
            if name not in self._files_stamps:
                self._files_stamps[name] = files_stamp(folder, newest)
            # A process that dies writes nothing, so who is alive is part of the stamp.
            stamp = hash((stamps.get(name), *(run.id for run in running if run.suite == name)))
            suites.append(Listed(name, folder, newest, stamp, self._files_stamps[name]))
        return suites, list(self._live.values())

    def _follow(self, run: Run) -> Live:
        seen, now, progress = self._seen.setdefault(run.id, deque()), time.monotonic(), run.progress
        if not seen or seen[-1][1] != progress.done:
            seen.append((now, progress.done))
        while len(seen) > 2 and now - seen[1][0] > RATE_SECONDS:
            seen.popleft()
        since, done_then = seen[0]
        rate = (progress.done - done_then) / (now - since) if progress.done > done_then else None
        before, bad = self._live.get(run.id), progress.failed + progress.errored
        if before and before.run.progress.failed + before.run.progress.errored == bad:
            return Live(run, rate, before.failures)
        return Live(run, rate, latest_failures(self._project.ledger, run.id, min(bad, MOST_FAILURES)))


def standing(project: Project, listed: Listed) -> Standing:
    from evaldesk.suite.baseline_file import baseline_of
    from evaldesk.workflows.gate.verdict import gate_run

    try:
        suite = project.load_suite(listed.folder or project.folder_of(listed.name))
        verdict = rate = None
        if listed.newest and listed.newest.status != "running":
            gated = gate_run(project, suite, listed.newest)
            baseline, verdict, total = gated.facts.baseline, gated.verdict, gated.review.run.summary.total
            rate = total.rate if total.rated == total.cases else None
        else:
            baseline = baseline_of(suite)
    except EvaldeskError as error:
        return Standing(str(error).replace(f"{project.root}{os.sep}", ""))
    return Standing("", suite.target is not None, len(suite.cases), verdict, rate, baseline.run if baseline else None)


def history(project: Project, suite: str) -> History:
    return History(recent_runs(project, suite), {each.run: each for each in get_approvals(project.ledger, suite)})


class RunMeasures(NamedTuple):
    pass_rate: float | None
    cost: float | None
    """The target's mean for a planned sample, like `latency`."""
    latency: float | None


def measures(project: Project, run: Run, group: str | None) -> RunMeasures:
    """Of the whole run, which is read from its summary, or of one group, which reads its samples."""
    if group is None:
        return RunMeasures(run.pass_rate, run.summary.cost, run.summary.latency)
    if group not in run.summary.groups:
        return RunMeasures(None, None, None)
    latency, cost = group_means(project.ledger, run.id).get(group, (None, None))
    return RunMeasures(run.summary.groups[group].rate, cost, latency)
