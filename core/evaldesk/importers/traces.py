"""A file of production traffic, in whichever format, as cases and their answers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from evaldesk.files.fields import chosen_rows, reach, require_field, unpacked
from evaldesk.files.tables import Table, rows_key
from evaldesk.importers.foreign import ImportFile, shaped_as
from evaldesk.importers.messages import input_of, turns_in
from evaldesk.importers.registry import RESULTS_FORMATS, TRACE_FORMATS
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import as_text, digest, encodable
from evaldesk.targets.rows import FIELDS, row_sources


class Traces(Table):
    """Rows made from a tracer's or an API's format."""


def read_traffic(path: Path, mapping: Mapping[str, str], known: Sequence[str] = FIELDS) -> Table:
    """A tracer's or an API's format becomes plain rows. Other rows stay as they are, as do any with a mapped input."""
    file = ImportFile(path, [*known, *mapping.values()])
    if not (document := file.document):
        table = file.table
    elif "$schema" in document or "$defs" in document:
        raise EvaldeskError(f"{path} is a JSON Schema. It describes messages, and holds none.")
    elif any(format.recognises(file) for format in RESULTS_FORMATS):
        raise EvaldeskError(f"{path} holds another tool's results. Use: evaldesk import run")
    else:
        table = file.table if rows_key(document) else Table([document], lambda at: str(path))
    if not chosen_rows(table).rows:
        raise EvaldeskError(f"{path} has no rows.")
    if "input" in mapping:
        return table
    for format in TRACE_FORMATS:
        with shaped_as(format.name, path):
            if format.recognises(table.rows):
                return Traces(format.read(path, table), lambda at: f"{path}, trace {int(at[0]) + 1}")
    return table


def named_fields(table: Table, ours: Sequence[str], mapping: Mapping[str, str], path: Path) -> Table:
    """Only our fields, under our names, each row with an id."""
    sources = row_sources(table, ours, mapping)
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
