"""Running a suite, and drawing further samples for a run."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from evaldesk.comparison.sampling import Want, next_samples, suspects
from evaldesk.ledger.cases import add_cases, get_cases
from evaldesk.ledger.locks import working_on
from evaldesk.ledger.results import get_results, recount
from evaldesk.ledger.runs import get_run, save_run, set_cancelled
from evaldesk.ledger.samples import next_numbers
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError, StopRun
from evaldesk.records.filters import matches, parse_filter
from evaldesk.records.results import count
from evaldesk.records.runs import Run
from evaldesk.records.text import listed
from evaldesk.records.values import as_text, now
from evaldesk.running import provenance
from evaldesk.running.engine import Engine, Task
from evaldesk.running.saver import OnProgress
from evaldesk.running.tasks import planned_tasks, reusable_runs, reusing_tasks, unfinished_tasks
from evaldesk.suite.suite import Suite
from evaldesk.targets.base import Target
from evaldesk.targets.choose import make_target
from evaldesk.workers.pool import Workplace
from evaldesk.workflows.gate import baseline_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.review import review_against


@dataclass(frozen=True, slots=True)
class RunOptions:
    name: str = ""
    repeats: int | None = None
    concurrency: int | None = None
    only: str | None = None
    reuse: bool = False
    judged: bool = True
    settle: bool = False
    """Afterwards, sample more wherever the comparison with the baseline is in doubt."""
    budget: float | None = None
    batch: bool = False


class Interrupted(KeyboardInterrupt):
    def __init__(self, run: Run) -> None:
        self.run = run


def run_suite(project: Project, suite: Suite, options: RunOptions, on_progress: OnProgress | None = None) -> Run:
    """A run that had to stop comes back `interrupted`, with its reason."""
    if options.name == "latest":
        raise EvaldeskError('"latest" always means the newest run. Choose another name.')
    baseline = baseline_of(suite)
    chosen = _choose(suite, options.only)
    run = Run(
        suite=suite.name,
        name=options.name,
        only=options.only if len(chosen) < len(suite.cases) else None,
        judged=options.judged or not suite.rubrics,
        baseline=baseline.hash if baseline else None,
        options={"overrides": suite.overrides, "settle": options.settle},
        provenance=provenance.surroundings(suite.folder),
    )

    async def work() -> None:
        async with _drawing(project, suite, run, options.concurrency, on_progress) as drawing:
            sources = reusable_runs(project.ledger, suite) if options.reuse and drawing.target.can_repeat else []
            cases = [_planned(case, drawing.target, options.repeats) for case in chosen]
            run.progress.planned = sum(case.repeats for case in cases)
            for source in sources:
                run.provenance.files |= source.provenance.files
            provenance.record_scoring(project.ledger, run, suite)
            provenance.record_target(project.ledger, run, suite)
            drawing.begin(cases)
            await drawing.draw(reusing_tasks(project.ledger, cases, sources) if sources else planned_tasks(cases))
            if options.settle:
                await drawing.settle()

    return _finish(project, run, work)


def resume_run(
    project: Project, run: Run, concurrency: int | None = None, on_progress: OnProgress | None = None, *rest: object
) -> Run:
    """Draw and score only what is missing or errored."""
    return _continue(project, run, concurrency, on_progress, lambda drawing: drawing.settle(run.options.get("settle")))


def settle_run(project: Project, run: Run, case_ids: Collection[str] | None = None) -> Run:
    """Confirm or clear the given suspects, or settle all that is in doubt."""
    return _continue(project, run, None, None, lambda drawing: drawing.settle(only=case_ids), more=True)


def deepen_run(
    project: Project,
    run: Run,
    samples: int,
    case_ids: Collection[str] | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Bring each case, or each given one, up to so many samples that were not drawn out of doubt."""

    async def deepen(drawing: _Drawing) -> None:
        wants = [
            Want(id, "deepen", samples - count(case.marks, case.scorers, "planned", "deepen").scored)
            for id, case in get_results(project.ledger, run.id).items()
            if case_ids is None or id in case_ids
        ]
        await drawing.draw_more(wants)

    return _continue(project, run, None, on_progress, deepen, more=True)


def cancel_run(project: Project, run: Run) -> None:
    """Ask the run's process, wherever it was started, to stop. What has finished is kept."""
    set_cancelled(project.ledger, run.id, True)


def _continue(
    project: Project,
    run: Run,
    concurrency: int | None,
    on_progress: OnProgress | None,
    then: Callable[["_Drawing"], Coroutine[Any, Any, None]],
    more: bool = False,
) -> Run:
    if not run.provenance.target:
        raise EvaldeskError(f"Run {run.name} was imported, so there is no target to sample.")
    suite = project.load_suite(project.folder_of(run.suite), run.options.get("overrides", []))
    if changed := provenance.changes_since(run, suite):
        raise EvaldeskError(f"Changed since run {run.name}: {listed(changed)}. Samples would mix; start a new run.")

    async def work() -> None:
        async with _drawing(project, suite, run, concurrency, on_progress) as drawing:
            if more and not drawing.target.can_repeat:
                raise EvaldeskError("A recorded target has no further samples to give.")
            cases = get_cases(project.ledger, run.id)
            recount(project.ledger, run)
            drawing.begin()
            await drawing.draw(unfinished_tasks(project.ledger, run, cases))
            await then(drawing)

    return _finish(project, run, work)


