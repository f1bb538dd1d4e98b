"""One process that has loaded the user's function, and the jobs that it is serving."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from evaldesk.records.errors import StopRun
from evaldesk.records.values import Json, encodable, encode, parse
from evaldesk.workers.processes import MAX_LOG_BYTES, MAX_REPLY_BYTES, Capture, Processes, log_end
from evaldesk.workers.workplace import Touched, Workplace

START_SECONDS = 300
_ANYONES = "Printed by a program or thread while several samples shared the process, so perhaps by another:\n"


@dataclass(slots=True)
class Death:
    """How a process ended with jobs in it."""

    reason: str
    suspects: int
    """The jobs that were in a call."""
    explained: bool
    """Another job had hung in it, and has failed for that."""
    cleared: int = 0
    """The suspects that have since been tried alone."""
    repeated: bool = False
    """One of them broke its own process too."""


class Died(Exception):
    def __init__(self, death: Death, suspect: bool) -> None:
        self.death, self.suspect = death, suspect


@dataclass(slots=True)
class Log:
    own: str = ""
    anyones: str = ""

    def add(self, own: str = "", anyones: str = "") -> None:
        self.own, self.anyones = self.own + own, log_end(self.anyones + anyones)
        if len(self.own) > 2 * MAX_LOG_BYTES:
            self.own = log_end(self.own)

    def take(self) -> str:
        text = log_end(self.own) + (self.anyones and _ANYONES + self.anyones)
        self.own = self.anyones = ""
        return text


class Worker:
    def __init__(self, processes: Processes, place: Workplace, on_change: Callable[[], None]) -> None:
        self._processes, self._place, self._on_change = processes, place, on_change
        self._process: asyncio.subprocess.Process | None = None
        self._printed: Capture | None = None
        self._reading: asyncio.Task[None] | None = None
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._calls: set[int] = set()
        self._expiring: dict[int, asyncio.Task[None]] = {}
        self._unsent: list[bytes] = []
        self._touched: list[Touched] = []
        self._touched_since: dict[str, int | None] = {}
        """The files that no reply has named yet."""
        self._ids = count(1)
        self._death: Death | None = None
        self._hears = False
        self._beginning: int | None = None
        """An async job that has yet to get past its first step."""
        self.traits: dict[str, bool] = {}
        """What the loaded function is like."""
        self.jobs: dict[int, Log] = {}
        self.taken = False
        """By a job that is to be alone."""
        self.spent = False
        """It gets no more jobs, since one has left it in an unknown state."""

    @property
    def is_ready(self) -> bool:
        return self._hears and not (self.spent or self.taken) and self._beginning is None

    async def start(self, reference: str, setup: str) -> None:
        """Raises StopRun if the function cannot be loaded."""
        place = self._place
        root = place.watched
        try:
            self._printed = Capture()
            self._process = await self._processes.start(
                *(place.python(), Path(__file__).with_name("child") / "__main__.py", reference, setup, root),
                variables=place.variables() | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=self._printed.file,
                cwd=place.folder,
                limit=2 * MAX_REPLY_BYTES,
            )
        except OSError as error:
            raise StopRun(f'Cannot start {place.python()}: {error.strerror}. Check "interpreter".') from error
        self._replies[0] = loading = asyncio.get_running_loop().create_future()
        self._reading = asyncio.create_task(self._read(self._process))
        self._limit_log()
        await asyncio.wait([loading], timeout=START_SECONDS)
        loaded: Json = loading.result() if loading.done() else {"failure": f"No answer within {START_SECONDS} seconds."}
        printed = self._printed.take()
        if not loading.done():
            self._die(loaded["failure"])
        self._report_files()  # a failure may quote them
        if problem := (loaded.reason if isinstance(loaded, Death) else loaded.get("failure")):
            problem = f"{problem}\n{printed}".strip()
            raise StopRun(
                f"{' with '.join(filter(None, [reference, setup]))} cannot start in {place.python()}:\n{problem}"
            )
        self.traits, self._hears = loaded["value"], not self._death

    def admit(self, job: int, alone: bool) -> None:
        self.share_out_prints()
        self.jobs[job], self.taken = Log(), alone
        if self.traits["is_async"]:
            self._beginning = job

    def release(self, job: int) -> None:
        del self.jobs[job]
        self.taken = False
        if self._beginning == job:
            self._beginning = None

    async def exchange(self, request: dict[str, Json], timeout: float) -> dict[str, Json]:
        """The reply, or the failure to give one in time. Raises Died if the process ends first."""
        if self._death:
            raise Died(self._death, suspect=False)
        self._calls.add(job := request["job"])
        reply = self._send(request)
        timer = asyncio.get_running_loop().call_later(timeout, self._time_out, job, reply, timeout)
        try:
            result = await reply
        finally:
            timer.cancel()
            self._calls.discard(job)
            if expiring := self._expiring.pop(job, None):
                expiring.cancel()
            self._report_files()
        if isinstance(result, Death):
            raise Died(result, suspect=True)
        self.spent |= result.pop("spent", False)
        return _late(timeout, result) if result.get("latency", 0) > timeout else dict(result)

    def share_out_prints(self) -> None:
        """What went straight to the process's output bears no job's number."""
        if self.jobs and self._printed and (text := self._printed.take()):
            for log in self.jobs.values():
                if len(self.jobs) == 1:
                    log.add(own=text)
                else:
                    log.add(anyones=text)

    async def close(self, patience: float) -> None:
        """Given so many seconds, it tears down what is set up and runs the agent's exit handlers."""
        if (process := self._process) and process.stdin and self._reading:
            spent = self.spent
            self._write()
            process.stdin.close()
            if self.traits:
                await asyncio.wait([self._reading], timeout=patience)
            await self._processes.end(process, strays=spent)
            self._process = None
            self._reading.cancel()
        if self._printed:
            self._printed.close()

    def _send(self, request: dict[str, Json]) -> asyncio.Future[Json]:
        """The requests of one turn of the loop share a write, since waking the process costs more than all else."""
        id, loop = next(self._ids), asyncio.get_running_loop()
        self._replies[id] = reply = loop.create_future()
        self._unsent.append(encode(request | {"id": id}) + b"\n")
        if len(self._unsent) == 1:
            loop.call_soon(self._write)
        return reply

    def _write(self) -> None:
        lines, self._unsent = self._unsent, []
        if lines and self._process and self._process.stdin:
            self._process.stdin.write(b"".join(lines))

    def _time_out(self, job: int, reply: asyncio.Future[Json], timeout: float) -> None:
        self._expiring[job] = asyncio.create_task(self._expire(job, reply, timeout))

    async def _expire(self, job: int, reply: asyncio.Future[Json], timeout: float) -> None:
        """Only the worker knows how long other jobs kept this one waiting."""
        while not reply.done():
            asked = self._send({"do": "expire", "job": job, "timeout": timeout})
            await asyncio.wait([asked], timeout=2)
            if reply.done():
                return
            if not asked.done():
                self._die(_late(timeout, {})["failure"])
            elif (left := asked.result()["value"]) <= 0:
                self.spent = True
                reply.set_result(_late(timeout, asked.result()) | {"abandoned": True})
            else:
                await asyncio.sleep(max(left, min(timeout, 0.5)))

    async def _read(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        while (line := await process.stdout.readline()).endswith(b"\n"):
            kind, number, text = line.decode().split(" ", 2)
            if kind == "reply":
                self._take_reply(int(number), text)
            elif kind == "print" and (log := self.jobs.get(int(number))):
                log.add(own=encodable(parse(text)))
            elif kind == "touched":
                self._touched_since |= json.loads(text)
            elif kind == "begun" and self._beginning == int(number):
                self._beginning = None
                self._on_change()
        self._hears = False
        self._die(f"The process ended with exit status {await process.wait()}.")

    def _take_reply(self, id: int, text: str) -> None:
        try:
            reply = parse(text)
        except RecursionError:
            reply = {"failure": "The answer is nested too deeply."}
        self._touched.append(touched := reply.pop("touched", {}))
        for path in touched:
            self._touched_since.pop(path, None)
        if (waiting := self._replies.pop(id, None)) and not waiting.done():
            waiting.set_result(reply)

    def _report_files(self) -> None:
        """From a caller's task, so that a fault in recording them reaches the run."""
        news, self._touched = self._touched, []
        for touched in news:
            if touched and self._place.on_touch:
                self._place.on_touch(touched)

    def _die(self, reason: str) -> None:
        if not self._death:
            self._death = Death(reason, len(self._calls), explained=self.spent)
            self._touched.append(self._touched_since.copy())
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result(self._death)
        self.spent = True
        self._on_change()

    def _limit_log(self) -> None:
        """A function that prints without end must not fill the disk before it times out."""
        if self._process and self._printed:
            if self._printed.size > MAX_REPLY_BYTES:
                self.share_out_prints()
                self._printed.take()
            asyncio.get_running_loop().call_later(0.5, self._limit_log)


def _late(timeout: float, reply: dict[str, Json]) -> dict[str, Json]:
    """The time may have gone on waiting out a provider's rate limit, or on a call that the provider left hanging."""
    calls = [
        call | {"raised": "Timeout"} if call["quiet"] > timeout / 2 else call
        for call in reply.get("provider_calls", ())
    ]
    return {"failure": f"No answer within {timeout:g} seconds.", "latency": timeout, "provider_calls": calls}
