"""Which of the project's files the user's code reads and writes."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from stat import S_ISDIR

from .lookups import PRESUMED, Lookups, unwatched_stat
from .unwatched import EVENTS, leaves_watch

TYPE_CHECKING = False  # importing `typing` would double the time that a worker takes to start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_OURS = os.path.dirname(__file__)
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/usr/lib/", "/usr/share/", "/System/", "/Library/Frameworks/")
_STOCK_SETTINGS = ("/etc/ssl/certs/", "/etc/mime.types", "/etc/os-release", "/etc/localtime", "/etc/timezone")
_INSTALLED = {"site-packages", "dist-packages", "__pycache__"}
_OPEN_FOLDERS = 32

REWRITTEN = -1
"""In place of a time: the file was read, and then written. It is the code's state, but what it held may be private."""
QUERIED = -2
"""The same of a database, where nothing shows whether it is written, and of a file that is given another name."""
UNWATCHED = -3
"""Of the project's folder: the code has turned to native code or another process, whose reads cannot be seen."""
APPENDED = -4
"""The file or folder is written and keeps what it held, which matters if it is read later."""


def may_be_private(path: str, libraries: tuple[str, ...]) -> bool:
    """Any file but the system's and installed packages': /etc and .cache hold prompts, keys and data too."""
    if path.startswith(_SYSTEM + _STOCK_SETTINGS) or (path.startswith(libraries) and "/etc/" not in path):
        return False
    return _INSTALLED.isdisjoint(path.split(os.sep)) and not path.startswith(_OURS) and not os.path.isdir(path)


def _version_of(database: str) -> object:
    """Reading one may leave an empty write-ahead log."""
    found = []
    with suppress(OSError):
        for path in (database, os.path.realpath(database) + "-wal"):
            status = unwatched_stat(path)
            found += [(status.st_size, status.st_mtime_ns)] if status.st_size else []
    return found


