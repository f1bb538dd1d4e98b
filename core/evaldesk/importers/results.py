"""A file of results, from whichever tool, as rows."""

from collections.abc import Collection
from pathlib import Path

from evaldesk.files.fields import reach
from evaldesk.files.tables import read_table
from evaldesk.importers.foreign import ToolResults, document_in, shaped_as
from evaldesk.importers.inspect_log import read_archive, read_log
from evaldesk.importers.langfuse import is_langfuse
from evaldesk.importers.otel import is_otel
from evaldesk.importers.promptfoo import is_promptfoo_row, read_promptfoo
from evaldesk.records.errors import EvaldeskError
from evaldesk.targets.rows import FIELDS


def read_results(path: Path, column: str | None = None, named: Collection[str] = ()) -> ToolResults:
    """`named` are the fields that the user's options name."""
    document = document_in(path) or {}
    if path.suffix.lower() == ".eval" or {"eval", "status"} <= document.keys():
        with shaped_as("an Inspect log", path):
            results = read_log(path, document, document.get("samples") or []) if document else read_archive(path)
    else:
        rows = reach(document, "results.results") or document.get("results")
        if not (isinstance(rows, list) and rows and is_promptfoo_row(rows[0])):
            if {"evalId", "results"} <= document.keys():
                raise EvaldeskError(f"{path} is a promptfoo file with no results in it.")
            if is_otel(document) or is_langfuse(document):
                raise EvaldeskError(f"{path} holds production traces. Use: evaldesk import traces")
            results = ToolResults(read_table(path, [*FIELDS, *named]))
            rows = results.table.rows
        if rows and is_promptfoo_row(rows[0]):
            with shaped_as("promptfoo's results", path):
                return read_promptfoo(path, rows, column)
    if column:
        raise EvaldeskError(f"--column is for promptfoo's results, which {path} is not. Use --where FIELD=VALUE.")
    return results
