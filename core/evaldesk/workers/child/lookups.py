"""What the user's code asks about without reading a file: whether one is there, and environment variables."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from stat import S_ISDIR, S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

FILE, VARIABLE = "?", "$"
"""Before a path, and before a variable's name."""
PRESUMED = "="
"""Before the path of a file that the code is not seen to read, but probably does."""
KINDS = (FILE, VARIABLE, PRESUMED)
MOST_FILES = 1000
"""Of those that are there, and of those that are not."""
_GO_BETWEENS = {
    *("os", "collections", "_collections_abc", "posixpath", "ntpath", "string", "importlib", "_frozen_importlib"),
    *("decouple", "environs", "environ", "starlette"),
}
"""Modules that look something up only because their caller asked."""
_MEASURES = ("getmtime", "getctime", "getsize")
CHOOSE_THE_MODEL = ("_BASE_URL", "_API_BASE", "_MODEL", "OPENAI_ENDPOINT", "OLLAMA_HOST")
"""The ends of the names of variables that count even where only a library reads them."""
unwatched_stat = os.stat


class Lookups:
    def __init__(self, watches: Callable[[str], bool], tell: Callable[[str, int | None], None]) -> None:
        """`tell` hears whether each file is there, or None if the code itself makes or removes it."""
        self._watches, self._tell = watches, tell
        self._seen: set[Any] = {(FILE, name) for name in (*sys.modules, *sys.builtin_module_names)}
        self._left = {True: MOST_FILES, False: MOST_FILES}
        self._listed: dict[str, str] = {}
        self._settings: set[type] = set()
        # Python has no audit event for any of these.
        for name, note in (("stat", self._note_stat), ("access", self._note_file), ("readlink", self._note_link)):
            original = getattr(os, name)
            setattr(os, name, watched := _Watched(original, note))
            for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
                if original in able:
                    able.add(watched)
        self._watch_variables(type(os.environ))
        sys.meta_path.append(self)

    def forget(self, path: Any) -> None:
        with suppress(OSError, TypeError, ValueError):
            if self._watches(path := os.path.abspath(os.fsdecode(path))):
                self._tell(FILE + path, None)
                self._tell(PRESUMED + path, None)

    def find_spec(self, name: str, folders: Any = None, target: Any = None) -> None:
        """As the last of the finders, this hears of each module that is not there."""
        if self._asking_module():
            for folder in filter(lambda each: isinstance(each, str), folders or sys.path):
                for path in _files_of(name, folder):
                    self._note_file(path)

    def note_rivals(self, name: str) -> None:
        """The project's files that Python may import in a module's place, if they come to be there."""
        if (FILE, name) in self._seen:
            return
        self._seen.add((FILE, name))
        package = name.rpartition(".")[0]
        parent = getattr(sys.modules.get(package), "__dict__", {}) if package else {"__path__": sys.path}
        for folder in filter(self._watches, _folders(parent)):
            for path in _files_of(name, os.path.abspath(folder)):
                if not os.path.lexists(path):
                    self._tell(FILE + path, False)

    def invalidate_caches(self) -> None:
        pass

    def note_settings(self) -> None:
        """pydantic-settings takes the whole environment at once, so its classes' fields stand in."""
        base = getattr(sys.modules.get("pydantic_settings"), "BaseSettings", None)
        unread = base.__subclasses__() if base else []
        while unread:
            unread += (each := unread.pop()).__subclasses__()
            module = getattr(sys.modules.get(each.__module__), "__dict__", {})
            if each not in self._settings and self._is_projects(module) and vars(each).get("__pydantic_complete__"):
                self._settings.add(each)
                for name in _variables_of(each):
                    self._tell(VARIABLE + name, True)

    def _note_file(self, path: Any) -> None:
        with suppress(OSError, TypeError, ValueError):  # the caller will hear of it from the real function
            if (path := os.fsdecode(path)) in self._seen:
                return
            self._seen.add(path)
            if self._watches(path := os.path.abspath(path)):
                try:
                    is_there, is_folder = True, S_ISDIR(unwatched_stat(path).st_mode)
                except OSError:
                    is_there = is_folder = False
                if not is_folder and self._left[is_there] > 0:
                    self._left[is_there] -= 1
                    self._tell(FILE + path, is_there)

    def _note_link(self, path: Any) -> None:
        """Code that resolves one opens the file under another name, and so the link is all that chose it."""
        with suppress(TypeError, ValueError):
            if self._watches(path := os.path.abspath(os.fsdecode(path))) and os.path.islink(path):
                self._tell(FILE + path, os.path.exists(path))

    def _note_stat(self, path: Any) -> None:
        """Code that asks how old or large a file is depends on what it holds, unlike `exists` and its like."""
        self._note_file(path)
        frame: Any = sys._getframe(1).f_back
        if frame and frame.f_code.co_name == "stat" and not self._is_projects(frame.f_globals):  # pathlib's
            frame = frame.f_back
        if frame and (frame.f_code.co_name in _MEASURES or self._is_projects(frame.f_globals)):
            with suppress(OSError, TypeError, ValueError):
                if self._watches(path := os.path.abspath(os.fsdecode(path))) and S_ISREG(unwatched_stat(path).st_mode):
                    self._tell(PRESUMED + path, True)

    def _note_spelled(self, path: str) -> None:
        """Nothing shows what is taken from a copy of the environment, so the names that the module spells stand in."""
        if (PRESUMED, path) not in self._seen:
            import re

            self._seen.add((PRESUMED, path))
            with suppress(OSError), open(path, encoding="latin-1") as file:
                for name in re.findall(r"""["']([A-Z][A-Z0-9_]+)["']""", file.read()):
                    self._tell(VARIABLE + name + ("*" if name.endswith("_") else ""), True)

    def _watch_variables(self, kind: Any) -> None:
        get, names = kind.__getitem__, kind.__iter__

        def each_name(environ: Any) -> Iterator[Any]:
            if path := self._asking_module():
                self._note_spelled(path)
            return (self._listed.setdefault(name, name) for name in names(environ))

        def value_of(environ: Any, name: Any) -> Any:
            # A copy of the whole environment asks by the very objects that the listing gave it.
            is_new = isinstance(name, str) and self._listed.get(name) is not name and (VARIABLE, name) not in self._seen
            if is_new and (name.endswith(CHOOSE_THE_MODEL) or self._asking_module()):
                self._seen.add((VARIABLE, name))
                self._tell(VARIABLE + name, True)
            return get(environ, name)

        kind.__getitem__, kind.__iter__ = value_of, each_name

    def _asking_module(self) -> str | None:
        """Its file, if it is the project's. What libraries ask, as about the terminal, is no part of the agent."""
        frame: Any = sys._getframe(1).f_back
        while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _GO_BETWEENS:
            frame = frame.f_back
        return frame.f_globals["__file__"] if frame and self._is_projects(frame.f_globals) else None

    def _is_projects(self, module: dict[str, Any]) -> bool:
        path = module.get("__file__")
        return isinstance(path, str) and "site-packages" not in path and self._watches(path)


def _files_of(module: str, folder: str) -> tuple[str, str]:
    stem = os.path.join(folder, module.rpartition(".")[2])
    return stem + ".py", os.path.join(stem, "__init__.py")


def _folders(package: dict[str, Any]) -> list[str]:
    """A namespace package's are taken as last found, since walking its `__path__` may search again."""
    path = package.get("__path__")
    found = getattr(path, "_path", path)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def _variables_of(settings: Any) -> set[str]:
    names = []
    for name, field in settings.model_fields.items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        names += [settings.model_config.get("env_prefix", "") + name, *(a for a in aliases if isinstance(a, str))]
    return {*names, *map(str.upper, names)}


class _Watched:
    """No function, since Python 3.8's pathlib keeps `os.stat` in a class, where a function would become a method."""

    def __init__(self, original: Callable[..., Any], note: Callable[[Any], None]) -> None:
        self.__wrapped__, self.__name__, self._note = original, original.__name__, note
        self.__module__ = "os"

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            self._note(path)
        return self.__wrapped__(path, *arguments, **options)

    def __reduce__(self) -> str:
        """Pickled by name, as the original is."""
        return self.__name__
