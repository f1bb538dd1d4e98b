"""The wall time, CPU time and memory of a program and all its children."""

import json
import os
import select
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

EVALDESK = Path(sys.executable).with_name("evaldesk")


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: int
    printed: str

    def __str__(self):
        return f"{self.wall:.2f} / {self.cpu:.2f} / {self.megabytes}"


class Place:
    """A project's folder, with a home of its own and nothing inherited but PATH."""

    def __init__(self, folder, fresh=True, **variables):
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
        (folder / ".evaldesk").mkdir(parents=True, exist_ok=True)
        (folder / ".home").mkdir(exist_ok=True)
        self.folder = folder
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / ".home"),
            "LANG": "C.UTF-8",
            "EVALDESK_REVIEWER": "reviewer",
            **variables,
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def write_lines(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def start(self, *command, **streams):
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)

    def evaldesk(self, arguments, exits=(0,)):
        return self.time(EVALDESK, *arguments.split(), exits=exits)

    def time(self, *command, exits=(0,)):
        with TemporaryFile() as output, TemporaryFile() as errors:
            began, megabytes = time.perf_counter(), 0
            process = self.start(*command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            ended = os.pidfd_open(process.pid)
            while not select.select([ended], [], [], 0.05)[0]:
                megabytes = max(megabytes, sum(map(peak_megabytes, family(process.pid))))
            wall = time.perf_counter() - began
            os.close(ended)
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            printed = output.read().decode()
            if process.returncode not in exits:
                sys.exit(f"{command} exited {process.returncode}:\n{printed[-2000:]}{errors.read().decode()[-2000:]}")
        return Usage(wall, used.ru_utime + used.ru_stime, round(megabytes), printed)


def family(pid):
    yield pid
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                yield from family(int(child))


def peak_megabytes(pid):
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0


def expect(found, wanted, what):
    """A figure means nothing unless the work was done."""
    if found != wanted:
        sys.exit(f"{what}: expected {wanted}, found {found}")


def print_header(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |")
