"""A private file's path as hashes, which only a machine that has the file can read back."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from evaldesk.records.values import digest

_HASHED = re.compile(r"private~[0-9a-f]{12}")
_TELLS_NOTHING = ("", "..", ".env")


def hashed_name(name: str) -> str:
    return "/".join(map(_hashed_part, name.split("/")))


def is_hashed(name: str) -> bool:
    return bool(_HASHED.search(name))


def real_names(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Each hashed name's own, as a path from the folder, where there is such a file."""
    entries, found = cache(_entries), {}
    for name in filter(is_hashed, names):
        parts: list[str] = []
        with suppress(OSError, ValueError, KeyError):
            for part in name.split("/"):
                parts.append(entries(folder.joinpath(*parts))[part] if _HASHED.fullmatch(part) else part)
            found[name] = "/".join(parts)
    return found


def _hashed_part(part: str) -> str:
    return part if part in _TELLS_NOTHING or _HASHED.fullmatch(part) else f"private~{digest(part, 12)}"


def _entries(folder: Path) -> dict[str, str]:
    return {_hashed_part(name): name for name in os.listdir(folder)}  # noqa: PTH208
