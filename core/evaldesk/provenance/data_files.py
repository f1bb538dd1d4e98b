"""Which of the files that git ignores hold data, unlike dependencies, builds, logs and caches."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evaldesk.files.embedded_text import is_binary, is_container
from evaldesk.files.git import git
from evaldesk.files.repositories import top_of
from evaldesk.redaction.credentials import is_env_file

_BUILT = r"""(?:^|/)(?: node_modules | (?:site|dist)-packages | __pycache__ | \.?venv | vendor | [^/]+\.egg-info
  | dist | build | target | out | obj | \.next | \.nuxt | \.output | \.svelte-kit )/"""
_VOCABULARY = r"(?:^|/)(?: nltk_data/ | (?:tokenizer\.(?:json|model) | vocab\.(?:txt|json) | merges\.txt)$ )"
_BUILT_CODE = re.compile(rf"(?x){_BUILT} (?:.*/)? (?:[^/]*\.(?:[cm]?js|py|jar|dll|exe) | [^./]+)$ | {_VOCABULARY}")
_LOG_OR_CACHE = re.compile(r"(?i)(?:^|/)logs?/|\.log(?:\.\d+)?$|(?:^|[/._-])caches?(?:[/._-]|$)")
_OF_TOOLS = re.compile(
    rf"""(?x){_BUILT} | {_VOCABULARY}
    | (?:^|/)(?: coverage | htmlcov | \.(?:git|evaldesk|idea|vscode|tox|nox|gradle|terraform|turbo|yarn|hypothesis) )/
    | (?:lock\.json|lock\.yaml|\.lock|\.map|\.pid|\.tsbuildinfo|\.coverage|\.evaldesk|\.gitignore|-wal|-shm)$"""
)
_OUR_OWN = re.compile(
    rb"""(?x)<p\ class="eyebrow">evaldesk\ gate</p> | <testsuites\ name="evaldesk" | \A.{0,3}rubric,version,run,case,
    | \A\{"format":\d+,"(?:suite|outcome)" | \A\{"evaldesk": | \A\#\#\ .*:\ (?:PASS|REVIEW|HOLD|BLOCK|UNDECIDED)\s"""
)
"""Reports and exports. They hold the agent's answers, and are not where those came from."""


def is_built(name: str) -> bool:
    """Of a compiler's output or a model's vocabulary, which have every word and no one's name."""
    return bool(_BUILT_CODE.search(name))


def is_log_or_cache(name: str) -> bool:
    return bool(_LOG_OR_CACHE.search(name))


def ignored_data(folder: Path) -> Iterator[Path]:
    """Anywhere in the folder's repository."""
    if not (top := top_of(folder)):
        return
    listed = git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # A folder is listed beside its files if they are all ignored. Where git fails, it answers for no file.
    names = sorted(listed.split("\0")[:-1]) if listed is not None else sorted(os.listdir(top))  # noqa: PTH208
    seen: set[str] = set()
    for name in names:
        yield from _data_at(top, name.rstrip("/"), seen)


def _data_at(top: Path, name: str, seen: set[str]) -> Iterator[Path]:
    path = top / name
    shown = f"{name}/" if os.path.isdir(path) else name  # noqa: PTH112
    if is_log_or_cache(shown) or _OF_TOOLS.search(shown) or (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    with suppress(OSError):  # then the agent cannot read it either
        if path.is_file():
            yield from [path] if _holds_data(path) else []
        elif path.is_dir() and not _is_environment_or_worktree(path):
            for entry in sorted(path.iterdir()):
                yield from _data_at(top, f"{name}/{entry.name}", seen)


def _is_environment_or_worktree(folder: Path) -> bool:
    return (folder / ".git").is_file() or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def _holds_data(path: Path) -> bool:
    """Pictures, programs and weights do not. A `.env` file's values are masked as secrets."""
    if is_env_file(path.name) or (is_binary(path) and not is_container(path)):
        return False
    with path.open("rb") as file:
        return not _OUR_OWN.search(file.read(1 << 16))
