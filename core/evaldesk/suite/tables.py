"""Files of rows, such as cases and recorded results: JSONL, JSON, YAML, CSV and xlsx."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip, listed
from evaldesk.records.values import Json, dump
from evaldesk.suite.files import MAX_BYTES, read_text
from evaldesk.suite.grids import SEARCHED_LINES, Header, Line, ends_in_totals, filled, find_header, named_rows
from evaldesk.suite.json_text import json_line_of, parse_json
from evaldesk.suite.yaml_text import line_of, parse_yaml

Location = Sequence[str | int]

_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'(?i)"?sep=(.)"?[,;\t]*[\r\n]')
_ONE_OBJECT_A_LINE = re.compile(r"\s*\{.*\}\s*\n\s*\{")


@dataclass(slots=True)
class Table:
    rows: list[Json]
    where: Callable[[Location], str]
    """Names the file and line of a location that starts with a row's index."""
    all_text: bool = False
    """Cells have no types, as in CSV."""


class Layout(NamedTuple):
    """Of a CSV file."""

    separator: str
    is_spaced: bool
    """In a file typed as `id, input`, the space belongs to the separator."""
    header: Header


def read_table(path: Path, columns: Collection[str]) -> Table:
    """`columns` are the names that the caller knows: they locate a spreadsheet's header and fix its letter case."""
    match path.suffix.lower():
        case ".json" if not _ONE_OBJECT_A_LINE.match(text := read_text(path)):
            table = _document(path, text, parse_json, json_line_of)
        case ".json" | ".jsonl" | ".ndjson":
            table = _json_lines(path)
        case ".yaml" | ".yml":
            table = _document(path, read_text(path), parse_yaml, line_of)
        case ".csv" | ".tsv":
            table = _grid(_delimited(path, columns), columns, f"{path}, line")
        case ".xlsx" | ".xlsm":
            from evaldesk.suite.workbooks import read_sheet

            name, lines = read_sheet(path, columns)
            table = _grid(lines, columns, f'{path}, sheet "{name}", row')
        case _:
            raise EvaldeskError(f"{path} is not a kind of file that holds rows. Use JSONL, JSON, YAML, CSV or xlsx.")
    for index, row in enumerate(table.rows):
        if not isinstance(row, dict):
            raise EvaldeskError(f"{table.where([index])}: a row must be an object with keys, not {clip(dump(row))}.")
    return table


def _lines_of(text: str) -> Iterable[str]:
    """With any line ends. StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def _json_lines(path: Path) -> Table:
    rows: list[Json] = []
    numbers = []
    # Files that were joined keep their byte-order marks.
    for number, line in enumerate(_lines_of(read_text(path)), 1):
        if line := line.strip().removeprefix("\ufeff"):
            if line in ("[", "{", "[{") or (line.startswith("[{") and not rows):
                raise EvaldeskError(
                    f"{path}, line {number}: JSONL has one whole object on each line. "
                    "If the file holds one list, name it .json; otherwise put each object on one line (jq -c)."
                )
            rows.append(parse_json(line, path, number))
            numbers.append(number)
    return Table(rows, lambda at: f"{path}, line {numbers[int(at[0])]}")


def _document(
    path: Path, text: str, read: Callable[[str, Path], Json], locate: Callable[[str, Location], int]
) -> Table:
    rows = read(text, path) if text.strip() else None
    if not isinstance(rows, list | None):
        found = f"an object with the keys {listed(rows)}" if isinstance(rows, dict) else clip(dump(rows))
        raise EvaldeskError(f"{path} must hold a list, with one item for each row, not {found}.")
    return Table(rows or [], lambda at: f"{path}, line {locate(text, at)}")


def _grid(lines: Iterable[Line], columns: Collection[str], place: str) -> Table:
    numbered = dict(named_rows(lines, columns, place))
    numbers, rows = [*numbered], [*numbered.values()]
    if ends_in_totals(rows):
        rows.pop()
    return Table(rows, lambda at: f"{place} {numbers[int(at[0])]}", all_text=True)


def _delimited(path: Path, columns: Collection[str]) -> Iterator[Line]:
    text = read_text(path)
    if "\0" in text[:4]:
        raise EvaldeskError(f"{path} is UTF-16 without its byte-order mark, or not text. Save it as UTF-8.")
    layout = csv_layout(text, columns, path)
    lines = _cells(text, layout.separator, path, strict=True, skipinitialspace=layout.is_spaced)
    lines = islice(lines, 1, None) if _DECLARED_SEPARATOR.match(text) else lines
    return _refusing_curly_quotes(lines, path) if "“" in text else lines


def csv_layout(text: str, columns: Collection[str], path: Path) -> Layout:
    csv.field_size_limit(MAX_BYTES)
    declared, fits = _DECLARED_SEPARATOR.match(text), []
    for separator in declared[1] if declared else "\t" * (path.suffix.lower() == ".tsv") + _SEPARATORS:
        lines = islice(_cells(text[: 1 << 20], separator, path, strict=False), bool(declared), None)
        top = list(islice(filled(lines), SEARCHED_LINES))
        header = find_header(top, columns)
        width = len(header.cells)
        alike = sum(len(cells) == width for _, cells in top) / len(top) if width > 1 else 0
        is_spaced = any(header.cells[1:]) and all(cell.startswith(" ") for cell in header.cells[1:] if cell)
        fits.append(((header.known, alike, width), Layout(separator, is_spaced, header)))
    return max(fits, key=lambda fit: fit[0])[1]


def _refusing_curly_quotes(lines: Iterable[Line], path: Path) -> Iterator[Line]:
    for number, cells in lines:
        for cell, following in pairwise(cells):
            if cell.startswith("“") and "”" not in cell and following.endswith("”") and "“" not in following:
                raise EvaldeskError(f"{path}, line {number}: curly quotes do not keep a cell whole. Use straight ones.")
        yield number, cells


def _cells(text: str, separator: str, path: Path, **style: Any) -> Iterator[Line]:
    reader = csv.reader(_lines_of(text), delimiter=separator, **style)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise EvaldeskError(
            f'{path}, line {number}: a quote (") is not closed where its cell ends. Inside quotes, write it twice ("").'
        ) from None
