"""What the readers of other tools' files share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from evaldesk.files.disk import read_text
from evaldesk.files.json_text import parse_json
from evaldesk.files.locations import Location
from evaldesk.files.tables import Table
from evaldesk.importers.verdicts import VerdictField
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json


@dataclass(slots=True)
class ToolResults:
    table: Table
    columns: list[VerdictField] = field(default_factory=list)
    """The tool's own verdicts."""
    unscored: bool = False
    """The tool says that it gave no verdicts."""
    unfinished: str | None = None
    """Why the tool's run did not finish."""
    notes: list[str] = field(default_factory=list)


def document_in(path: Path) -> dict[str, Json] | None:
    """The object that a .json file holds. Anything else is for `read_table` to read or refuse."""
    if path.suffix.lower() == ".json" and (text := read_text(path).lstrip()).startswith("{"):
        with suppress(EvaldeskError):
            return dict(parse_json(text, path))
    return None


@contextmanager
def shaped_as(kind: str, where: Path | Location | str) -> Iterator[None]:
    """Readers trust a format's shape, and this explains a file that breaks it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise EvaldeskError(f"{where} looks like {kind}, but cannot be read as that: {problem}.") from error
