"""What a workstation remembers, in a file beside the ledger: its place, and words that were typed but not yet saved."""

import threading
from contextlib import suppress
from copy import deepcopy

from evaldesk.files.disk import write_file
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, dump, parse
from evaldesk.workflows.project import Project

UNSENT, REASONS, LABEL_NOTES = _TYPED = "unsent notes", "approval reasons", "notes awaiting labels"
"""The parts that hold people's words."""
_WORKTREES = "worktrees"
_BETWEEN = " / "


class MemoryFile:
    """Windows share it, so each writes only what it has changed. Words outlive a worktree, and its place does not."""

    def __init__(self, project: Project) -> None:
        self._path = project.ledger.path.with_name(f"{project.ledger.path.name}-workstation.json")
        self._worktree = project.ledger.worktree
        self._written = self._staged = self._read()
        self._writing = threading.Lock()

    def recall(self) -> dict[str, Json]:
        own = self._staged.get(_WORKTREES, {}).get(self._worktree, {}) if self._worktree else self._staged
        return deepcopy(_places(own) | _words(self._staged))

    def stage(self, memory: dict[str, Json]) -> bool:
        """Take a copy for `write`, which another thread may call. Gives whether it is new."""
        if self._worktree:
            memory = {_WORKTREES: self._staged.get(_WORKTREES, {}) | {self._worktree: _places(memory)}} | _words(memory)
        if changed := (memory := self._staged | memory) != self._staged:
            self._staged = deepcopy(memory)
        return changed

    def write(self) -> None:
        with self._writing, suppress(EvaldeskError, OSError):
            if (staged := self._staged) != self._written:
                self._path.touch()
                self._path.chmod(0o600)  # as private as the ledger; the new file takes this mode
                write_file(self._path, dump(_with_changes(self._read(), self._written, staged)))
                self._written = staged

    def _read(self) -> dict[str, Json]:
        try:
            return dict(parse(self._path.read_text("utf-8")))
        except (OSError, ValueError, TypeError):
            return {}


def _words(memory: dict[str, Json]) -> dict[str, Json]:
    return {key: memory[key] for key in _TYPED if key in memory}


def _places(memory: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in memory.items() if key not in (*_TYPED, _WORKTREES)}


def _with_changes(stored: Json, before: Json, after: Json, is_typed: bool = False) -> Json:
    if is_typed and isinstance(stored, str) and isinstance(after, str) and stored not in (before, after):
        # Another window has typed here too.
        return f"{stored.removesuffix(f'{_BETWEEN}{before}')}{_BETWEEN}{after}"
    if not (isinstance(stored, dict) and isinstance(after, dict)):
        return after
    before = before if isinstance(before, dict) else {}
    kept = {key: value for key, value in stored.items() if key in after or key not in before or value != before[key]}
    changed = (key for key in after if key not in before or after[key] != before[key])
    return kept | {
        key: _with_changes(stored.get(key), before.get(key), after[key], is_typed or key in _TYPED) for key in changed
    }
