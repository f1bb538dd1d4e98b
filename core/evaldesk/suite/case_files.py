"""A file of cases, in our layout or a team's own, as rows with our keys."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evaldesk.files.fields import reach, unpacked
from evaldesk.files.remarks import remark
from evaldesk.files.specs import Many, Spec, Text
from evaldesk.files.tables import Table, read_table
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import listed
from evaldesk.records.values import Json, as_text, digest, dump
from evaldesk.suite.assertions import CELL_PREFIX, assertion_in, check_of
from evaldesk.suite.cases import from_cells
from evaldesk.suite.chats import messages_in
from evaldesk.suite.columns import KNOWN_NAMES, ColumnMap, UnclearColumns, column_sources, refuse_near_miss

_IMPORT_IT = "Translate the whole configuration instead: evaldesk import suite FILE --suite SUITE"


class CaseFile(Spec):
    """An entry of `cases` that names a file or a glob."""

    file: Text
    map: dict[str, Text | list[Text] | None] = {}
    columns: Many[Text] = []
    """Their names, if the file has no header."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data


def names_a_file(entry: Json) -> bool:
    return isinstance(entry, str) or (isinstance(entry, dict) and "file" in entry)


def read_cases(path: Path, entry: CaseFile | None = None) -> Table:
    entry = entry or CaseFile(file=path.name)
    mapped = [name for theirs in entry.map.values() for name in ([theirs] if isinstance(theirs, str) else theirs or ())]
    table = read_table(path, entry.columns or [*KNOWN_NAMES, *mapped], has_header=not entry.columns)
    try:
        return as_cases(table, entry.map)
    except UnclearColumns as error:
        pasted = as_yaml({"cases": [entry.written() | {"map": entry.map | error.guess}]})
        message = f"{error} {error.purpose}, name the file this way in suite.yaml:\n\n{pasted}"
        if table.all_text and "input" in error.guess:
            message += (
                '\nIf the first row is a case and not a header, write "columns: [input, expected]" in place of "map".'
            )
        raise EvaldeskError(message) from None


def as_cases(table: Table, mapping: ColumnMap) -> Table:
    """In place. Columns that are no part of a case become its `fields`."""
    names = list(dict.fromkeys(name for row in table.rows for name in row))
    if not names:
        return table
    _tell_what_is_not_read(table, names)
    asserting = [name for name in names if name == "assert" or name.startswith(CELL_PREFIX)]
    at = 0
    try:
        sources = column_sources(table, [name for name in names if name not in asserting], mapping)
        others = [name for name in names if name not in asserting and name not in sources.values()]
        for name in others:
            at = next(index for index, row in enumerate(table.rows) if name in row)
            refuse_near_miss(name)
    except UnclearColumns as error:
        raise UnclearColumns(f"{table.where([at])}: {error}", error.guess, error.purpose) from None
    parsed: dict[str, Json] = {}
    made = Counter[str]()
    is_our_sheet = table.all_text and sources == {name: name for name in names}  # which loads a quarter faster
    for index, row in enumerate(table.rows):
        try:
            case = from_cells(row, parsed) if is_our_sheet else _case(row, sources, parsed if table.all_text else None)
            if checks := [check for name in asserting for check in _checks(name, row.get(name))]:
                own = case.get("checks", [])
                case["checks"] = [*(own if isinstance(own, list) else [own]), *checks]
        except EvaldeskError as error:
            raise EvaldeskError(f"{table.where([index])}: {error}") from None
        if fields := {name: row[name] for name in others if row.get(name) is not None}:
            case["fields"] = case.get("fields", {}) | fields
        # With our own `id` and `input`, the input reaches the target unchanged.
        if not ("id" in row and "input" in row):
            _read_conversation(case)
        if not as_text(case.get("id")).strip():
            case["id"] = _made_id(case, made)
        table.rows[index] = case
    return table


def _tell_what_is_not_read(table: Table, names: list[str]) -> None:
    if table.beside.get("defaultTest"):
        raise EvaldeskError(f'{table.where([0])}: the assertions of "defaultTest" would be lost. {_IMPORT_IT}')
    unread = {key for key, value in table.beside.items() if value and isinstance(value, list | dict)}
    if "evaluators" in names and any(row.get("evaluators") for row in table.rows):
        unread.add("evaluators")
    if unread:
        remark(f"{table.where([0])}: only the cases are used, and not the file's {listed(sorted(unread))}.")


def _case(row: dict[str, Json], sources: dict[str, str], parsed: dict[str, Json] | None) -> dict[str, Json]:
    """`parsed` holds the cells that were read as YAML before. Without it, the values have their types already."""
    case: dict[str, Json] = {}
    cells: dict[str, str] = {}
    for ours, theirs in sources.items():
        value = row[theirs] if theirs in row else reach(row, theirs)
        if parsed is not None and theirs in ("inputs", "outputs", "vars"):
            value = unpacked(value)
        whole, dot, part = ours.partition(".")
        if parsed is not None and isinstance(value, str) and whole != "fields":
            cells[ours] = value
        elif value is not None and dot:
            if not isinstance(case.setdefault(whole, {}), dict):
                raise EvaldeskError(f'fill in "{whole}" or "{ours}", not both.')
            case[whole][part] = value
        elif value is not None:
            case[ours] = value
    for key, value in from_cells(cells, {} if parsed is None else parsed).items():
        case[key] = case[key] | value if isinstance(case.get(key), dict) and isinstance(value, dict) else value
    return case


def _checks(column: str, value: Json) -> Iterator[dict[str, Json]]:
    if not as_text(value).strip():
        return
    assertions = unpacked(value) if column == "assert" else assertion_in(as_text(value))
    for assertion in assertions if isinstance(assertions, list) else [assertions]:
        try:
            if "file://" in dump(assertion) or "{{" in dump(assertion):
                raise ValueError("it names a file or a variable")
            yield check_of(assertion)
        except ValueError as error:
            raise EvaldeskError(f'"{column}" holds a promptfoo assertion, and {error}. {_IMPORT_IT}') from None


def _read_conversation(case: dict[str, Json]) -> None:
    """A data set for training ends each conversation with the answer that is wanted."""
    if not (messages := messages_in(case.get("input"))):
        return
    if len(messages) > 1 and messages[-1]["role"] == "assistant":
        last = messages.pop()
        case.setdefault("expected", last if last.get("tool_calls") else last["content"])
    if system := case.get("fields", {}).get("system"):
        messages.insert(0, {"role": "system", "content": system})
    case["input"] = {"messages": messages}


def _made_id(case: dict[str, Json], made: Counter[str]) -> str:
    """From what is asked, so that it outlasts sorting the file and correcting an answer."""
    asked = [case.get(key) for key in ("input", "question", "turns", "context")]
    texts = [" ".join(unicodedata.normalize("NFC", as_text(part)).split()) for part in asked if part is not None]
    id = as_text(case.get("trace_id")).strip() or digest(texts, 12)
    made[id] += 1
    return id if made[id] == 1 else f"{id}~{made[id]}"
