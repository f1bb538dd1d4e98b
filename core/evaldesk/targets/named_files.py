"""What a command reads cannot be watched, so the files and variables that its scripts name stand in."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from evaldesk.files.git import private_among
from evaldesk.files.named_variables import script_text, variables_in
from evaldesk.workers.child.file_watch import REWRITTEN, may_be_private
from evaldesk.workers.child.lookups import PRESUMED, VARIABLE
from evaldesk.workers.workplace import Touched, Workplace

_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}+")
_LOG = re.compile(r"\blogs?(?:\.\w+|/[^/]+)?$")
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh")


class NamedFiles:
    def __init__(self, place: Workplace, words: Sequence[str], scripts: Sequence[str]) -> None:
        options = (word.partition("=")[2] for word in words)  # as in --env-file=FILE
        paths = _reached_from(scripts, place.folder) | _files_among(options, [place.folder])
        self._read = {path: _modified(path) for path in private_among(place.folder, paths)}
        self._told: Touched = {}
        starts = [*(str(place.folder / script) for script in scripts), *map(str, recipes(words, place.folder))]
        named = {path for path in (*paths, *starts, *_reached_from(starts, place.folder)) if _is_in(path, place)}
        self._named = {path: _modified(path) for path in named - self._read.keys()}
        code = {*starts, *(path for path in named if path.endswith(SCRIPTS))}
        texts = [(" ".join(words), ""), *((script_text(Path(path)), path) for path in code)]
        self._variables: Touched = {VARIABLE + name: True for text, path in texts for name in _variables_in(text, path)}
        self._on_touch = place.on_touch

    def tell(self) -> None:
        """As a Python worker does. One that has changed may have been read too, unless it is a log."""
        touched = {
            path: was if _modified(path) == was else None if _LOG.search(path) else REWRITTEN
            for path, was in self._read.items()
        }
        touched |= {PRESUMED + path: True if _modified(path) == was else None for path, was in self._named.items()}
        touched |= self._variables
        if self._on_touch and touched != self._told:
            self._told = touched
            self._on_touch(touched)


def recipes(words: Sequence[str], folder: Path) -> Iterator[Path]:
    """A task runner's files: where an argument points, where it starts, or above that."""
    names = _RECIPES.get(Path(words[0]).stem, ())
    places = [*(folder / word for word in words[1:]), folder, *folder.parents]
    return (Path(os.path.normpath(at / name)) for at in places for name in names if os.path.isfile(at / name))  # noqa: PTH113


def _is_in(path: str, place: Workplace) -> bool:
    return Path(path).is_relative_to(place.watched)


def _variables_in(text: str, path: str) -> set[str]:
    return variables_in(text, is_shell=path.endswith(".sh") or not path.endswith(SCRIPTS))


def _reached_from(scripts: Iterable[str], folder: Path) -> set[str]:
    """What they name, and what the scripts among those name in turn."""
    found, unread = set[str](), [folder / script for script in scripts]
    while unread:
        new = _named_in(unread.pop(), folder) - found
        found |= new
        unread += (Path(path) for path in new if path.endswith(SCRIPTS) and "node_modules" not in path)
    return found


def _named_in(script: Path, folder: Path) -> set[str]:
    """By a path from the script's folder, or from the one where it runs."""
    names = {name for name in _FILE_NAME.findall(script_text(script)) if "." in name}
    imports = [name for name in names if name.startswith(("./", "../"))]  # which may leave out the file's ending
    names |= {name + index + script.suffix for name in imports for index in ("", "/index")}
    names |= {name.partition("/")[2] for name in names}  # its start may be a variable, as in `$HERE/prompt.txt`
    return _files_among(names, [folder, script.parent])


def _files_among(names: Iterable[str], starts: list[Path]) -> set[str]:
    paths = {os.path.normpath(start / name) for name in names for start in starts}
    return {path for path in paths if os.path.isfile(path) and may_be_private(path, ())}  # noqa: PTH113


def _modified(path: str) -> int | None:
    with suppress(OSError):
        return Path(path).stat().st_mtime_ns
    return None
