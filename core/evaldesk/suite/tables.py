"""Files of rows, such as cases and recorded results: JSONL, JSON, YAML, CSV and xlsx."""

import csv
import io
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, parse
from evaldesk.suite.files import MAX_BYTES, read_text
from evaldesk.suite.yaml_text import line_of, parse_yaml

Location = Sequence[str | int]


@dataclass(slots=True)
class Table:
    rows: list[Json]
    where: Callable[[Location], str]
    """Names the file and line of a location that starts with a row's index."""
    all_text: bool = False
    """Cells have no types, as in CSV."""


def read_table(path: Path, columns: Collection[str]) -> Table:
    """`columns` are the names that the caller knows: they locate a spreadsheet's header and fix its letter case."""
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return _json_lines(path)
        case ".json" | ".yaml" | ".yml":
            return _document(path)
        case ".csv" | ".tsv":
            return _delimited(path, columns)
    raise EvaldeskError(f"{path} is not a kind of file that holds rows. Use JSONL, JSON, YAML or CSV.")


def parse_json(text: str, path: Path, first_line: int = 1) -> Json:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        raise EvaldeskError(f"{path}, line {first_line + error.lineno - 1}: not JSON ({error.msg}).") from None


def _json_lines(path: Path) -> Table:
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    return Table([parse_json(line, path, n) for n, line in lines], lambda at: f"{path}, line {lines[int(at[0])][0]}")


def _document(path: Path) -> Table:
    text = read_text(path)
    rows = parse_json(text, path) if path.suffix.lower() == ".json" else parse_yaml(text, path) or []
    if not isinstance(rows, list):
        raise EvaldeskError(f"{path} must hold a list, with one item for each row.")
    return Table(rows, lambda at: f"{path}, line {line_of(text, at)}")


def _delimited(path: Path, columns: Collection[str]) -> Table:
    text, known = read_text(path), {column.lower(): column for column in columns}
    csv.field_size_limit(MAX_BYTES)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    header = [known.get(name.strip().lower(), name.strip()) for name in next(reader, [])]
    rows, lines = [], []
    for cells in reader:
        if row := {name: cell for name, cell in zip(header, cells, strict=False) if cell}:
            rows.append(row)
            lines.append(reader.line_num)
    return Table(rows, lambda at: f"{path}, line {lines[int(at[0])]}", all_text=True)
