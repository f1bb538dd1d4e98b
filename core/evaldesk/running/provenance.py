"""Recording where a run came from, and telling what has changed since."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.runs import save_scorers
from evaldesk.records.baselines import Baseline
from evaldesk.records.cases import INLINE, name_of, version_of
from evaldesk.records.runs import Provenance, Run
from evaldesk.running.sources import settings_of, source_hash
from evaldesk.suite.sources import declared_files, text_hash
from evaldesk.suite.suite import Suite

_CI_RUN_IDS = ("GITHUB_RUN_ID", "CI_PIPELINE_ID", "BUILDKITE_BUILD_ID", "CIRCLE_BUILD_NUM", "BUILD_ID")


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


def target_changes(run: Run | Baseline, suite: Suite) -> list[str]:
    """The target's settings and files that differ now. An imported run has none to compare."""
    if not (was := run.provenance).target:
        return []
    now = {name: text_hash(text) for name, text in settings_of(suite).items()}
    changed = [f"the target's {name}" for name in was.target | now if was.target.get(name) != now.get(name)]
    files = dict.fromkeys([*was.files, *(declared_files(suite.target, suite.folder) if suite.target else ())])
    return changed + [name for name in files if was.files.get(name) != source_hash(suite.folder, name)]


def scoring_changes(run: Run | Baseline, suite: Suite) -> list[str]:
    """The files behind a Python judge or check that differ now. One that the target reads too is the target's."""
    was = run.provenance
    theirs = sorted(was.scoring_files.keys() - was.files.keys())
    return [name for name in theirs if was.scoring_files[name] != source_hash(suite.folder, name)]


def changes_since(run: Run | Baseline, suite: Suite) -> list[str]:
    edited = ["the suite's cases, checks or rubrics"] if run.provenance.corpus != suite.corpus else []
    return target_changes(run, suite) + scoring_changes(run, suite) + edited
