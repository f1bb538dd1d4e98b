"""A worker's one event loop. An agent's clients belong to the loop that first used them, so all jobs share it.

A job that blocks the loop keeps the others waiting. The loop notes who holds it and who waits, so that the wait counts
in neither their latency nor their time limit.
"""

from __future__ import annotations

import asyncio
import selectors
import sys
import threading
from contextlib import suppress
from time import perf_counter, sleep
from typing import Any

from .channel import CURRENT

LONG_WAIT = 0.05
"""Seconds. Shorter waits are the usual price of taking turns."""
_GLANCE = 0.02


class _Selector(selectors.DefaultSelector):
    """Knows when a socket became ready, even if the loop was blocked then."""

    def __init__(self) -> None:
        super().__init__()
        self._first_seen: dict[int, float] = {}
        self.since: float | None = None
        """Of the sockets that were last handed to the loop, if they had to wait."""

    def glance(self) -> None:
        with suppress(OSError, ValueError):
            for key, _ in super().select(0):
                self._first_seen.setdefault(key.fd, perf_counter())

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events, seen = super().select(0 if self._first_seen else timeout), dict(self._first_seen)
        self.since = min((seen[key.fd] for key, _ in events if key.fd in seen), default=None)
        # Only those that waited alike go together. The others are still ready the next time.
        later = {key.fd: seen.get(key.fd) for key, _ in events if seen.get(key.fd) != self.since}
        if self.since is not None:
            later = {fd: at for fd, at in later.items() if at is None or at > self.since + _GLANCE / 2}
        self._first_seen = {fd: at for fd, at in later.items() if at is not None}
        return [event for event in events if event[0].fd not in later]


if sys.platform == "win32":
    _Base = asyncio.ProactorEventLoop
else:
    _Base = asyncio.SelectorEventLoop


class SharedLoop(_Base):
    def __init__(self) -> None:
        self._sockets = _Selector()
        self._step: tuple[Any, float] | None = None
        """The job that holds the loop, and since when."""
        self._handed_on: float | None = None
        self._held = 0.0
        super().__init__(None if sys.platform == "win32" else self._sockets)

    def serve(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # a task's own exit, which its job reports
                return self.run_forever()

    @property
    def holder(self) -> Any:
        step = self._step
        return step and step[0]

    def held_by_others(self, job: Any) -> float:
        """Seconds so far. Only the difference between two readings means anything."""
        step = self._step
        now = perf_counter() - step[1] if step and step[0] is not job else 0
        return float(self._held + now - job.held)

    def call_soon(self, callback: Any, *arguments: Any, context: Any = None) -> Any:  # type: ignore[override]
        # What a timer or a socket sets off has been ready for as long as that has.
        ready = self._handed_on if self._step else self._sockets.since
        return super().call_soon(self._take_step, callback, arguments, ready or perf_counter(), context=context)

    def call_soon_threadsafe(self, callback: Any, *arguments: Any, context: Any = None) -> Any:  # type: ignore[override]
        return super().call_soon_threadsafe(self._take_step, callback, arguments, perf_counter(), context=context)

    def call_at(self, when: float, callback: Any, *arguments: Any, context: Any = None) -> Any:  # type: ignore[override]
        ready = perf_counter() + max(when - self.time(), 0)
        return super().call_at(when, self._take_step, callback, arguments, ready, context=context)

    def _take_step(self, callback: Any, arguments: Any, ready: float) -> None:
        job, start = CURRENT.get(), perf_counter()
        if job and (wait := start - max(ready, job.last_step)) >= LONG_WAIT:
            job.waited += wait
        self._step, self._handed_on = (job, start), None if job else ready
        try:
            callback(*arguments)
        finally:
            end, self._step = perf_counter(), None
            self._held += end - start
            if job:
                job.held += end - start
                job.last_step = end

    def _watch(self) -> None:
        while True:
            sleep(_GLANCE)
            if self._step:
                self._sockets.glance()


class BorrowedLoop(asyncio.AbstractEventLoop):
    """The shared loop, as a sync job's thread sees it: this is how a framework's `run_sync` gets there."""

    def __init__(self, loop: SharedLoop) -> None:
        self._loop = loop

    def run_until_complete(self, awaitable: Any) -> Any:
        async def outcome() -> Any:
            try:
                return await awaitable, None
            except BaseException as error:  # an exit or a cancellation must reach the caller too
                return None, error

        value, error = asyncio.run_coroutine_threadsafe(outcome(), self._loop).result()
        if error:
            raise error
        return value

    def create_task(self, coroutine: Any, **options: Any) -> Any:  # type: ignore[override]
        async def created() -> Any:
            return self._loop.create_task(coroutine, **options)

        return self.run_until_complete(created())

    def run_in_executor(self, executor: Any, function: Any, *arguments: Any) -> Any:  # type: ignore[override]
        async def called() -> Any:
            return await self._loop.run_in_executor(executor, function, *arguments)

        return self.create_task(called())

    def is_running(self) -> bool:
        return False

    def is_closed(self) -> bool:
        return False

    def close(self) -> None:
        pass

    async def shutdown_asyncgens(self) -> None:
        """They may be another job's."""


def lend_to_asyncio_run(borrowed: BorrowedLoop) -> None:
    """`asyncio.run` would give each job a loop of its own, and their common client would then serve the wrong one."""
    own = asyncio.run

    def run(main: Any, **options: Any) -> Any:
        job = CURRENT.get()
        borrows = job and not job.alone and job.thread == threading.get_ident()
        return borrowed.run_until_complete(main) if borrows else own(main, **options)

    asyncio.run = run
