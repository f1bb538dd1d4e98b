"""A pool of processes that each call one of the user's functions, one call at a time."""

import asyncio
import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evaldesk.records.errors import StopRun
from evaldesk.records.values import Json, dump, parse
from evaldesk.workers.processes import MAX_REPLY_BYTES, Capture, Processes

START_SECONDS = 300

Touched = dict[str, int | None]
"""Newly used paths of the project, each with its modification time when it was read, or None if it was written."""


@dataclass(slots=True)
class Returned:
    value: Json = None
    failure: str | None = None
    outage: str | None = None
    latency: float | None = None
    log: str = ""
    touched: Touched | None = None


@dataclass(frozen=True, slots=True)
class Workplace:
    """Where users' code runs."""

    folder: Path
    root: Path
    interpreter: str | None = None
    on_touch: Callable[[Touched], None] | None = None

    def python(self) -> str:
        """The named interpreter, else the nearest virtual environment's, else the active one's, else ours."""
        if self.interpreter:
            return str(self.folder / self.interpreter) if Path(self.interpreter).parent.name else self.interpreter
        places = [place for place in (self.folder, *self.folder.parents) if place.is_relative_to(self.root)]
        environments = [place / name for place in places or [self.folder] for name in (".venv", "venv")]
        environments += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
        program = "Scripts/python.exe" if os.name == "nt" else "bin/python"
        return next((str(each / program) for each in environments if (each / program).exists()), sys.executable)


class FunctionPool:
    """Grows towards as many processes as there are calls at once. A call takes whichever is free first."""

    def __init__(self, reference: str, place: Workplace, timeout: float) -> None:
        self._reference, self._place, self._timeout = reference, place, timeout
        self._processes = Processes()
        self._free: asyncio.Queue[_Worker | StopRun] = asyncio.Queue()
        self._workers: set[_Worker] = set()
        self._starting: set[asyncio.Task[None]] = set()
        self._calls = 0
        self._most = math.inf

    async def start(self) -> None:
        """Load the function once, so that one that cannot load stops the run before it begins."""
        worker = _Worker(self._processes)
        self._workers.add(worker)
        await self._load(worker)
        self._free.put_nowait(worker)

    async def call(self, *arguments: Json) -> Returned:
        self._calls += 1
        try:
            worker = await self._take()
            returned = await worker.exchange(dump(arguments).encode() + b"\n", self._timeout)
        finally:
            self._calls -= 1
        self._report(returned)
        if worker.alive:
            self._free.put_nowait(worker)
        else:
            await self._drop(worker)
        return returned

    async def close(self) -> None:
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        await asyncio.gather(*(worker.close() for worker in self._workers))
        self._workers.clear()
        self._processes.close()

    async def _take(self) -> "_Worker":
        while True:
            self._grow()
            free = await self._free.get()
            if isinstance(free, StopRun):
                self._free.put_nowait(free)
                raise free
            if free.alive:
                return free
            await self._drop(free)

    async def _drop(self, worker: "_Worker") -> None:
        await worker.close()
        self._workers.discard(worker)
        self._grow()

    def _grow(self) -> None:
        while len(self._workers) < min(self._calls, self._most):
            worker = _Worker(self._processes)
            self._workers.add(worker)
            task = asyncio.create_task(self._add(worker))
            self._starting.add(task)
            task.add_done_callback(self._starting.discard)

    async def _add(self, worker: "_Worker") -> None:
        try:
            await self._load(worker)
        except StopRun as error:
            # An agent that takes a port or a lock on import loads only once: those that did load do the work.
            await worker.close()
            self._workers.discard(worker)
            self._most = len(self._workers)
            if not self._workers:
                self._free.put_nowait(error)
        else:
            self._free.put_nowait(worker)

    async def _load(self, worker: "_Worker") -> None:
        await worker.start(self._reference, self._place)
        loaded = await worker.exchange(b"", START_SECONDS)
        if loaded.failure:
            problem = f"{loaded.failure}\n{loaded.log}".strip()
            raise StopRun(f"{self._reference} cannot start in {self._place.python()}:\n{problem}")
        self._report(loaded)

    def _report(self, returned: Returned) -> None:
        if returned.touched and self._place.on_touch:
            self._place.on_touch(returned.touched)


class _Worker:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._process: asyncio.subprocess.Process | None = None
        self._log: Capture | None = None
        self._idle = False

    @property
    def alive(self) -> bool:
        return self._idle and self._process is not None and self._process.returncode is None

    async def start(self, reference: str, place: Workplace) -> None:
        root = place.root if place.folder.is_relative_to(place.root) else place.folder
        try:
            self._log = Capture()
            self._process = await self._processes.start(
                *(place.python(), Path(__file__).with_name("child.py"), reference, root),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=self._log.file,
                cwd=place.folder,
                env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
                limit=MAX_REPLY_BYTES,
            )
        except OSError as error:
            raise StopRun(f'Cannot start {place.python()}: {error.strerror}. Check "interpreter".') from error
        self._limit_log()

    def _limit_log(self) -> None:
        """A function that prints without end must not fill the disk before it times out."""
        if self._process and self._log:
            if self._log.size > MAX_REPLY_BYTES:
                self._log.take()
            asyncio.get_running_loop().call_later(0.5, self._limit_log)

    async def exchange(self, request: bytes, timeout: float) -> Returned:
        process = self._process
        assert process and process.stdin and process.stdout and self._log
        self._idle = False
        try:
            async with asyncio.timeout(timeout):
                process.stdin.write(request)
                if line := await process.stdout.readline():
                    self._idle = True
                    return Returned(**parse(line.decode()), log=self._log.take())
                failure = f"The process ended with exit status {await process.wait()}."
        except TimeoutError:
            failure = f"No answer within {timeout:g} seconds."
        except (ValueError, RecursionError):
            failure = f"The answer is over the limit of {MAX_REPLY_BYTES >> 20} MiB, or nested too deeply."
        self._idle = False
        return Returned(failure=failure, log=self._log.take())

    async def close(self) -> None:
        if (process := self._process) and process.stdin:
            process.stdin.close()
            if self.alive:
                # An idle worker ends by itself, after running the agent's exit handlers.
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), 0.5)
            self._process = None
            await self._processes.end(process)
        if self._log:
            self._log.close()
