"""The outlet that knows a suite's secrets and private files. Whatever writes for others to read asks for it."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Protocol, TypeVar

from evaldesk.files.git import private_among
from evaldesk.files.private_names import hashed_name, is_hashed
from evaldesk.files.repositories import worktree_of
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.redaction.outlet import Outlet
from evaldesk.redaction.secrets import Secrets
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.loading import read_spec
from evaldesk.suite.secret_files import env_files, learn_secrets
from evaldesk.workflows.project import Project


class OfSuite(Protocol):
    @property
    def suite(self) -> str: ...


T = TypeVar("T", bound=OfSuite)


def outlet_for(project: Project, run: Run) -> Outlet:
    return outlet_of(project, run.suite, [run])


def cleaned(project: Project, records: Sequence[T]) -> list[T]:
    """Each by its own suite's outlet."""
    outlets = {
        suite: outlet_of(project, suite, [each for each in records if isinstance(each, Run) and each.suite == suite])
        for suite in {each.suite for each in records}
    }
    return [outlets[each.suite].clean(each) for each in records]


def outlet_of(project: Project, suite: str, runs: Sequence[Run | Baseline] = ()) -> Outlet:
    """Without the suite's folder, nothing shows that a file is not private."""
    try:
        folder = project.folder_of(suite)
    except EvaldeskError:
        secrets = Secrets()
        learn_secrets(secrets, _secret_files(project.root, ()))
        return Outlet(secrets, lambda names: {name: hashed_name(name) for name in names})
    return outlet_at(folder, runs)


def outlet_at(folder: Path, runs: Sequence[Run | Baseline] = ()) -> Outlet:
    """It also knows the credentials in the files that these runs loaded."""
    secrets = Secrets()
    with suppress(EvaldeskError):  # a suite's own credentials were masked when it last ran
        spec, _ = read_spec(folder, ())
        secrets = secrets_of(spec.target, spec.judge, spec.simulator, spec.drafter)
    files = {name for run in runs for name in run.provenance.file_names}
    learn_secrets(secrets, _secret_files(folder, files))
    ask_git = cache(partial(_private_names, folder))  # most runs of a suite read the same files
    scripts = {os.path.normpath(folder / name): name for name in files if name.endswith(".py")}
    return Outlet(secrets, lambda names: ask_git(frozenset(names)), scripts)


def _secret_files(folder: Path, loaded: Collection[str]) -> list[Path]:
    """In every worktree, since they share the ledger, but not the files that git ignores."""
    places = [folder]
    if worktree := worktree_of(folder):
        places += [other.top / folder.relative_to(worktree.top) for other in worktree.others()]
    return [path for place in places for path in (*env_files(place), *(place / name for name in sorted(loaded)))]


def _private_names(folder: Path, names: Collection[str]) -> dict[str, str]:
    return {name: hashed_name(name) for name in [*private_among(folder, names), *filter(is_hashed, names)]}
