"""The text of a case file with rows added at its end, and every other character as it was."""

import csv
import io
import re
from collections.abc import Sequence
from textwrap import indent

import yaml

from evaldesk.records.values import Json, as_text, dump

Rows = Sequence[dict[str, Json]]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if not text.replace("\n", "").isprintable() or text.endswith("\n\n") or text.isspace():
            style: str | None = '"'
        else:
            style = "|" if "\n" in text else "'" if re.fullmatch(r"[-+.\deE]+", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: Json) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def into_json_lines(text: str, rows: Rows) -> str:
    return _ended(text) + _breaks_of(text, "".join(f"{dump(row)}\n" for row in rows))


def into_json(text: str, rows: Rows) -> str:
    text = text if text.strip() else "[]\n"
    at = len(text[: text.rindex("]")].rstrip())
    return _into_brackets(text, at, rows, is_first=text[at - 1] == "[")


def into_yaml(text: str, rows: Rows, key: str | None = None) -> str:
    """The list is the whole document, or the value of its `key`."""
    root: Json = yaml.compose(text, Loader=yaml.CSafeLoader)
    node: Json = root
    block = items = as_yaml(list(rows))
    if key:
        in_braces = isinstance(root, yaml.MappingNode) and root.flow_style
        pairs: Json = root.value if isinstance(root, yaml.MappingNode) else []
        entry: Json = next((pair for pair in pairs if pair[0].value == key), (None, None))
        named, node = entry
        if named is None and in_braces:
            at = root.start_mark.index + 1
            return _inserted(text, at, f'"{key}": {dump(rows)}' + "," * bool(pairs))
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
    column = node.start_mark.column
    lines = text[: node.end_mark.index].split("\n")
    # Comments and blank lines after the last item stay with what follows them.
    while not lines[-1].strip() or re.match(rf" {{0,{column}}}#", lines[-1]):
        lines.pop()
    at = len("\n".join(lines)) + 1
    return _inserted(_ended(text), at, indent(items, " " * column))


def into_csv(text: str, rows: Rows, separator: str = ",") -> str:
    """A column that the file lacks is added at the end of each line."""
    lines = io.StringIO(text if text.strip() else "id\n", newline="").readlines()
    is_header = re.compile(r'(?i)(?:^|([,;\t|]))[ "]*id[ "]*(?:([,;\t|])|\r?$)').search
    top, found = next(((n, found) for n, line in enumerate(lines) if (found := is_header(line))), (0, None))
    separator = (found and (found[1] or found[2])) or separator
    reader = csv.reader(lines[top:], delimiter=separator)
    records = [(cells, top + reader.line_num - 1) for cells in reader]
    header = [name.strip().lower() for name in records[0][0]]
    header = [{"question": "input", "assertions": "checks"}.get(name, name) for name in header]
    cells = [_cells(row) for row in rows]
    new = list({name.lower(): name for row in cells for name in row if name.lower() not in header}.values())
    for record, last in records if new else ():
        body = lines[last].rstrip("\r\n")
        added = _csv_line(["", *new], separator) if record is records[0][0] else separator * len(new) * bool(record)
        lines[last] = body + added + lines[last][len(body) :]
    header += map(str.lower, new)
    lowered = [{name.lower(): cell for name, cell in row.items()} for row in cells]
    tail = "".join(
        _breaks_of(text, _csv_line([row.get(name, "") for name in header], separator) + "\n") for row in lowered
    )
    return _ended("".join(lines)) + tail


def _cells(row: dict[str, Json]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for name, value in row.items():
        if name in ("input", "expected", "context") and isinstance(value, dict) and "messages" not in value:
            cells |= {f"{name}.{key}": as_text(part) for key, part in value.items()}
        else:
            cells[name] = as_text(value)
    return cells


def _csv_line(cells: list[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _into_brackets(text: str, at: int, rows: Rows, is_first: bool) -> str:
    return _inserted(text, at, "," * (not is_first) + ",".join(f"\n  {dump(row)}" for row in rows))


def _inserted(text: str, at: int, new: str) -> str:
    return text[:at] + _breaks_of(text, new) + text[at:]


def _breaks_of(text: str, new: str) -> str:
    return new.replace("\n", "\r\n") if text.partition("\n")[0].endswith("\r") else new


def _ended(text: str) -> str:
    return text + _breaks_of(text, "\n") * bool(text and not text.endswith("\n"))
