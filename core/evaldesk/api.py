"""The Python API. It uses the same ledger as the commands, so the workstation shows its runs."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.verdict import Outcome, Reason, Verdict
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.text import visible
from evaldesk.suite.suite import Suite
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import review_runs
from evaldesk.workflows.review.results import reread
from evaldesk.workflows.runs.free_rescores import at_present_bars
from evaldesk.workflows.runs.sampling import RunOptions, run_suite

__all__ = ["Comparison", "EvaldeskError", "Gate", "Run", "compare", "gate", "run"]

RunReference = Run | str | Path
"""A run, its id or name, `latest`, or a file written by `run --json`."""


@dataclass(frozen=True, repr=False)
class Gate:
    """True only if the outcome is `pass`, so that `assert gate(...)` does what it says."""

    run: Run
    comparison: Comparison
    verdict: Verdict

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def reasons(self) -> list[Reason]:
        return self.verdict.reasons

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return visible(f"<Gate {self.outcome}: {self.run.suite}, run {self.run.name}>")

    def __str__(self) -> str:
        reasons = (f"- {reason.outcome}: {reason.message}" for reason in self.reasons)
        return visible(
            "\n".join(
                [f"{self.outcome.upper()}: {self.run.suite}, run {self.run.name}", self.verdict.sentence, *reasons]
            )
        )


def run(
    suite: str | Path,
    *,
    name: str = "",
    repeats: int | None = None,
    concurrency: int | None = None,
    only: str | None = None,
    overrides: Sequence[str] = (),
    reuse: bool = False,
    budget: float | None = None,
) -> Run:
    """Run the suite in a folder. A run that had to stop comes back with the status `interrupted`."""
    with _project(suite) as project:
        options = RunOptions(name, repeats, concurrency, only, reuse, budget=budget)
        made = _run(project, project.load_suite(suite, overrides), options)
        return reread(project, made)


def compare(baseline: RunReference, candidate: RunReference) -> Comparison:
    """Two runs case by case, with reviewers' labels applied."""
    with _project() as project:
        first = _stored(project, baseline)
        second = _stored(project, candidate, first.suite if candidate == "latest" else None)
        return review_runs(project, first, second).comparison


def gate(
    suite: str | Path,
    run: RunReference | None = None,
    *,
    name: str = "",
    repeats: int | None = None,
    concurrency: int | None = None,
    overrides: Sequence[str] = (),
    judge: bool = True,
    budget: float | None = None,
) -> Gate:
    """Decide on the given run, making no calls, or else on a new one that is sampled until its doubts are settled."""
    with _project(suite) as project:
        loaded = project.load_suite(suite, overrides)
        options = RunOptions(name, repeats, concurrency, judged=judge, settle=True, budget=budget)
        if run is None:
            chosen = _run(project, loaded, options)
            loaded = project.load_suite(suite, overrides)  # it may have been edited meanwhile
        elif name or repeats or concurrency or budget:
            raise EvaldeskError("A stored run is decided as it is: leave out name, repeats, concurrency and budget.")
        else:
            chosen = at_present_bars(project, loaded, _stored(project, run, loaded.name))
        gated = gate_run(project, loaded, chosen, checks_only=not judge)
        return Gate(gated.review.run, gated.review.comparison, gated.verdict)


@contextmanager
def _project(suite: Path | str = "") -> Iterator[Project]:
    project = Project.find().holding(Path(suite))
    with closing(project.ledger):
        yield project


def _stored(project: Project, reference: RunReference, suite: str | None = None) -> Run:
    return find_or_import_run(project, reference.id if isinstance(reference, Run) else str(reference), suite)


def _run(project: Project, suite: Suite, options: RunOptions) -> Run:
    for name, value in {"repeats": options.repeats, "concurrency": options.concurrency}.items():
        if value is not None and not 1 <= value <= 1000:
            raise EvaldeskError(f"{name} must be from 1 to 1000, not {value}.")
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A run has an event loop of its own, and this thread already has one, as in a notebook or an async test.
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(run_suite, project, suite, options).result()
            finally:
                thread.submit(project.ledger.close)
    return run_suite(project, suite, options)
