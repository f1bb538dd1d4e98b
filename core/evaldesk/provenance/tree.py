"""What a program, a service or native code reads cannot be watched, so all that git would track stands in."""

import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from evaldesk.files.git import changed_since, git, private_among
from evaldesk.files.hashes import MISSING, file_hash, text_hash
from evaldesk.ledger.places import project_root
from evaldesk.provenance.data_files import ignored_data, is_log_or_cache, is_our_own
from evaldesk.provenance.sources import is_installed, is_script, scorer_files
from evaldesk.records.values import dump
from evaldesk.suite.baseline_file import BASELINE_FILE
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE

Tree = dict[str, str]
"""A commit, and the hash of each file that differs from it, by its path from the suite's folder."""

_COMMIT = ""
"""The key that no file has."""
_WRITTEN = "written"
"""In place of the hash of a report, or of a file that changed while the target ran."""
_AWAITED = "awaited"
"""In place of that of an empty file which `tee` may be about to fill."""
_PIPE_OPENED = time.time() - 10
"""At the earliest, since Python takes a while to start."""
_PRINTED = re.compile(
    rb"(?m)^(?:(?:PASS|REVIEW|HOLD|BLOCK|UNDECIDED)  This run |\S+ samples?, \S+ failed, \S+ errors?\b)"
)
"""The gate's verdict, and a run's counts."""
SUITES_OWN = {SUITE_FILE, BASELINE_FILE, "baseline.outputs", ".gitignore"}
_BUNDLE = ".evaldesk"
_MOST_IGNORED = 1000


def tree_of(suite: Suite, began: int) -> Tree:
    """Empty outside git. `began` is when the run did, in nanoseconds."""
    commit = _head(suite.folder)
    names = _changed(suite, commit)
    if names is None:
        return {}
    newer = [name for name in names if is_newer(suite.folder / name, began)]
    ours = reports_among(suite.folder, names) | _as_written(suite, newer)
    return {_COMMIT: commit} | {name: ours.get(name) or _hash(suite.folder / name) for name in names}


def tree_changes(tree: Tree, suite: Suite) -> list[str]:
    changed = _differing(tree, suite)
    return sorted(changed - reports_among(suite.folder, changed).keys())


def _differing(tree: Tree, suite: Suite) -> set[str]:
    if not tree:
        return set()
    if (names := _changed(suite, tree[_COMMIT])) is None:
        return {"the commit that it ran on, which git no longer has"}
    watched = (name for name in (names | tree.keys()) - {_COMMIT} if tree.get(name) != _WRITTEN)
    changed = {name for name in watched if not _has_hash(suite.folder / name, tree.get(name))}
    return changed - private_among(suite.folder, changed - names)  # git has been told to ignore them since


def with_writes(tree: Tree, suite: Suite) -> Tree:
    return tree | _as_written(suite, _differing(tree, suite))


def writes_in(tree: Tree) -> Tree:
    return {name: key for name, key in tree.items() if key == _WRITTEN}


def ignored_sources(folder: Path) -> set[str]:
    """The project's data that git ignores, and the ignored folders that hold it. Caches are cleared at will."""
    root = project_root(folder)
    within = (path for path in ignored_data(folder) if path.is_relative_to(root))
    paths = (path for path in within if not is_log_or_cache(path.relative_to(root).as_posix()))
    names = {Path(os.path.relpath(path, folder)) for path in islice(paths, _MOST_IGNORED)}
    folders = private_among(folder, {f"{name.parent.as_posix()}/" for name in names} - {"./"})
    return {name.as_posix() for name in (*names, *map(Path, folders))}


def _as_written(suite: Suite, changed: Collection[str]) -> Tree:
    """What changes during a run is taken for the target's work, but a script that git tracks for a person's."""
    return dict.fromkeys(set(changed) - _tracked(suite.folder, list(filter(is_script, changed))), _WRITTEN)


def reports_among(folder: Path, names: Collection[str]) -> Tree:
    """Reports, and logs of what evaldesk prints. A tracked file may only quote that."""
    logs = {name: mark for name in names if (mark := _as_log(folder / name))}
    reports = (name for name in names if _is_report(folder / name))
    return {name: logs[name] for name in logs.keys() - _tracked(folder, logs)} | dict.fromkeys(reports, _WRITTEN)


def _as_log(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(1 << 20)
            if not start and path.stat().st_mtime > _PIPE_OPENED and _is_piped():
                return _AWAITED
            return _WRITTEN if _PRINTED.search(start) and not is_script(path.name) else None
    return None


def _is_piped() -> bool:
    return any(stat.S_ISFIFO(output.st_mode) for output in _outputs())


def _tracked(folder: Path, names: Collection[str]) -> set[str]:
    listed = git(folder, "--literal-pathspecs", "ls-files", "-z", "--", *names) if names else None
    return set((listed or "").split("\0"))


def is_newer(path: Path, moment: int) -> bool:
    with suppress(OSError):
        return moment < path.stat().st_mtime_ns <= time.time_ns()
    return False


def _has_hash(path: Path, key: str | None) -> bool:
    return _hash(path) in ((MISSING, text_hash("")) if key == _AWAITED else (key,))


def _head(folder: Path) -> str:
    return (git(folder, "rev-parse", "--verify", "HEAD") or "").strip()


def _changed(suite: Suite, commit: str) -> set[str] | None:
    root = project_root(suite.folder)
    if (names := changed_since(root, commit)) is None:
        return None
    counted = without_ruled(suite, (root / name for name in names if not is_installed(name)))
    return {Path(os.path.relpath(path, suite.folder)).as_posix() for path in counted}


def without_ruled(suite: Suite, paths: Iterable[Path]) -> Iterator[Path]:
    """Without the files that have rules of their own, or say nothing of the agent."""
    named = (*suite.origins.cases, *suite.origins.scorers, suite.origins.target, *scorer_files(suite))
    ruled, rubrics = {Path(os.path.normpath(suite.folder / name)) for name in named}, suite.folder / "rubrics"
    for path in paths:
        if not (path in ruled or path.name in SUITES_OWN or path.parent == rubrics or _is_a_worktree(path)):
            yield path


def _is_a_worktree(path: Path) -> bool:
    """Unlike a submodule's, the `.git` of another worktree leads into a folder of that name."""
    with suppress(OSError):
        return Path((path / ".git").read_text("latin-1").strip()).parent.name == "worktrees"
    return False


def _hash(path: Path) -> str:
    if os.path.islink(path):  # noqa: PTH114
        return text_hash(f"{path.readlink()} {file_hash(path)}")
    if not os.path.exists(path / ".git"):  # noqa: PTH110
        return file_hash(path)
    commit = _head(path)  # of a submodule
    return text_hash(dump([commit, {name: _hash(path / name) for name in sorted(changed_since(path, commit) or ())}]))


def _is_report(path: Path) -> bool:
    """That includes a file to which this command is printing."""
    with suppress(OSError):
        is_printed_to = any(os.path.samestat(path.stat(), output) for output in _outputs())
        return path.is_file() and (is_printed_to or path.suffix == _BUNDLE or is_our_own(path))
    return False


def _outputs() -> Iterator[os.stat_result]:
    for descriptor in (1, 2):
        with suppress(OSError):
            yield os.fstat(descriptor)
