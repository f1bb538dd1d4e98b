"""Ends what users' programs leave behind. As a script, it waits for its input to close: we have then ended, somehow."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress


def end_marked(variable: str, value: str | None = None) -> None:
    """Kill each process that has this variable, with any or the given value, and all that it has started."""
    import psutil

    marked = []
    for pid in (pid for pid in psutil.pids() if _may_have(pid, variable)):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            mark = process.environ().get(variable)
            if mark is not None and value in (None, mark):
                marked += [process, *process.children(recursive=True)]
    for process in marked:
        with suppress(psutil.Error):
            process.kill()


def _may_have(pid: int, variable: str) -> bool:
    """On Linux this rules a process out in a fraction of psutil's time."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:  # noqa: PTH123
                return variable.encode() in file.read()
        except OSError:
            return False
    return True


def end_all(variable: str, groups: Iterable[int]) -> None:
    try:
        end_marked(variable)
    finally:
        for group in groups:
            with suppress(OSError):
                getattr(os, "killpg", os.kill)(group, 9)


def main() -> None:
    groups: set[int] = set()
    for group in sys.stdin.read().split():
        groups ^= {int(group)}  # each is told when it starts, and again when it has been ended
    end_all(sys.argv[1], groups)


if __name__ == "__main__":
    main()
