"""Fingerprints of files and texts."""

import hashlib
from pathlib import Path

MISSING = "missing"


def text_hash(text: str | bytes) -> str:
    """The same for a checkout with Windows line ends."""
    data = text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def file_hash(path: Path) -> str:
    try:
        if not path.is_file():
            return MISSING
        with path.open("rb") as file:
            # A path may come from someone's bundle, and some special files never end.
            return text_hash(file.read(path.stat().st_size))
    except (OSError, ValueError):
        return MISSING
