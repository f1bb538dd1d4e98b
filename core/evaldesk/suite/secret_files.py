"""Learning the credentials in the files that users' code loads, so that they are masked like the environment's."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from evaldesk.files.dotenv import variables_in
from evaldesk.files.git import git, is_tracked, private_among
from evaldesk.files.repositories import top_of, upwards, worktree_of
from evaldesk.records.values import dump
from evaldesk.redaction.credentials import credentials_in, is_env_file
from evaldesk.redaction.secrets import Secrets
from evaldesk.redaction.settings import comments_in, secret_values
from evaldesk.redaction.variables import shaped_secrets

if TYPE_CHECKING:
    from evaldesk.suite.targets import JudgeSpec, TargetSpec

MAX_BYTES = 64 << 10
"""A larger file is data, not settings."""
INSTALLED = {"site-packages", "dist-packages", "node_modules", "__pycache__"}
_MAX_NAMES = 10_000
_MAX_FOLDERS = 500
_NOT_SEARCHED = {*INSTALLED, ".git", ".evaldesk", ".mypy_cache", ".ruff_cache", "vendor"}
_OF_OTHERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
"""Each marks an environment or a tool's cache."""
_CODE = re.compile(r"\.(?:py[ci]?|[cm]?[jt]sx?|map|go|rs|java|class|rb|php|[ch]|html|md|rst)$")
_NAMED_FOR_SECRETS = re.compile(r"(?i)secret|credential")


def known_secrets(folder: Path, specs: "Iterable[TargetSpec | JudgeSpec | None]", loaded: Collection[str]) -> Secrets:
    """Also those in `.env` files and the `loaded` ones."""
    return _known_in(_files(folder, loaded), specs)


def known_and_possible_secrets(
    folder: Path, specs: "Iterable[TargetSpec | JudgeSpec | None]", loaded: Collection[str]
) -> tuple[Secrets, Secrets]:
    """From one search for files."""
    paths = _files(folder, loaded)
    return _known_in(paths, specs), _possible_in(paths, folder, loaded)


def _known_in(paths: list[Path], specs: "Iterable[TargetSpec | JudgeSpec | None]") -> Secrets:
    from evaldesk.suite.identity import secrets_of  # it needs pydantic, which printing does without

    secrets = secrets_of(*specs)
    learn_secrets(secrets, paths)
    secrets.files.clear()  # one may hold a new token by the time that users' code loads it
    return secrets


def learn_secrets(secrets: Secrets, paths: Iterable[Path]) -> None:
    """What git tracks is no secret, but a fixture or an example. `.env` is taken either way."""
    for path in paths:
        if path not in secrets.files and INSTALLED.isdisjoint(path.parts):
            secrets.files.add(path)
            if (found := credentials_in(_text(path), path.name)) and (path.name == ".env" or not is_tracked(path)):
                secrets.add(found)


def _possible_in(paths: list[Path], folder: Path, loaded: Collection[str]) -> Secrets:
    """Whatever their names. They are masked only on the way out, since some are ordinary text that a judge must see."""
    found, secrets = {}, Secrets.only({})
    for path in paths:
        if INSTALLED.isdisjoint(path.parts) and (text := _text(path)):
            name = Path(os.path.relpath(path, folder)).as_posix()
            values = comments_in(text) if is_env_file(path.name) else {}
            if values := values | secret_values(text, name, bool(credentials_in(text, path.name))):
                found[name] = values
    hidden = private_among(folder, found)
    hidden |= {name for name in found.keys() - hidden if is_env_file(Path(name).name) and not is_tracked(folder / name)}
    values = shaped_secrets(os.environ)
    values |= {value: setting for name in sorted(hidden) for value, setting in found[name].items()}
    public = _tracked_values(folder, values, [*loaded, *(found.keys() - hidden)])
    secrets.add({value: setting for value, setting in values.items() if value not in public}, by_any_name=True)
    return secrets


def is_published(folder: Path, loaded: Collection[str], value: str) -> bool:
    """Whether git tracks the value where `_possible_in` would spare it."""
    examples = (Path(os.path.relpath(path, folder)).as_posix() for path in env_files(folder) if path.name != ".env")
    return value in _tracked_values(folder, [value], [*loaded, *examples])


