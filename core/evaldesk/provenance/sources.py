"""The files that make up a run's target, and the fingerprint of each."""

import os
from collections.abc import Iterator
from pathlib import Path

from evaldesk.checks.custom import PythonCheck
from evaldesk.files.hashes import file_hash, text_hash
from evaldesk.files.private_names import real_names
from evaldesk.records.values import as_text
from evaldesk.suite.identity import declared_files, judge_identity, target_settings
from evaldesk.suite.secret_files import INSTALLED
from evaldesk.suite.suite import Suite

_PASSING = ("-wal", "-shm", "-journal", ".lock", "~")
_SCRIPTS = {".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".pl", ".lua", ".r", ".sh", ".go", ".java"}


def settings_of(suite: Suite) -> dict[str, str]:
    """The text of all that shapes the target's answers, besides the files that it is seen to read."""
    if not suite.target:
        return {}
    further = {"interpreter": suite.interpreter, "scripts": _scripts(suite)}
    if suite.simulator:
        further["simulator"] = as_text(judge_identity(suite.simulator, suite.folder))
    return target_settings(suite.target) | {name: text for name, text in further.items() if text}


def source_hash(folder: Path, name: str) -> str:
    """A name that ends in a slash stands for the list of a folder's files."""
    name = real_names(folder, [name]).get(name, name)
    return text_hash(listing(folder / name)) if name.endswith("/") else file_hash(folder / name)


def listing(folder: Path) -> str:
    names = (path.name for path in folder.glob("*"))
    return "".join(sorted(f"{name}\n" for name in names if is_source(name) and not name.endswith(_PASSING)))


def is_source(name: str) -> bool:
    return not is_installed(name) and not any(part.startswith(".") and part != ".." for part in name.split("/"))


def is_script(name: str) -> bool:
    return Path(name).suffix.lower() in _SCRIPTS


def is_installed(name: str) -> bool:
    return not INSTALLED.isdisjoint(name.split("/"))


def scorer_files(suite: Suite) -> set[str]:
    """Those that the suite names for its judge and checks, whose versions cover them."""
    checks = (check.module for check in suite.checks.values() if isinstance(check, PythonCheck))
    return {*(declared_files(suite.judge, suite.folder) if suite.judge else ()), *map(_plain, checks)}


def _scripts(suite: Suite) -> str:
    """What a command imports cannot be watched. Failing `sources`, the scripts around the one it names stand in."""
    if not (suite.target and suite.target.command) or suite.target.sources:
        return ""
    named = declared_files(suite.target, suite.folder)
    around = {name for script in map(Path, named) if is_script(script.name) for name in _like(suite, script)}
    others = sorted(around - {*named, *scorer_files(suite)})
    return "".join(f"{name} {file_hash(suite.folder / name)}\n" for name in others)


def _like(suite: Suite, script: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(suite.folder / script.parent):
        folders[:] = filter(is_source, folders)
        for name in files:
            if name.endswith(script.suffix):
                yield _plain(os.path.relpath(Path(parent, name), suite.folder))


def _plain(name: str) -> str:
    return Path(name).as_posix()
