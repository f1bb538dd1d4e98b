"""Starting users' programs so that none outlives us, however we end."""

import asyncio
import mmap
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from evaldesk.records.values import new_id
from evaldesk.workers import reaper

MAX_REPLY_BYTES = 64 << 20
MAX_LOG_BYTES = 64 << 10
_OPEN_FILES = 10240
"""Enough for 1,000 samples at once, and the most that macOS allows."""
# Windows has no sessions. There a process group keeps Ctrl-C away.
_APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
_ONCE_INPUT_ENDS = ("/bin/sh", "-c", 'told=; while read -r id; do told="$told $id"; done; echo "$told" | "$@"', "sh")
"""Before a command, it puts off its start. The reaper is seldom needed, and a shell waits more cheaply than Python."""


def allow_many_files() -> None:
    """Each sample under way takes a few, and a shell on macOS starts with a limit of 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard >= 0 else _OPEN_FILES, hard))


def _has_shell() -> bool:
    """Windows has none, and nor have some containers."""
    return os.name == "posix" and os.access(_ONCE_INPUT_ENDS[0], os.X_OK)


class Processes:
    """Each leads a session of its own, so that Ctrl-C reaches only us and whatever it starts ends with it."""

    def __init__(self) -> None:
        self._reaper: subprocess.Popen[bytes] | None = None
        self._mark = f"EVALDESK_{new_id(16).upper()}"
        """A variable that all their descendants inherit, by which those that leave the session are found."""
        self._marks: dict[int, str] = {}
        self._numbers = count()

    async def start(
        self, *command: str | Path, variables: Mapping[str, str], **options: Any
    ) -> asyncio.subprocess.Process:
        self._reaper = self._reaper or subprocess.Popen(
            [*(_ONCE_INPUT_ENDS if _has_shell() else ()), sys.executable, "-P", reaper.__file__, self._mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            **_APART,
        )
        mark = str(next(self._numbers))
        environment = {**os.environ, **variables, self._mark: mark}
        process = await asyncio.create_subprocess_exec(*command, env=environment, **(_APART | options))
        self._marks[process.pid] = mark
        self._tell(process)
        return process

    async def end(self, process: asyncio.subprocess.Process, strays: bool = False) -> None:
        """With its session. Those that left it take a search, so without `strays` they end only at the close."""
        if strays and process.pid in self._marks:
            await asyncio.to_thread(reaper.end_marked, self._mark, self._marks[process.pid])
        if self._marks.pop(process.pid, None):
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            self._tell(process)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 2)

    def close(self) -> None:
        if self._reaper:
            reaper.end_all(self._mark, self._marks)
            self._reaper.kill()
            self._reaper.communicate()
            self._reaper = None

    def _tell(self, process: asyncio.subprocess.Process) -> None:
        if self._reaper and self._reaper.stdin:
            with suppress(BrokenPipeError):
                self._reaper.stdin.write(b"%d\n" % process.pid)


class Capture:
    """What a process prints. Unlike a pipe, a file never blocks it and needs no reader."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._taken = 0

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def take(self, most: int = MAX_LOG_BYTES) -> str:
        """The end of what has been printed since the last time."""
        size = self.size
        start, self._taken = self._taken, size
        if size <= start:
            return ""
        # Mapped, because the process may be printing, and shares the file's position with us.
        with mmap.mmap(self.file.fileno(), size, access=mmap.ACCESS_READ) as printed:
            text = printed[max(start, size - most) :].decode(errors="replace")
        if size > MAX_REPLY_BYTES:
            self._taken = self.file.seek(0)
            self.file.truncate()
        return text if size - start <= most else _cut(text)

    def close(self) -> None:
        self.file.close()


def log_end(text: str) -> str:
    return text if len(text) <= MAX_LOG_BYTES + 2 else _cut(text[-MAX_LOG_BYTES:])


def _cut(end: str) -> str:
    """A cut line could begin with the end of a secret, which no mask would know."""
    return "…\n" + (end.partition("\n")[2] or end[4096:])
