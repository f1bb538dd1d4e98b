"""What the readers of other tools' files share."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evaldesk.files.disk import read_text
from evaldesk.files.json_text import parse_json
from evaldesk.files.locations import Location
from evaldesk.files.tables import Table, read_table
from evaldesk.importers.verdicts import VerdictField
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json


class SeveralRuns(EvaldeskError):
    """A file holds several runs, and no one of them was chosen."""

    def __init__(self, message: str, columns: int = 0) -> None:
        super().__init__(message)
        self.columns = columns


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


@dataclass
class ImportFile:
    """A file to import, read only as far as a format asks."""

    path: Path
    fields: Collection[str]
    """Those that we know, by which a spreadsheet's header is found."""
    column: str | None = None
    """Which of several runs in the file the user chose."""
    mask: Callable[[str], str] = str
    """Hides secrets, in a text that a reader is about to cut or respell so that no later mask would find them."""

    @cached_property
    def document(self) -> dict[str, Json]:
        """The object that a .json file holds. Anything else is for `table` to read or refuse."""
        if self.path.suffix.lower() == ".json" and (text := read_text(self.path).lstrip()).startswith("{"):
            with suppress(EvaldeskError):
                return dict(parse_json(text, self.path))
        return {}

    @cached_property
    def table(self) -> Table:
        return read_table(self.path, self.fields)


class ResultsFormat(NamedTuple):
    """Another evaluation tool's results. Errors call it by `name`."""

    name: str
    recognises: Callable[[ImportFile], bool]
    read: Callable[[ImportFile], ToolResults]
    has_columns: bool = False


class TraceFormat(NamedTuple):
    """A tracer's or an API's log. `read` gives one of our rows for each request to the agent."""

    name: str
    recognises: Callable[[list[Json]], bool]
    read: Callable[[Path, Table], list[Json]]


@contextmanager
def shaped_as(kind: str, where: Path | Location | str) -> Iterator[None]:
    """Readers trust a format's shape, and this explains a file that breaks it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise EvaldeskError(f"{where} looks like {kind}, but cannot be read as that: {_problem(error)}.") from error


def _problem(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    if isinstance(error, AttributeError | IndexError | TypeError):
        return "a part of it is empty or of the wrong kind, such as a list in place of an object. Check how it was made"
    return str(error).rstrip(".")
