"""Files and folders that a target uses and may itself change. They count as its run left them."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from evaldesk.files.embedded_text import write_ahead_log
from evaldesk.files.git import changed_since, is_as_committed, private_among
from evaldesk.files.hashes import text_hash
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.places import project_root
from evaldesk.ledger.runs import get_final_hashes, list_runs, save_final_hashes
from evaldesk.provenance.data_files import is_log, is_log_or_cache
from evaldesk.provenance.local import is_local_setting, state_hash
from evaldesk.provenance.snapshots import size_of
from evaldesk.provenance.sources import is_installed, is_source, listing
from evaldesk.provenance.stamps import file_stamp
from evaldesk.provenance.tree import SUITES_OWN, reports_among, without_ruled
from evaldesk.records.runs import Run
from evaldesk.suite.suite import Suite

_RECENT_RUNS = 20
"""So many stay fresh through the writes of later ones."""
_MAX_HASHED_BYTES = 16 << 20
"""Of a larger file, its size and time of change stand in."""
_AS_COMMITTED = "as committed"
"""Among a file's hashes: git showed no change in it when the run began, so to undo the run's writes is no change."""
_PRIVATE = "a file that git ignores or that lies outside the project"
"""In place of a name, which may be private."""


class FinalHashes:
    """Made before the target starts. A later run's writes are no change for one that left the file as it found it."""

    def __init__(self, ledger: Ledger, run: Run, suite: Suite) -> None:
        self._ledger, self._run, self._suite, self._root = ledger, run, suite, project_root(suite.folder)
        recent = list_runs(ledger, None, "candidate", _RECENT_RUNS)
        self._by_run = {each.id: get_final_hashes(ledger, each.id) for each in (*recent, run)}
        names = {name for hashes in self._by_run.values() for name in hashes}
        self._found = {name: _hash(self._root, name) for name in names}
        self._dirty = None if run.progress.planned else _dirty(self._root, run)  # one that goes on has written already

    def inherit(self, source: Run) -> None:
        """From a run whose outputs are reused, and whose files the target may therefore not touch again."""
        names = get_final_hashes(self._ledger, source.id)
        self._by_run[self._run.id] |= {name: [_hash(self._root, name)] for name in names}

    def save(self, paths: Iterable[Path]) -> None:
        root, own = self._root, self._by_run.pop(self._run.id)
        paths = without_ruled(self._suite, (Path(os.path.normpath(path)) for path in paths if os.path.exists(path)))  # noqa: PTH110
        names = {(path.relative_to(root) if path.is_relative_to(root) else path).as_posix() for path in paths}
        left = {name: _hash(root, name) for name in own.keys() | {name for name in names if _counts(root, name)}}
        for name, key in left.items():
            is_clean = _is_clean(name, self._dirty) and not (root / name).is_dir()
            first = [*([self._found[name]] if name in self._found else []), *([_AS_COMMITTED] if is_clean else [])]
            own[name] = sorted({*own.get(name, first), key})
        changed = {self._run.id: own} if own else {}
        for id, hashes in self._by_run.items():
            for name in hashes.keys() & left.keys():
                if self._found[name] in hashes[name] and left[name] not in hashes[name]:
                    changed.setdefault(id, hashes)[name].append(left[name])
        if changed:
            save_final_hashes(self._ledger, changed)


def changes_after(ledger: Ledger, run: Run, suite: Suite) -> list[str]:
    """Those that something other than a run has changed since this one ended."""
    root, was = project_root(suite.folder), get_final_hashes(ledger, run.id)
    if not (changed := {name for name, hashes in was.items() if _hash(root, name) not in hashes}):
        return []
    changed -= reports_among(root, changed).keys()
    private = private_among(root, changed) | {name for name in changed if Path(name).is_absolute()}
    changed -= _undone(root, run, [name for name in changed - private if _AS_COMMITTED in was[name]])
    shown = sorted(_title(root / name, suite) for name in changed - private)
    return [*shown, _PRIVATE] if private else shown


def _undone(root: Path, run: Run, names: Collection[str]) -> set[str]:
    """Those that are as in the run's commit, or neither there nor here."""
    commit, dirty = run.provenance.git_commit or "", _dirty(root, run) if names else None
    clean = (name for name in names if _is_clean(name, dirty))
    return {name for name in clean if not os.path.lexists(root / name) or is_as_committed(root, name, commit)}


def _dirty(root: Path, run: Run) -> set[Path] | None:
    names = changed_since(root, commit) if (commit := run.provenance.git_commit) else None
    return None if names is None else set(map(Path, names))


def _is_clean(name: str, dirty: set[Path] | None) -> bool:
    """Git names a submodule in place of its files."""
    return dirty is not None and dirty.isdisjoint((Path(name), *Path(name).parents))


def _title(path: Path, suite: Suite) -> str:
    name = Path(os.path.relpath(path, suite.folder)).as_posix()
    return f"the list of files in {name}/" if path.is_dir() else name


def _counts(root: Path, name: str) -> bool:
    """Beyond the project, hidden files and caches are tools' own, and hold keys that are renewed."""
    if Path(name).is_absolute():
        return is_source(Path(os.path.relpath(name, root)).as_posix()) and not is_log_or_cache(name)
    return is_local_setting(name) and not (is_installed(name) or is_log(f"{name}/" if (root / name).is_dir() else name))


def _hash(root: Path, name: str) -> str:
    if os.path.isdir(path := root / name):  # noqa: PTH112
        names = {entry for entry in listing(path).splitlines() if not is_log(entry)} - SUITES_OWN
        return text_hash("\n".join(sorted(names - reports_among(path, names).keys())))
    if size_of(path) > _MAX_HASHED_BYTES:
        return text_hash(repr([file_stamp(each) for each in (path, write_ahead_log(path)) if size_of(each)]))
    return state_hash(path)
