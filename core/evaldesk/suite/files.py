"""Reading and writing users' files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import new_id

MAX_BYTES = 1 << 30
MAX_DEPTH = 100


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise EvaldeskError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for one file. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise EvaldeskError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    # The threshold is off because models' outputs can be any mess and still be well encoded.
    found = from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf")).best()
    if found is None:
        raise EvaldeskError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(found)


@contextmanager
def staged(path: Path, content: str | bytes) -> Iterator[None]:
    """Put content safely on disk beside a file, and swap it in only if the block succeeds."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{new_id(8)}.tmp")
    try:
        try:
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise EvaldeskError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
        yield
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file whole or not at all."""
    with staged(path, content):
        pass
