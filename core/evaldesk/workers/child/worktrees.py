"""Worktrees often share one environment, whose editable install leads to just one of them."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from .bytecode import import_from_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PLACES = "EVALDESK_WORKTREES"
"""A variable with a folder on each line: the project as it runs, its original, and the worktrees, this one first."""
OUTDATED = "EVALDESK_OUTDATED"
"""A variable with a path on each line: the installed copies of the project's packages that are unlike their source."""
LED = "EVALDESK_LED"
"""A variable that names a file, which a Python makes to show that its imports were led to the code under test."""
_HERE = os.path.dirname(__file__)


def import_own_code(is_of_project: Callable[[str], bool]) -> None:
    """An editable install or PYTHONPATH may lead to another worktree, or from a scratch copy back to its original."""
    places = os.environ.get(PLACES)
    root, original, *tops = places.split("\n") if places else ("", "")
    worktrees = Worktrees(*tops or [original])

    def own(path: str) -> str:
        if not places or "site-packages" in path or (_is_in(path, root) and root != original):
            return path
        path = worktrees.in_own(path)
        return root + path[len(original) :] if _is_in(path, original) else path

    outdated = os.environ.get(OUTDATED, "").splitlines()

    def admit(path: str) -> None:
        if path.startswith(_HERE):
            return
        worktrees.refuse_other(path)
        if any(_is_in(os.path.realpath(path), package) for package in outdated):
            raise ImportError(f"{path} is an outdated copy of the project's code. Install it with pip install -e.")

    sys.path[:] = map(own, sys.path)
    import_from_source(is_of_project, admit)
    if places:
        _hand_on({PLACES: places, OUTDATED: "\n".join(outdated)})
    if mark := os.environ.get(LED):
        with suppress(OSError):  # the sample is over
            open(mark, "w").close()


def _hand_on(variables: dict[str, str]) -> None:
    """To a process that is given an environment of its own, as an MCP client gives its servers."""
    startup = os.path.join(_HERE, "startup")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen" and isinstance(given := arguments[3], dict):
            paths = [path for path in str(given.get("PYTHONPATH", "")).split(os.pathsep) if path not in ("", startup)]
            given.update(variables, PYTHONPATH=os.pathsep.join([startup, *paths]))

    sys.addaudithook(audit)


def _is_in(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


class Worktrees:
    def __init__(self, own: str, *others: str) -> None:
        self._own = own
        self._tops = sorted([own, *others], key=len, reverse=True) if others else []  # one may lie in another

    def other_holding(self, path: str) -> str | None:
        """Installed libraries belong to none, wherever their environment is."""
        if not self._tops or "site-packages" in path:
            return None
        real = os.path.join(os.path.realpath(path), "")
        top = next((top for top in self._tops if real.startswith(os.path.join(top, ""))), self._own)
        environments = (os.path.join(os.path.realpath(each), "") for each in (sys.prefix, sys.base_prefix))
        if top == self._own or any(real.startswith(each) and not top.startswith(each) for each in environments):
            return None
        # A link in this worktree leads there on purpose.
        own = os.path.join(self._own, "")
        return None if os.path.abspath(path).startswith(own) and not top.startswith(own) else top

    def in_own(self, path: str) -> str:
        other = self.other_holding(path)
        return self._own + os.path.realpath(path)[len(other) :] if other else path

    def refuse_other(self, path: str) -> None:
        """For an install that leads there by an import hook, and not by `sys.path`."""
        if self.other_holding(path):
            raise ImportError(f"{path} is another worktree's code. Give this worktree a .venv of its own.")
