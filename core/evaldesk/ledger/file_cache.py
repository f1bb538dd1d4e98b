"""What took seconds to work out from a large file, kept beside the ledger for that file's latest version alone."""

import shutil
from contextlib import suppress
from pathlib import Path

from evaldesk.files.disk import write_file
from evaldesk.ledger.connection import Ledger
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import digest


def get_cached(ledger: Ledger, file: Path, version: str) -> bytes | None:
    with suppress(OSError), _place(ledger, file).open("rb") as cached:
        return cached.read() if cached.readline() == f"{version}\n".encode() else None
    return None


def save_cached(ledger: Ledger, file: Path, version: str, data: bytes) -> None:
    with suppress(OSError, EvaldeskError):  # then it is worked out again
        _folder(ledger).mkdir(0o700, exist_ok=True)
        write_file(_place(ledger, file), [f"{version}\n".encode(), data])


def clear_cache(ledger: Ledger) -> None:
    shutil.rmtree(_folder(ledger), ignore_errors=True)


def _folder(ledger: Ledger) -> Path:
    return Path(f"{ledger.path}-cache")


def _place(ledger: Ledger, file: Path) -> Path:
    return _folder(ledger) / digest(str(file), 24)
