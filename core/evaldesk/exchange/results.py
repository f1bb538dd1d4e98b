"""A file of results, from whichever tool, as rows."""

from dataclasses import dataclass, field
from pathlib import Path

from evaldesk.exchange.verdicts import Column
from evaldesk.suite.tables import Table, read_table
from evaldesk.targets.rows import FIELDS


@dataclass(slots=True)
class Results:
    table: Table
    columns: list[Column] = field(default_factory=list)
    """The tool's own verdicts."""
    unfinished: str | None = None
    """Why the tool's run did not finish."""


def read_results(path: Path, column: str | None = None) -> Results:
    return Results(read_table(path, FIELDS))
