"""A file of results, from whichever tool, as rows."""

from collections.abc import Callable, Collection
from pathlib import Path

from evaldesk.importers.foreign import ImportFile, ResultsFormat, ToolResults, shaped_as
from evaldesk.importers.registry import RESULTS_FORMATS, TRACE_FORMATS
from evaldesk.records.errors import EvaldeskError
from evaldesk.targets.rows import FIELDS


def read_results(
    path: Path, column: str | None = None, named: Collection[str] = (), mask: Callable[[str], str] = str
) -> ToolResults:
    """`named` are the fields that the user's options name."""
    file = ImportFile(path, [*FIELDS, *named], column, mask)
    format = next((each for each in RESULTS_FORMATS if each.recognises(file)), _PLAIN_ROWS)
    with shaped_as(format.name, path):
        results = format.read(file)
    if column and not format.has_columns:
        raise EvaldeskError(f"--column is for promptfoo's results, which {path} is not. Use --where FIELD=VALUE.")
    return results


def _plain_rows(file: ImportFile) -> ToolResults:
    if any(format.recognises([file.document]) for format in TRACE_FORMATS):
        raise EvaldeskError(f"{file.path} holds production traces. Use: evaldesk import traces")
    return ToolResults(file.table)


_PLAIN_ROWS = ResultsFormat("rows", lambda file: True, _plain_rows)