class FileWatch:
    """Notes the project's files that the function reads and the folders that it lists: they are part of it."""

    def __init__(self, root: str, tell: Callable[[str, int | None], None]) -> None:
        """`tell` hears of each file at once, with its time of change, or None if it is written."""
        self.root, self._tell = os.path.join(root, ""), tell
        self._news: dict[str, int | None] = {}
        self._seen: set[tuple[str, bool]] = set()
        self._was_read_first: dict[str, bool] = {}
        self._appended: set[str] = set()
        self._moved_into: tuple[str, ...] = ()
        self._databases: dict[str, object] = {}
        """The version of each, for as long as it stays as it was found."""
        self._writable: dict[str, object] = {}
        """The same of files opened with "r+", which count as only read until they change."""
        self._open_folders: list[str] = []
        self._modules = 0
        self._is_all_watched = True
        self._libraries = tuple(os.path.join(p, "") for p in {sys.prefix, sys.base_prefix} if not root.startswith(p))
        self._lookups = Lookups(self.watches, self._note_lookup)
        sys.addaudithook(self._audit)

    def watches(self, path: str) -> bool:
        path = os.path.abspath(path) + os.sep
        return path.startswith(self.root) and not path.startswith(self._libraries) and not path.startswith(_OURS)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS and self._is_all_watched and leaves_watch(event, arguments, self.watches):
            self._tell(self.root, self._news.setdefault(self.root, UNWATCHED))
            if event != "sqlite3.connect":  # which names its file
                self._is_all_watched = False
                self._note_lookup(PRESUMED + self.root, True)
        if event == "open" and not isinstance(arguments[0], int):
            path, flags = os.fsdecode(arguments[0]), arguments[2]
            if not flags & (os.O_WRONLY | os.O_TRUNC):
                self._note(path, False)
                if arguments[1] is None:
                    self._note_in_open_folders(path)
            only_may_write = flags & os.O_RDWR and not flags & (os.O_TRUNC | os.O_APPEND)
            if only_may_write and self._was_read_first.get(whole := os.path.abspath(path)):
                self._writable.setdefault(whole, _version_of(whole))
            elif flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC):
                self._note(path, True, keeps_text=not flags & os.O_TRUNC)
        elif event == "sqlite3.connect":
            with suppress(TypeError, ValueError):
                self._note_database(os.fsdecode(arguments[0]))
        elif event == "os.remove":
            self._lookups.forget(arguments[0])
        elif event in ("os.rename", "os.link"):
            self._lookups.forget(arguments[0])
            self._note_move(*(os.path.abspath(os.fsdecode(path)) for path in arguments[:2]))
        elif event == "os.chdir" and not isinstance(arguments[0], int):
            os.path.realpath(arguments[0])  # which notes each link on the way
        elif event == "os.symlink":
            self._lookups.forget(arguments[1])
        elif event == "os.mkdir":
            self._note(os.fsdecode(arguments[0]), True, keeps_text=True)
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            caller = str(sys._getframe(1).f_globals.get("__name__"))
            if not caller.startswith(("importlib", "_frozen_importlib")):
                self._note(os.fsdecode(arguments[0] or "."), False)

    def _note(self, path: str, writing: bool, keeps_text: bool = False) -> None:
        if (path, writing) not in self._seen:
            self._seen.add((path, writing))
            path = os.path.abspath(path)
            if self._matters(path):
                if not writing and self._was_read_first.get(path) is False:  # it reads what it wrote
                    self._lookups.forget(path)
                if keeps_text and path not in self._was_read_first and os.path.lexists(path):
                    self._appended.add(path)
                    self._was_read_first[path] = False
                    self._tell(path, self._news.setdefault(path, APPENDED))
                elif not writing and (path in self._appended or path.startswith(self._moved_into)):
                    self._news[path] = REWRITTEN
                    self._tell(path, REWRITTEN)
                elif writing:
                    self._news[path] = REWRITTEN if self._was_read_first.setdefault(path, False) else None
                    self._tell(path, self._news[path])
                else:
                    with suppress(OSError, ValueError):
                        self._tell(path, self._news.setdefault(path, os.stat(path).st_mtime_ns))
                        self._was_read_first.setdefault(path, True)

    def _note_in_open_folders(self, path: str) -> None:
        """The event of `os.open` leaves out its `dir_fd`, so the path may be from any folder that was opened lately."""
        for whole in {os.path.join(folder, path) for folder in ("", *self._open_folders)}:
            with suppress(OSError, ValueError):
                if S_ISDIR(unwatched_stat(whole).st_mode):
                    self._open_folders = [*self._open_folders, os.path.abspath(whole)][-_OPEN_FOLDERS:]
                else:
                    self._note(whole, False)

    def _note_move(self, source: str, destination: str) -> None:
        """It counts as a read under both names, unless the code wrote all of the file."""
        if self._was_read_first.get(source, True) or source in self._appended:
            self._was_read_first[destination] = True
            self._moved_into += (destination + os.sep,) if os.path.isdir(source) else ()
            self._seen.discard((destination, True))
            if self._matters(source):
                self._tell(source, self._news.setdefault(source, QUERIED))
        self._note(destination, True)

    def _note_lookup(self, name: str, found: int | None) -> None:
        """It waits for the next reply: this may run under Python's import lock, where taking another could hang."""
        if self._news.get(name, True) is not None:
            self._news[name] = found

    def _note_database(self, name: str) -> None:
        """SQLite opens its files itself."""
        if name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        path = os.path.abspath(name)
        if path not in self._was_read_first and self._matters(path):
            self._was_read_first[path] = os.path.isfile(path)
            if not self._was_read_first[path]:
                self._lookups.forget(path)
                return
            self._tell(path, self._news.setdefault(path, QUERIED))
            if self.watches(path):
                self._databases[path] = _version_of(path)
                self._note_lookup(PRESUMED + path, True)

    def _matters(self, path: str) -> bool:
        return self.watches(path) or (not path.startswith(self.root) and may_be_private(path, self._libraries))

    def news(self) -> dict[str, Any]:
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            for name, module in sys.modules.copy().items():  # another thread may be importing
                if isinstance(path := getattr(module, "__dict__", {}).get("__file__"), str):
                    self._note(path, False)
                self._lookups.note_rivals(name)
        self._lookups.note_settings()
        for path, version in list(self._databases.items()):
            if _version_of(path) != version:  # then it is the code's state
                self._databases.pop(path, None)
                self._lookups.forget(path)
        for path, version in list(self._writable.items()):
            if _version_of(path) != version:
                self._writable.pop(path, None)
                self._note(path, True, keeps_text=True)
        news = {path: self._news.pop(path) for path in list(self._news)}  # other threads go on adding
        return {"touched": news} if news else {}
