"""Which ignored logs a program read unseen. Most logs only repeat its answers, so they cannot all count as read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


class LogWatch:
    """It goes by each file's time of access. Where that cannot tell, a log that was not written counts as read."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._before: dict[Path, tuple[os.stat_result, bool]] = {}
        for path in paths:
            with suppress(OSError):
                if (status := path.stat()).st_size:
                    self._before[path] = status, _will_show_a_read(path, status)

    def __bool__(self) -> bool:
        return bool(self._before)

    def read(self) -> Iterator[Path]:
        for path, (was, shows) in self._before.items():
            with suppress(OSError):
                now = path.stat()
                was_read = now.st_atime_ns != was.st_atime_ns if shows else now.st_mtime_ns == was.st_mtime_ns
                if was_read and now.st_ino == was.st_ino:  # not one that rotation has put in its place
                    yield path


def _will_show_a_read(path: Path, status: os.stat_result) -> bool:
    """Linux notes only the first read after a change. Giving a file the mode that it has is one, and alters nothing."""
    with suppress(OSError):
        if hasattr(os, "ST_NOATIME") and not os.statvfs(path).f_flag & os.ST_NOATIME:
            if status.st_atime_ns > status.st_ctime_ns:
                path.chmod(status.st_mode)
            return True
    return False
