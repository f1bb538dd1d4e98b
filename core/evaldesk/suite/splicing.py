"""The text of a case file with rows added at its end, or one changed, and every other character as it was."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from textwrap import indent

import yaml

from evaldesk.files.delimited import csv_layout
from evaldesk.files.grids import Header, column_names
from evaldesk.files.tables import Table
from evaldesk.files.yaml_text import yaml_nodes
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.values import Json, as_text, dump
from evaldesk.suite.cases import SPELLINGS, WITH_PARTS
from evaldesk.suite.columns import KNOWN_NAMES, column_sources

Rows = Sequence[dict[str, Json]]
_DASH = re.compile(r"^( *)-\s", re.MULTILINE)


def into_json_lines(text: str, rows: Rows) -> str:
    return _ended(text) + _breaks_of(text, "".join(f"{dump(row)}\n" for row in rows))


def into_json(text: str, rows: Rows) -> str:
    if text.lstrip().startswith("{"):
        return into_json_lines(text, rows)
    text = text if text.strip() else "[]\n"
    at = len(text[: text.rindex("]")].rstrip())
    return _into_brackets(text, at, rows, is_first=text[at - 1] == "[")


def into_yaml(text: str, rows: Rows, key: str | None = None) -> str:
    """The list is the whole document, or the value of its `key`."""
    root = yaml_nodes(text)
    node: Json = root
    block = items = as_yaml(list(rows))
    if key:
        in_braces = isinstance(root, yaml.MappingNode) and root.flow_style
        pairs: Json = root.value if isinstance(root, yaml.MappingNode) else []
        entry: Json = next((pair for pair in pairs if pair[0].value == key), (None, None))
        named, node = entry
        if named is None and in_braces:
            at = root.start_mark.index + 1
            return _inserted(text, at, f'"{key}": {dump(rows)}{"," if pairs else ""}')
        if named is None:
            return _ended(text) + _breaks_of(text, f"{key}:\n" + indent(block, "  "))
        block = indent(block, " " * (named.start_mark.column + 2))
        if in_braces and node.value == []:
            return _into_brackets(text, node.start_mark.index + 1, rows, is_first=True)
    if node is None:
        return _ended(text) + _breaks_of(text, block)
    if not isinstance(node, yaml.SequenceNode) or not node.value:
        before, (rest, newline, after) = text[: node.start_mark.index], text[node.end_mark.index :].partition("\n")
        return _ended(before.rstrip(" ") + rest + newline) + _breaks_of(text, block) + after
    if node.flow_style:
        return _into_brackets(text, node.value[-1].end_mark.index, rows, is_first=False)
    dash = _DASH.search(text, node.start_mark.index - node.start_mark.column)  # an anchor may come before it
    column = len(dash[1]) if dash else node.start_mark.column
    lines = text[: node.end_mark.index].split("\n")
    # Comments and blank lines after the last item stay with what follows them.
    while not lines[-1].strip() or re.match(rf" {{0,{column}}}#", lines[-1]):
        lines.pop()
    at = len("\n".join(lines)) + 1
    return _inserted(_ended(text), at, indent(items, " " * column))


def into_csv(text: str, rows: Rows, path: Path) -> str:
    """A column that the file lacks is added at the end of each line."""
    text = text if text.strip() else "id\n"
    separator, is_spaced, header = csv_layout(text, KNOWN_NAMES, path)
    names = _our_names(header)
    cells = [csv_cells(row) for row in rows]
    new = list(dict.fromkeys(name for row in cells for name in row if name not in names))
    lines, top = io.StringIO(text, newline="").readlines(), header.number - 1
    reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=is_spaced)
    for index, _ in enumerate(filter(None, reader) if new else ()):
        added = separator * len(new) if index else _csv_line(["", *new], separator, is_spaced)
        last = top + reader.line_num - 1
        body = lines[last].rstrip("\r\n")
        lines[last] = body + added + lines[last][len(body) :]
    tail = "".join(_csv_line([row.get(name, "") for name in names + new], separator, is_spaced) + "\n" for row in cells)
    return _ended("".join(lines)) + _breaks_of(text, tail)


def with_csv_row(text: str, line: int, fields: dict[str, Json] | None, path: Path) -> str:
    """With these fields set in the row that starts on the line. With none, without that row."""
    cells = csv_cells(fields or {})
    lines = io.StringIO(text, newline="").readlines()
    if cells:  # adding a row adds the columns that it needs
        lines = io.StringIO(into_csv(text, [cells], path), newline="").readlines()[: len(lines)]
    separator, is_spaced, header = csv_layout("".join(lines), KNOWN_NAMES, path)
    reader = csv.reader(lines[line - 1 :], delimiter=separator, skipinitialspace=is_spaced)
    old = next(reader)
    row = [cells.get(name, cell) for name, cell in zip_longest(_our_names(header), old, fillvalue="")]
    new = [] if fields is None else [_csv_line(row, separator, is_spaced) + _breaks_of(text, "\n")]
    return "".join([*lines[: line - 1], *new, *lines[line - 1 + reader.line_num :]])


def _our_names(header: Header) -> list[str]:
    theirs = column_names(header, KNOWN_NAMES)
    sources = column_sources(Table([], str), theirs, {})
    ours = {name: SPELLINGS.get(key, key) for key, name in sources.items()}
    return [ours.get(name, name) for name in theirs]


def csv_cells(row: dict[str, Json]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for name, value in row.items():
        if name in WITH_PARTS and isinstance(value, dict) and "messages" not in value:
            cells |= {f"{name}.{key}": as_text(part) for key, part in value.items()}
        else:
            cells[name] = as_text(value)
    return cells


def _csv_line(cells: list[str], separator: str, is_spaced: bool) -> str:
    def quoted(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if re.search(r'["\r\n]|^ ', cell) or separator in cell else cell

    return (f"{separator} " if is_spaced else separator).join(map(quoted, cells))


def _into_brackets(text: str, at: int, rows: Rows, is_first: bool) -> str:
    return _inserted(text, at, ("" if is_first else ",") + ",".join(f"\n  {dump(row)}" for row in rows))


def _inserted(text: str, at: int, new: str) -> str:
    return text[:at] + _breaks_of(text, new) + text[at:]


def _breaks_of(text: str, new: str) -> str:
    return new.replace("\n", "\r\n") if text.partition("\n")[0].endswith("\r") else new


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + _breaks_of(text, "\n")
