"""Telling, without reading them, that a suite's files have changed."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evaldesk.records.runs import Run

_MOST_WATCHED = 2000
_NOT_WATCHED = ("__pycache__", "node_modules", "venv")


def files_stamp(folder: Path | None, run: Run | None) -> int:
    """Of the suite's folder, and of the files anywhere that the run read."""
    if folder is None:
        return 0
    names = run.provenance.file_names if run else []
    read = [folder / name for name in names]
    return hash(tuple((path, file_stamp(path)) for path in [*read, *islice(_files(folder), _MOST_WATCHED)]))


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size, found.st_ino


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_WATCHED)
        yield from (Path(parent, name) for name in sorted(files))
