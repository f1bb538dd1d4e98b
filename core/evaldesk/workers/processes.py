"""Starting users' programs so that none outlives us, however we end."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_REPLY_BYTES = 64 << 20
MAX_LOG_BYTES = 64 << 10

# Its input closes when we end, even by SIGKILL. It then ends each process group that it was told of once, not twice.
_REAPER = """
import os, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        getattr(os, "killpg", os.kill)(group, 9)
    except OSError:
        pass
"""


class Processes:
    """Each leads a session of its own, so that Ctrl-C reaches only us and whatever it starts ends with it."""

    def __init__(self) -> None:
        self._reaper: subprocess.Popen[bytes] | None = None

    async def start(self, *command: str | Path, **options: Any) -> asyncio.subprocess.Process:
        self._reaper = self._reaper or subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _REAPER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        process = await asyncio.create_subprocess_exec(*command, start_new_session=True, **options)
        self._tell(process)
        return process

    async def end(self, process: asyncio.subprocess.Process) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        self._tell(process)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), 2)

    def close(self) -> None:
        if self._reaper:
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

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def take(self, most: int = MAX_LOG_BYTES) -> str:
        """The end of what has been printed since the last time."""
        if not (size := self.size):
            return ""
        self.file.seek(max(0, size - most))
        text = self.file.read(most).decode(errors="replace")
        self.file.seek(0)
        self.file.truncate()
        # A cut line could begin with the end of a secret, which no mask would know.
        return text if size <= most else "…\n" + (text.partition("\n")[2] or text[4096:])

    def close(self) -> None:
        self.file.close()
