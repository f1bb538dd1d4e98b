"""A file of production traffic, in whichever format, as cases and their answers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from evaldesk.files.fields import chosen_rows, reach, require_field, sources_of, unpacked
from evaldesk.files.tables import Table, read_table
from evaldesk.importers.foreign import document_in, shaped_as
from evaldesk.importers.langfuse import is_langfuse, langfuse_row
from evaldesk.importers.message_logs import is_message_log, message_rows
from evaldesk.importers.messages import input_of, turns_in
from evaldesk.importers.otel import is_otel, otel_rows
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, as_text, digest, encodable
from evaldesk.targets.rows import FIELDS


class Traces(Table):
    """Rows made from a tracer's or an API's format."""


def read_traffic(path: Path, mapping: Mapping[str, str], known: Sequence[str] = FIELDS) -> Table:
    """A tracer's or an API's format becomes plain rows. Other rows stay as they are, as do any with a mapped input."""
    document = document_in(path)
    if document is None:
        table = read_table(path, [*known, *mapping.values()])
    elif "$schema" in document or "$defs" in document:
        raise EvaldeskError(f"{path} is a JSON Schema. It describes messages, and holds none.")
    elif document.keys() & {"eval", "evalId"}:
        raise EvaldeskError(f"{path} holds another tool's results. Use: evaldesk import run")
    else:
        listed = document.get("data", document.get("cases"))
        table = Table(listed if isinstance(listed, list) else [document], lambda at: f"{path}, item {int(at[0]) + 1}")
    rows = chosen_rows(table).rows
    if not rows:
        raise EvaldeskError(f"{path} has no rows.")
    if "input" in mapping:
        return table
    if is_otel(rows[0]):
        with shaped_as("OpenTelemetry spans", path):
            rows = otel_rows(rows)
        if not any(row["input"] is not None for row in rows):
            lack = "no message text. Turn on the capture of content in span attributes" if rows else "no GenAI spans"
            raise EvaldeskError(f"{path} is an OpenTelemetry export with {lack}.")
        return _numbered(path, rows)
    if is_langfuse(rows[0]):
        with shaped_as("Langfuse traces", path):
            return _numbered(path, [*map(langfuse_row, rows)])
    with shaped_as("a log of messages", table.where([0])):
        # A log may start with requests that hold no messages, such as one for a list of models.
        first: Json = next((row for row in rows if "request" not in row or is_message_log(row)), {})
        return _numbered(path, message_rows(table)) if is_message_log(first) else table


def named_fields(table: Table, ours: Sequence[str], mapping: Mapping[str, str], path: Path) -> Table:
    """Only our fields, under our names, each row with an id."""
    sources = sources_of(table, ours, mapping)
    if "input" not in sources:
        require_field(table, "input", f"{path} is in no format that is known here, so it needs --map input=FIELD")
    rows, seen = [], Counter[str]()
    for theirs in table.rows:
        row = {name: reach(theirs, field) for name, field in sources.items()}
        if isinstance(unpacked(row["input"]), list) and (asked := turns_in(row["input"])):
            row["input"] = input_of(asked)
        given = as_text(row.get("id")).strip() or as_text(row.get("trace_id")).strip()
        id = encodable(given) or digest([row["input"], row.get("output")], 12)
        seen[id] += 1
        rows.append(row | {"id": id if seen[id] == 1 else f"{id}~{seen[id]}"})
    return Table(rows, table.where, table.all_text)


def _numbered(path: Path, rows: list[Json]) -> Table:
    return Traces(rows, lambda at: f"{path}, trace {int(at[0]) + 1}")
