"""An agent that would run another worktree's code, and so pass whatever this one holds."""

import re
from collections.abc import Iterator
from pathlib import Path

from evaldesk.files.named_variables import script_text
from evaldesk.records.errors import StopRun
from evaldesk.targets.named_files import recipes
from evaldesk.workers.child.worktrees import Worktrees
from evaldesk.workers.installs import NOT_PYTHON
from evaldesk.workers.workplace import Workplace

_USES_NODE = re.compile(r"(?:^|/)node\s|\b(?:npm|npx|pnpm|yarn|bun|deno|tsx|ts-node)\b|\.[mc]?[jt]s\b")
_DROPS_PYTHONPATH = re.compile(
    r"(?m)^[^#\n]*?\b(?:PYTHONPATH ?(?::?=|: ) *+(?!\S*PYTHONPATH)|unset PYTHONPATH|env -i\b)"
    r"|(?i:\bpython)[\d.]*[)}\"]*(?:\s+-[A-Za-z]+)*?\s+-[bBOsSuq]*[IE]"
)


def require_own_code(words: list[str], scripts: list[str], place: Workplace) -> None:
    """`words` start with the program's path, if the agent is a command."""
    if len(tops := place.worktrees()) < 2:
        return
    worktrees, paths = Worktrees(*map(str, tops)), [place.folder / word for word in words[:2]]
    text = "\n".join([" ".join(words), *(script_text(place.folder / script) for script in scripts)])
    if _USES_NODE.search(text):
        paths += _linked_packages(place.copy_of or place.folder)
    # Otherwise Python's imports are led here as it starts.
    is_dropped = words and any(map(_DROPS_PYTHONPATH.search, [text, *map(script_text, recipes(words, place.folder))]))
    if is_dropped and (package := _installed_from_another(place)):
        raise drops_pythonpath(package)
    for path in paths:
        other = worktrees.other_holding(str(path))
        if other and not _is_installed(path.resolve(), Path(other)):
            raise StopRun(f"{path} is another worktree's code. Build or install the agent in this worktree.")


def package_at_risk(words: list[str], place: Workplace) -> str | None:
    """One that the command would take from another worktree, if it started a Python that is not led here."""
    return None if NOT_PYTHON.fullmatch(Path(words[0]).stem) else _installed_from_another(place)


def drops_pythonpath(package: str) -> StopRun:
    return StopRun(
        f"{package} is installed from another worktree's code, which the command may run, since its Python does not get"
        " PYTHONPATH. Add to that variable and leave out -I and -E, or give this worktree a .venv of its own."
    )


def _installed_from_another(place: Workplace) -> str | None:
    return next((install.metadata.stem for install, own in place.installs() if install.source != own), None)


def _linked_packages(folder: Path) -> Iterator[Path]:
    """As a workspace links its own packages. Node takes the nearest of each name, even from above this worktree."""
    nearest: dict[Path, Path] = {}
    for modules in ((up / "node_modules").resolve() for up in (folder, *folder.parents)):
        for package in (*modules.glob("[!.@]*"), *modules.glob("@*/*")):
            nearest.setdefault(package.relative_to(modules), package)
    return (package.resolve() for package in nearest.values() if package.is_symlink())


def _is_installed(path: Path, top: Path) -> bool:
    """A tool or a library, which worktrees may share."""
    is_in_environment = any((path.parent.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    return is_in_environment or any(part == "node_modules" or part[0] == "." for part in path.relative_to(top).parts)
