"""A project: its ledger, its suites, and how users name its runs."""

import getpass
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaldesk.ledger.formats import ledger_at
from evaldesk.ledger.runs import list_runs, runs_called, save_suite_folder, suite_folders
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.text import listed

if TYPE_CHECKING:
    from evaldesk.suite.suite import Suite
    from evaldesk.workers.pool import Workplace

# Reading suites needs pydantic and YAML, which listing and comparing runs do without: hence the late imports.

_NOT_SEARCHED = {"node_modules", "venv", "site-packages", "__pycache__", "build", "dist"}
_SEARCH_DEPTH = 5


class UnknownRun(EvaldeskError):
    """The ledger has no such run."""


class Project:
    def __init__(self, root: Path, ledger_path: Path | None = None) -> None:
        self.root = root.resolve()
        self.ledger = ledger_at(ledger_path or self.root / ".evaldesk" / "ledger.db")

    def __reduce__(self) -> tuple[Any, ...]:
        return Project, (self.root, self.ledger.path)

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The root is the nearest folder upwards that has a ledger or a git repository."""
        here = (start or Path.cwd()).resolve()
        marked = (up for up in (here, *here.parents) if (up / ".evaldesk").exists() or (up / ".git").exists())
        ledger = os.environ.get("EVALDESK_LEDGER")
        return cls(next(marked, here), Path(ledger).expanduser().resolve() if ledger else None)

    @cached_property
    def reviewer(self) -> str:
        from evaldesk.files.git import git

        named = os.environ.get("EVALDESK_REVIEWER") or git(self.root, "config", "user.name")
        try:
            return (named or "").strip() or getpass.getuser()
        except (KeyError, OSError):  # as in a container whose user has no name
            raise EvaldeskError("Records need a name. Set EVALDESK_REVIEWER, or pass --by.") from None

    def signature(self, by: str | None) -> str:
        """Whose name a record bears. A stray space must not make a second reviewer."""
        return (by or "").strip() or self.reviewer

    def workplace(self, suite: "Suite") -> "Workplace":
        from evaldesk.workers.pool import Workplace

        return Workplace(suite.folder, self.root, suite.interpreter)

    def load_suite(self, folder: Path | str, overrides: Sequence[str] = ()) -> "Suite":
        from evaldesk.suite.loading import load_suite

        suite = load_suite(Path(folder), overrides)
        known = suite_folders(self.ledger).get(suite.name)
        is_rival = known and known != suite.folder and self._holds(known) and self._holds(suite.folder)
        if known and is_rival and _name_in(known) == suite.name:
            raise EvaldeskError(
                f'{known} and {suite.folder} are both named "{suite.name}", so their runs and labels would mix. '
                'Give one of them another "name".'
            )
        return suite

    def remember(self, suite: "Suite") -> None:
        """Record the suite's folder, so that its runs lead back to it wherever it is."""
        if suite_folders(self.ledger).get(suite.name) != suite.folder:
            save_suite_folder(self.ledger, suite.name, suite.folder)

    def suite_of(self, run: Run) -> "Suite":
        """The run's suite as it is now, without the run's `--set` overrides."""
        return self.load_suite(self.folder_of(run.suite))

    def folder_of(self, suite: str) -> Path:
        known = suite_folders(self.ledger).get(suite)
        if known and not (known / "suite.yaml").is_file():
            known = None
        folder = known if known and self._holds(known) else self.suites().get(suite, known)
        if folder is None:
            raise EvaldeskError(f'No suite in {self.root} is named "{suite}". Run this in the project that holds it.')
        return folder

    def suites(self) -> dict[str, Path]:
        """The folder of every suite under the root, and of any other that the ledger knows, by name."""
        found = {
            name: folder for name, folder in suite_folders(self.ledger).items() if (folder / "suite.yaml").is_file()
        }
        for parent, folders, files in os.walk(self.root):
            folder = Path(parent)
            if "suite.yaml" in files:
                name = _name_in(folder) or folder.name
                if name not in found or not self._holds(found[name]):
                    found[name] = folder
            searched = len(folder.relative_to(self.root).parts) < _SEARCH_DEPTH
            folders[:] = sorted(f for f in folders if searched and not f.startswith(".") and f not in _NOT_SEARCHED)
        return found

    def run(self, reference: str, suite: str | None = None) -> Run:
        """By id, name or `latest`."""
        found = self._latest(suite) if reference == "latest" else runs_called(self.ledger, reference)
        ours = [run for run in found if suite in (None, run.suite)]

        if found and not ours:
            raise UnknownRun(f'The run "{reference}" is of the suite {found[0].suite}, not {suite}.')
        if not ours:
            raise UnknownRun(f'There is no run "{reference}" in {self.ledger.path}. See them all: evaldesk runs')
        if len({(run.suite, run.name) for run in ours}) > 1:
            options = listed([f"{run.id} ({run.suite})" for run in ours])
            raise EvaldeskError(f'"{reference}" could be {options}. Give the id.')
        return ours[0]

    def _latest(self, suite: str | None) -> list[Run]:
        """Passes over runs that came only in part, as a baseline's outputs."""
        newest = list_runs(self.ledger, suite, "candidate", limit=1)
        if newest and newest[0].excerpt:
            return [run for run in list_runs(self.ledger, suite, "candidate") if not run.excerpt][:1]
        return newest

    def _holds(self, folder: Path) -> bool:
        return folder.is_relative_to(self.root)


def run_name(name: str) -> str:
    """A name for a new run, if it can be told from the other ways to name one."""
    if name == "latest":
        raise EvaldeskError('"latest" always means the newest run. Choose another name.')
    return name


def name_of_suite(folder: Path) -> str:
    from evaldesk.suite.loading import suite_name

    return suite_name(folder)


def _name_in(folder: Path) -> str | None:
    try:
        return name_of_suite(folder)
    except EvaldeskError:
        return None
