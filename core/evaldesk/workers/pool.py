"""A pool of processes that each call one of the user's functions, one call at a time."""

import asyncio
import os
import signal
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evaldesk.records.errors import StopRun
from evaldesk.records.values import Json, dump, parse

START_SECONDS = 300
MAX_REPLY_BYTES = 64 << 20
MAX_LOG_BYTES = 64 << 10


@dataclass(slots=True)
class Returned:
    value: Json = None
    failure: str | None = None
    outage: str | None = None
    latency: float | None = None
    log: str = ""
    read: list[str] = field(default_factory=list)
    """Files of the project that were newly read, and likewise written."""
    written: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Workplace:
    """Where users' code runs."""

    folder: Path
    root: Path
    interpreter: str | None = None

    def python(self) -> str:
        """The named interpreter, else the nearest virtual environment's, else the active one's, else ours."""
        if self.interpreter:
            return str(self.folder / self.interpreter) if Path(self.interpreter).parent.name else self.interpreter
        places = [place for place in (self.folder, *self.folder.parents) if place.is_relative_to(self.root)]
        environments = [place / name for place in places or [self.folder] for name in (".venv", "venv")]
        environments += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
        program = "Scripts/python.exe" if os.name == "nt" else "bin/python"
        return next((str(each / program) for each in environments if (each / program).exists()), sys.executable)


def kill_group(process: asyncio.subprocess.Process) -> None:
    """End a process that leads its own session, and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        if os.name == "nt":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


class FunctionPool:
    """Grows to as many processes as there are calls at once."""

    def __init__(self, reference: str, place: Workplace, timeout: float) -> None:
        self._reference, self._place, self._timeout = reference, place, timeout
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()

    async def start(self) -> Returned:
        """Load the function once, so that one that cannot load stops the run before it begins."""
        worker, loaded = await self._spawn()
        self._idle.append(worker)
        return loaded

    async def call(self, *arguments: Json) -> Returned:
        worker = self._idle.pop() if self._idle else (await self._spawn())[0]
        returned = await worker.exchange(dump(arguments).encode() + b"\n", self._timeout)
        if worker.alive:
            self._idle.append(worker)
        else:
            self._all.discard(worker)
            await worker.close()
        return returned

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._all))
        self._all.clear()
        self._idle.clear()

    async def _spawn(self) -> tuple["_Worker", Returned]:
        worker = _Worker()
        await worker.start(self._reference, self._place)
        self._all.add(worker)
        loaded = await worker.exchange(b"", START_SECONDS)
        if loaded.failure:
            raise StopRun(f"{self._reference} cannot start in {self._place.python()}:\n{loaded.failure}\n{loaded.log}")
        return worker, loaded


class _Worker:
    alive = True

    async def start(self, reference: str, place: Workplace) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._logged = 0
        root = place.root if place.folder.is_relative_to(place.root) else place.folder
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(place.python(), Path(__file__).with_name("child.py"), reference, root, str(os.getpid())),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=self._log,
                cwd=place.folder,
                env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
                limit=MAX_REPLY_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            raise StopRun(
                f'Cannot start {place.python()}: {error.strerror}. Check the suite\'s "interpreter".'
            ) from error

    async def exchange(self, request: bytes, timeout: float) -> Returned:
        assert self._process.stdin and self._process.stdout
        try:
            async with asyncio.timeout(timeout):
                self._process.stdin.write(request)
                if line := await self._process.stdout.readline():
                    return Returned(**parse(line.decode()), log=self._new_log())
                failure = f"The process ended with exit status {await self._process.wait()}."
        except TimeoutError:
            failure = f"No answer within {timeout:g} seconds."
        except ValueError:
            failure = f"The answer is over the limit of {MAX_REPLY_BYTES >> 20} MiB."
        self.alive = False
        return Returned(failure=failure, log=self._new_log())

    async def close(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        if self.alive:
            # An idle worker ends by itself, after running the agent's exit handlers.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 0.5)
        kill_group(self._process)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.communicate(), 2)
        self._log.close()

    def _new_log(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        if size == self._logged:
            return ""
        self._log.seek(max(self._logged, size - MAX_LOG_BYTES))
        self._logged = size
        return self._log.read().decode(errors="replace")
