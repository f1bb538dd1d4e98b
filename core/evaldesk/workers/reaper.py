"""Ends what users' programs leave behind. As a script, it waits for its input to close: we have then ended, somehow."""

import os
import sys
from contextlib import suppress

SEARCHED = "searched\n"
"""Our last word after an orderly end, which spares the script the import of psutil."""


def end_marked(variable: str, value: str | None = None) -> None:
    """Kill each process that has this variable, with any or the given value, and all that it has started."""
    import psutil

    marked = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mark = process.environ().get(variable)
            if mark is not None and value in (None, mark):
                marked += [process, *process.children(recursive=True)]
    for process in marked:
        with suppress(psutil.Error):
            process.kill()


def main() -> None:
    groups: set[int] = set()
    is_searched = False
    for line in sys.stdin:
        if line == SEARCHED:
            is_searched = True
        else:
            groups ^= {int(line)}  # each is told when it starts, and again when it has been ended
    try:
        if not is_searched:
            end_marked(sys.argv[1])
    finally:
        for group in groups:
            with suppress(OSError):
                getattr(os, "killpg", os.kill)(group, 9)


if __name__ == "__main__":
    main()
