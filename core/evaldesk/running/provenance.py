"""Recording where a run came from, and telling what has changed since."""

import os
import platform
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.runs import save_scorers, save_texts
from evaldesk.records.cases import INLINE, name_of, version_of
from evaldesk.records.runs import Provenance, Run
from evaldesk.suite.sources import declared_files, file_hash, secrets_of, target_settings, text_hash
from evaldesk.suite.suite import Suite

MAX_KEPT_BYTES = 256 << 10
_CI_RUN_IDS = ("GITHUB_RUN_ID", "CI_PIPELINE_ID", "BUILDKITE_BUILD_ID", "CIRCLE_BUILD_NUM", "BUILD_ID")
_NOT_SOURCE = {"__pycache__", "site-packages", "dist-packages", "node_modules"}


def git(folder: Path, *arguments: str, stdin: str = "") -> str | None:
    """What git printed, or None outside a repository or without git."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin.encode(), capture_output=True)
    except OSError:
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None


def surroundings(folder: Path) -> Provenance:
    commit = git(folder, "rev-parse", "HEAD")
    return Provenance(
        git_commit=commit and commit.strip(),
        git_dirty=bool(commit and git(folder, "--no-optional-locks", "status", "--porcelain")),
        ci_run=next(filter(None, map(os.environ.get, _CI_RUN_IDS)), None),
        packages={"python": platform.python_version(), **{name: version(name) for name in ("evaldesk", "anthropic")}},
    )


def record_scoring(ledger: Ledger, run: Run, suite: Suite) -> None:
    save_scorers(ledger, suite.name, suite.scorers.values())
    run.guards = sorted(suite.guards)
    run.provenance.corpus = suite.corpus
    run.provenance.judge = suite.judge.title if suite.judge and suite.rubrics else None
    run.provenance.rubrics = {name_of(id): version_of(id) for id in sorted(suite.rubrics) if name_of(id) != INLINE}


def record_target(ledger: Ledger, run: Run, suite: Suite) -> None:
    assert suite.target
    settings, secrets = target_settings(suite.target), secrets_of(suite.target, suite.judge)
    run.provenance.target = {name: text_hash(text) for name, text in settings.items()}
    save_texts(ledger, {text_hash(text): secrets.mask(text) for text in settings.values()})
    _record_files(ledger, run, suite, declared_files(suite.target, suite.folder))


def record_touched(ledger: Ledger, run: Run, suite: Suite, touched: dict[str, bool]) -> None:
    """Add the files that the target has read. One that it also writes is its state, not its source."""
    folder = suite.folder
    names = {Path(os.path.relpath(path, folder)).as_posix(): read_only for path, read_only in touched.items()}
    sources = [
        name for name, read_only in names.items() if read_only and _is_source(name) and (folder / name).is_file()
    ]
    _record_files(ledger, run, suite, sources)
    run.provenance.files = {name: h for name, h in sorted(run.provenance.files.items()) if names.get(name, True)}


def target_changes(run: Run, suite: Suite) -> list[str]:
    """The target's settings and files that differ now. An imported run has none to compare."""
    was = run.provenance
    if not was.target:
        return []
    settings = target_settings(suite.target) if suite.target else {}
    files = [*was.files, *(declared_files(suite.target, suite.folder) if suite.target else ())]
    now = {name: text_hash(text) for name, text in settings.items()}
    changed = [f"the target's {name}" for name in was.target | now if was.target.get(name) != now.get(name)]
    return changed + [name for name in dict.fromkeys(files) if was.files.get(name) != file_hash(suite.folder / name)]


def changes_since(run: Run, suite: Suite) -> list[str]:
    return target_changes(run, suite) + ["the suite's cases, checks or rubrics"] * (
        run.provenance.corpus != suite.corpus
    )


def _is_source(name: str) -> bool:
    return not any(part in _NOT_SOURCE or (part.startswith(".") and part != "..") for part in name.split("/"))


def _record_files(ledger: Ledger, run: Run, suite: Suite, names: Iterable[str]) -> None:
    new = [name for name in names if name not in run.provenance.files]
    if not new:
        return
    # What git ignores may be private, and the texts travel in bundles.
    ignored = (git(suite.folder, "check-ignore", "-z", "--stdin", stdin="\0".join(new)) or "").split("\0")
    texts, secrets = {}, secrets_of(suite.target, suite.judge)
    for name in new:
        path = suite.folder / name
        run.provenance.files[name] = content = file_hash(path)
        if name not in ignored and _is_source(name) and path.stat().st_size <= MAX_KEPT_BYTES:
            texts[content] = secrets.mask(path.read_text("utf-8", "replace"))
    save_texts(ledger, texts)
