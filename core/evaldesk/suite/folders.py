"""Making folders."""

from pathlib import Path

from evaldesk.records.errors import EvaldeskError


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EvaldeskError(f"Cannot create {folder}: {error.strerror}. Nothing was changed.") from error
