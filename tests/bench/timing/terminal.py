"""The workstation in a pseudo-terminal of 160 by 45."""

import fcntl
import os
import pty
import re
import select
import struct
import sys
import termios
import time
from contextlib import suppress

from timing.measure import EVALDESK, Usage, family, peak_megabytes

_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
_PATIENCE = 60


class Terminal:
    def __init__(self, place):
        self._place, self.megabytes = place, 0

    def __enter__(self):
        self._master, self._slave = pty.openpty()
        fcntl.ioctl(self._slave, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        self._place.environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        (self._place.folder / ".evaldesk/local/ledger.db-workstation.json").unlink(missing_ok=True)
        self._process = self._place.start(EVALDESK, stdin=self._slave, stdout=self._slave, stderr=self._slave)
        self._began, self._cpu_then, self._seen = time.perf_counter(), 0.0, b""
        return self

    def __exit__(self, *error):
        for pid in list(family(self._process.pid)):
            with suppress(ProcessLookupError):
                os.kill(pid, 9)
        self._process.wait()
        os.close(self._master)
        os.close(self._slave)

    def press(self, keys):
        self._began, self._cpu_then, self._seen = time.perf_counter(), self._cpu(), b""
        os.write(self._master, keys.encode())
        return self

    def painted(self, pattern):
        """From the last keys, or from the launch, until this text has been sent to the terminal."""
        while not re.search(pattern, shown := _ESCAPES.sub(b"", self._seen).decode(errors="replace")):
            if time.perf_counter() - self._began > _PATIENCE or self._process.poll() is not None:
                sys.exit(f"The workstation never showed {pattern}. It showed:\n{' '.join(shown.split())[:1500]}")
            if not self._read(0.1):
                self._weigh()
        return Usage(time.perf_counter() - self._began, self._cpu() - self._cpu_then, self._weigh(), shown)

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(min(left, 0.1))
        self._weigh()

    def _read(self, seconds):
        ready = select.select([self._master], [], [], seconds)[0]
        while select.select([self._master], [], [], 0)[0]:
            self._seen += os.read(self._master, 1 << 16)
        return ready

    def _weigh(self):
        """Of the app's own process; `megabytes` counts those that work for it as well."""
        self.megabytes = max(self.megabytes, round(sum(map(peak_megabytes, family(self._process.pid)))))
        return round(peak_megabytes(self._process.pid))

    def _cpu(self):
        """Of all its threads. The number is what clock_getcpuclockid gives, which Python lacks."""
        return time.clock_gettime(~self._process.pid << 3 | 2)