def _finish(project: Project, run: Run, work: Callable[[], Coroutine[Any, Any, None]]) -> Run:
    with working_on(project.ledger, run.id):
        try:
            asyncio.run(work())
        except KeyboardInterrupt:
            if get_run(project.ledger, run.id):
                raise Interrupted(run) from None
            raise
    return run


@asynccontextmanager
async def _drawing(
    project: Project, suite: Suite, run: Run, concurrency: int | None, on_progress: OnProgress | None
) -> AsyncIterator["_Drawing"]:
    if suite.target is None:
        raise EvaldeskError(f'The suite {suite.name} has no "target". Add one, or use an imported run with --run.')
    place = Workplace(suite.folder, project.root, suite.interpreter)
    target = make_target(suite.target, place)
    engine = Engine(project.ledger, suite, run, place, target, on_progress)
    drawing = _Drawing(project, suite, run, target, engine, concurrency or suite.concurrency)
    try:
        await target.start()
        yield drawing
        drawing.end(None)
    except StopRun as error:
        if not drawing.begun:
            raise
        drawing.end(str(error))
    except (asyncio.CancelledError, KeyboardInterrupt):
        drawing.end("Interrupted.")
        raise
    finally:
        await asyncio.gather(target.close(), engine.close())


@dataclass
class _Drawing:
    project: Project
    suite: Suite
    run: Run
    target: Target
    engine: Engine
    concurrency: int
    begun: bool = False

    def begin(self, new_cases: Sequence[Case] = ()) -> None:
        ledger, run = self.project.ledger, self.run
        run.status, run.stop_reason, run.finished_at = "running", None, None
        provenance.record_touched(ledger, run, self.suite.folder, self.target.files)
        with ledger.transaction():
            save_run(ledger, run)
            set_cancelled(ledger, run.id, False)
            add_cases(ledger, run.id, new_cases)
        self.begun = True

    async def draw(self, tasks: Iterable[Task]) -> None:
        await self.engine.work(self._noting_files(tasks), self.concurrency)

    async def draw_more(self, wants: Sequence[Want]) -> None:
        ledger, run = self.project.ledger, self.run
        cases = {case.id: case for case in get_cases(ledger, run.id, [want.case_id for want in wants])}
        first = next_numbers(ledger, run.id)
        tasks = [
            Task(cases[id], first[id] + step, purpose) for id, purpose, samples in wants for step in range(samples)
        ]
        run.progress.planned = run.progress.done + len(tasks)
        await self.draw(tasks)

    async def settle(self, wanted: object = True, only: Collection[str] | None = None) -> None:
        baseline = baseline_of(self.suite)
        while wanted and self.target.can_repeat:
            comparison = review_against(self.project, baseline, self.run).comparison
            if only is None:
                wants = next_samples(comparison, self.suite.policy)
            else:
                wants = [want for want in suspects(comparison) if want.case_id in only]
            if not wants:
                return
            await self.draw_more(wants)

    def end(self, stop_reason: str | None) -> None:
        if not self.begun:
            return
        ledger, run = self.project.ledger, self.run
        provenance.record_touched(ledger, run, self.suite.folder, self.target.files)
        recount(ledger, run)
        run.status, run.stop_reason, run.finished_at = "interrupted" if stop_reason else "complete", stop_reason, now()
        if not stop_reason:
            run.progress.planned = run.progress.done
        save_run(ledger, run)

    def _noting_files(self, tasks: Iterable[Task]) -> Iterable[Task]:
        """Hash each file soon after the target reads it, so that an edit during the run makes the run stale."""
        noted = len(self.target.files)
        for task in tasks:
            if len(self.target.files) != noted:
                noted = len(self.target.files)
                provenance.record_touched(self.project.ledger, self.run, self.suite.folder, self.target.files)
                save_run(self.project.ledger, self.run)
            yield task


def _planned(case: Case, target: Target, repeats: int | None) -> Case:
    samples = repeats if repeats and target.can_repeat else target.samples_of(case)
    return case if samples == case.repeats else replace(case, repeats=samples)


def _choose(suite: Suite, only: str | None) -> list[Case]:
    if not only:
        return suite.cases
    terms = parse_filter(only, ("id", "group", "tag"))

    def values_of(case: Case, field: str | None) -> Sequence[str]:
        if field is None:
            return [case.id, as_text(case.input)]
        return case.tags if field == "tag" else [getattr(case, field)]

    chosen = [case for case in suite.cases if matches(terms, lambda field, case=case: values_of(case, field))]  # type: ignore[misc]
    if not chosen:
        raise EvaldeskError(f'No case of {suite.name} matches "{only}".')
    return chosen
