"""One process's spell of work on a run, from starting the target to recording how the run ended."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Self

from evaldesk.comparison.sampling import Want
from evaldesk.ledger.cases import add_cases, get_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.results import recount
from evaldesk.ledger.runs import save_run, set_cancelled
from evaldesk.ledger.samples import next_numbers
from evaldesk.provenance.final_hashes import FinalHashes
from evaldesk.provenance.recorder import SourceRecorder
from evaldesk.records.cases import Case
from evaldesk.records.errors import OverBudget, StopRun
from evaldesk.records.runs import NotStarted, Run
from evaldesk.records.values import now
from evaldesk.running.engine import Engine, Task
from evaldesk.suite.suite import Suite


class Session:
    """Once it has begun, a StopRun leaves the run `interrupted` with its reason, and goes no further."""

    def __init__(
        self, ledger: Ledger, suite: Suite, run: Run, engine: Engine, sources: SourceRecorder, concurrency: int
    ) -> None:
        assert engine.target
        self.suite, self.run, self.target = suite, run, engine.target
        self._ledger, self._engine, self._sources, self._concurrency = ledger, engine, sources, concurrency
        self.final_hashes = FinalHashes(ledger, run, suite)
        self._begun = False

    async def __aenter__(self) -> Self:
        try:
            await self._engine.start()
        except BaseException as error:
            await self._engine.close()
            if isinstance(error, StopRun):
                raise NotStarted(replace(self.run, stop_reason=str(error))) from error
            raise
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        try:
            if not self._begun:
                return False
            if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
                self._end("Interrupted.")
            elif error is None or isinstance(error, StopRun):
                self.run.over_budget = isinstance(error, OverBudget)
                self._end(str(error) if error else None)
            return isinstance(error, StopRun)
        finally:
            await self._engine.close()
            if self._begun:  # only now, since a process may write as it ends
                self._sources.end()
                self.final_hashes.save(self._sources.unfingerprinted())

    def begin(self, new_cases: Sequence[Case] = ()) -> None:
        ledger, run = self._ledger, self.run
        run.status, run.stop_reason, run.finished_at = "running", None, None
        run.over_budget = False
        with ledger.transaction():
            save_run(ledger, run)
            set_cancelled(ledger, run.id, False)
            add_cases(ledger, run.id, new_cases)
        self._begun, self._sources.on_change = True, lambda: save_run(ledger, run)

    async def draw(self, tasks: Iterable[Task]) -> None:
        await self._engine.work(tasks, self._concurrency)

    async def draw_more(self, wants: Sequence[Want]) -> None:
        ledger, run = self._ledger, self.run
        cases = {case.id: case for case in get_cases(ledger, run.id, [want.case_id for want in wants])}
        numbers, tasks = next_numbers(ledger, run.id, cases), []
        for id, purpose, samples in wants:
            for _ in range(samples):
                tasks.append(Task(cases[id], numbers[id], purpose))
                numbers[id] += 1
        run.progress.planned = run.progress.done + len(tasks)
        await self.draw(tasks)

    def _end(self, stop_reason: str | None) -> None:
        ledger, run = self._ledger, self.run
        recount(ledger, run)
        run.status, run.stop_reason, run.finished_at = "interrupted" if stop_reason else "complete", stop_reason, now()
        if not stop_reason:
            run.progress.planned = run.progress.done
        save_run(ledger, run)
