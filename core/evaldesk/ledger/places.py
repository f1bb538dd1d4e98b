"""Where a project's ledger belongs: with git's own files, which outlive `git clean` and any worktree."""

import os
from pathlib import Path
from typing import NamedTuple

from evaldesk.files.repositories import Worktree, worktree_of

FOLDER = ".evaldesk"
_FILE = "ledger.db"
_STORE = "evaldesk"


class Stray(NamedTuple):
    """A ledger from before the project had one with git's files."""

    path: Path
    worktree: str


def project_root(start: Path) -> Path:
    """The nearest folder upwards that has `.evaldesk` or `.git`, or that has a ledger of its own in its repository."""
    worktree = worktree_of(start)
    for up in (start, *start.parents):
        if (up / FOLDER).exists() or (up / ".git").exists() or (worktree and _shared(worktree, up).exists()):
            return up
    return start


def ledger_path(root: Path, worktree: Worktree | None) -> Path:
    local = root / FOLDER / _FILE
    if not worktree:
        return local
    # A link that leads out of the repository is someone's choice of a place, which other clones may share.
    target = local.resolve()
    is_chosen = target != local and target not in (each.path for each in _former_places(root, worktree))
    # Some sandboxes keep git's files read-only. What is recorded there is gathered by the first command outside.
    shared = _shared(worktree, root)
    is_out_of_reach = not os.access(worktree.common, os.W_OK) and not os.path.exists(shared)  # noqa: PTH110
    return local if is_chosen or is_out_of_reach else shared


def strays(root: Path, worktree: Worktree | None) -> list[Stray]:
    """Those of every worktree, since one may be removed without being used again. This worktree's come first."""
    if not worktree or ledger_path(root, worktree) != _shared(worktree, root):
        return []
    places = [each for each in _former_places(root, worktree) if each.path != _shared(worktree, root)]
    return [each for each in places if os.path.isfile(each.path) and each.path.resolve() == each.path]  # noqa: PTH113


def _former_places(root: Path, worktree: Worktree) -> list[Stray]:
    within = root.relative_to(worktree.top)
    beside, *others = (Stray(each.top / within / FOLDER / _FILE, each.name) for each in (worktree, *worktree.others()))
    before_it_was_a_submodule = Stray(_in_store(worktree.common / _STORE, within), worktree.name)
    return [beside, before_it_was_a_submodule, *others]


def _shared(worktree: Worktree, root: Path) -> Path:
    return _in_store(worktree.store(_STORE), root.relative_to(worktree.top))


def _in_store(store: Path, within: Path) -> Path:
    return store / "projects" / within / _FILE if within.parts else store / _FILE