def _tracked_values(folder: Path, values: Collection[str], others: Iterable[str]) -> set[str]:
    """Those in the suite or in these other files, as git has them: a shop's address in its prompt is no secret."""
    if not (lines := [value for value in values if "\n" not in value]) or not (top := top_of(folder)):
        return set()
    beyond = (name for name in others if name.startswith("../") and not name.endswith("/"))
    paths = [f":(literal){name}" for name in beyond if (folder / name).resolve().is_relative_to(top.resolve())]
    search = "grep --cached -I -h -o -w -F --no-color --no-line-number --no-column -f - -- . :!*baseline.*"
    return set((git(folder, *search.split(), *paths, stdin="\n".join(lines)) or "").splitlines())


def env_files(folder: Path) -> Iterator[Path]:
    """Where dotenv libraries look. What a command or a service loads cannot be watched."""
    top = top_of(folder)
    for place in upwards(folder):
        with suppress(OSError):
            yield from sorted(place / name for name in os.listdir(place) if is_env_file(name))  # noqa: PTH208
        if place == top or (not top and (place / ".evaldesk").exists()):
            return


def settings_files(folder: Path) -> list[Path]:
    """With the untracked files of secrets anywhere in the repository: a service in another folder loads its own."""
    found = list(env_files(folder))
    if top := top_of(folder):
        # A folder with nothing tracked in it is listed as one name.
        for name in (git(top, "ls-files", "-z", "--others", "--directory") or "").split("\0")[:-1]:
            path = top / name
            if not name.endswith("/"):
                found += [path] if _holds_secrets(path.name) else []
            elif path.name not in INSTALLED:
                found += sorted(_secret_files_in(path))
        found += (path for inner in _submodules(top) for path in settings_files(inner))
    return found


def _submodules(top: Path) -> list[Path]:
    """Those that are checked out."""
    if not (top / ".gitmodules").is_file():
        return []
    listed = git(top, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$") or ""
    paths = ((top / entry.partition("\n")[2]).resolve() for entry in listed.split("\0")[:-1])
    return [path for path in paths if top.resolve() in path.parents and (path / ".git").exists()]


def _holds_secrets(name: str) -> bool:
    return is_env_file(name) or bool(_NAMED_FOR_SECRETS.search(name))


def _secret_files_in(top: Path) -> Iterator[Path]:
    """It may be huge, so the search goes level by level, and ends after so many folders or names."""
    folders, room = [(top, False)], _MAX_NAMES * 3
    for folder, is_among_secrets in islice(folders, _MAX_FOLDERS):
        entries, is_top = _first_entries(folder), folder == top
        goes_deeper = not any(entry.name in _OF_OTHERS for entry in entries)
        is_named_so = is_among_secrets or bool(_NAMED_FOR_SECRETS.search(folder.name))
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                folders += [(Path(entry), is_named_so)] if goes_deeper and entry.name not in _NOT_SEARCHED else []
            elif is_named_so or _holds_secrets(entry.name):
                # Deeper down, code and prose that are named for secrets are a library's.
                yield from [Path(entry)] if is_top or is_env_file(entry.name) or not _CODE.search(entry.name) else []
        if (room := room - len(entries)) < 0:
            return


def _first_entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(islice(entries, _MAX_NAMES))
    return []


def _places(folder: Path) -> list[Path]:
    """In every worktree, since they share the ledger, but not the files that git ignores."""
    worktree = worktree_of(folder)
    return (
        [folder, *(other.top / folder.relative_to(worktree.top) for other in worktree.others())]
        if worktree
        else [folder]
    )


def _files(folder: Path, loaded: Collection[str]) -> list[Path]:
    return [path for at in _places(folder) for path in (*settings_files(at), *(at / name for name in sorted(loaded)))]


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):  # then users' code has not read it either
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            text = path.read_text("utf-8-sig", "replace")
            return text + _filled_in(text) if is_env_file(path.name) and "${" in text else text
    return ""


def _filled_in(text: str) -> str:
    """Its lines again, as the code that loads them gets them."""
    return "".join(f"\n{name}={dump(value)}" for name, value in variables_in(text).items())
