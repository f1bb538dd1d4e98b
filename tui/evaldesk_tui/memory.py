"""What the workstation remembers from one use to the next: its theme, and where the reviewer was."""

from contextlib import suppress
from pathlib import Path

from evaldesk.records.values import Json, dump, parse


def recall(ledger_path: Path) -> dict[str, Json]:
    try:
        return dict(parse(_path(ledger_path).read_text("utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def remember(ledger_path: Path, memory: dict[str, Json]) -> None:
    with suppress(OSError):
        _path(ledger_path).write_text(dump(memory), "utf-8")


def _path(ledger_path: Path) -> Path:
    return ledger_path.with_name(f"{ledger_path.name}-workstation.json")
