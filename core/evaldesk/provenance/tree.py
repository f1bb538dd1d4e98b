"""What a command reads cannot be watched. Without `sources`, all of the project that git would track stands in."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evaldesk.files.git import changed_since, git, private_among
from evaldesk.files.hashes import file_hash, text_hash
from evaldesk.ledger.places import project_root
from evaldesk.provenance.data_files import is_our_own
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
"""In place of the hash of a report, or of a file that changed while the command ran."""
_OURS = {SUITE_FILE, BASELINE_FILE, "baseline.outputs", ".gitignore"}
_BUNDLE = ".evaldesk"


def tree_of(suite: Suite) -> Tree:
    """Empty for any other target, and outside git."""
    if not _is_covered(suite):
        return {}
    commit = _head(suite.folder)
    names = _changed(suite, commit)
    if names is None:
        return {}
    paths = {name: suite.folder / name for name in names}
    return {_COMMIT: commit} | {name: _WRITTEN if _is_report(path) else _hash(path) for name, path in paths.items()}


def tree_changes(tree: Tree, suite: Suite) -> list[str]:
    if not (tree and _is_covered(suite)):
        return []
    if (names := _changed(suite, tree[_COMMIT])) is None:
        return ["the commit that it ran on, which git no longer has"]
    watched = (name for name in (names | tree.keys()) - {_COMMIT} if tree.get(name) != _WRITTEN)
    changed = {name for name in watched if tree.get(name) != _hash(suite.folder / name)}
    changed -= private_among(suite.folder, changed - names)  # git has been told to ignore them since
    return sorted(name for name in changed if not _is_report(suite.folder / name))


def with_writes(tree: Tree, suite: Suite) -> Tree:
    """As a run ends. What has changed is taken for the command's work, but a script that git tracks for a person's."""
    changed = tree_changes(tree, suite)
    scripts = list(filter(is_script, changed))
    tracked = (git(suite.folder, "--literal-pathspecs", "ls-files", "-z", "--", *scripts) or "") if scripts else ""
    return tree | dict.fromkeys(set(changed).difference(tracked.split("\0")), _WRITTEN)


def writes_in(tree: Tree) -> Tree:
    return {name: key for name, key in tree.items() if key == _WRITTEN}


def _is_covered(suite: Suite) -> bool:
    return bool(suite.target and suite.target.command and not suite.target.sources)


def _head(folder: Path) -> str:
    return (git(folder, "rev-parse", "--verify", "HEAD") or "").strip()


def _changed(suite: Suite, commit: str) -> set[str] | None:
    """Without the files that have rules of their own, or say nothing of the agent."""
    root, folder = project_root(suite.folder), suite.folder
    if (paths := changed_since(root, commit)) is None:
        return None
    named = (*suite.origins.cases, *suite.origins.scorers, suite.origins.target, *scorer_files(suite))
    ruled = {Path(os.path.normpath(folder / name)) for name in named}
    counted = (
        path
        for path in (root / name for name in paths if not is_installed(name))
        if not (path in ruled or path.name in _OURS or path.parent == folder / "rubrics" or _is_a_worktree(path))
    )
    return {Path(os.path.relpath(path, folder)).as_posix() for path in counted}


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
