"""Fingerprints of files and texts."""

import hashlib
from pathlib import Path

MISSING = "missing"
_CHUNK = 1 << 20


def text_hash(text: str | bytes) -> str:
    """The same for a checkout with Windows line ends."""
    data = text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def file_hash(path: Path) -> str:
    """As `text_hash` of its content, which is never in memory whole."""
    try:
        if not path.is_file():
            return MISSING
        hasher, held = hashlib.sha256(), b""
        with path.open("rb") as file:
            # A path may come from someone's bundle, and some special files never end.
            for _ in range(0, path.stat().st_size, _CHUNK):
                chunk = held + file.read(_CHUNK)
                held = b"\r" if chunk.endswith(b"\r") else b""  # it may be half of a line end
                hasher.update(chunk.removesuffix(held).replace(b"\r\n", b"\n") if b"\r" in chunk else chunk)
        hasher.update(held)
        return hasher.hexdigest()[:16]
    except (OSError, ValueError):
        return MISSING
