"""Reaching the fields of other people's rows, under the names that we give them."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from evaldesk.files.json_text import parse_json
from evaldesk.files.tables import Table
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip, listed, suggestion
from evaldesk.records.values import Json, as_text

ABSENT: Json = object()
_COMMA_GROUPS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SPACED_GROUPS = re.compile(r"-?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d+)?")
_GROUPED_COUNT = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_TRUTHS = {
    **dict.fromkeys(("true", "vrai", "verdadero", "wahr", "vero", "verdadeiro", "waar", "prawda", "pravda"), True),
    **dict.fromkeys(("истина", "sant", "sand", "sann", "tosi", "igaz", "doğru", "yes", "oui", "sí", "sì", "ja"), True),
    **dict.fromkeys(("false", "faux", "falso", "falsch", "onwaar", "fałsz", "nepravda", "ложь", "falskt"), False),
    **dict.fromkeys(("falsk", "usann", "epätosi", "hamis", "yanliş", "no", "non", "nein", "nee", "não"), False),
}
_DECIMAL_COMMA = re.compile(r"-?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?")


def reach(value: Json, path: str, default: Json = None) -> Json:
    """Dots step into objects, lists and JSON held in text. A key may itself hold dots."""
    if isinstance(value, str):
        value = unpacked(value)
    if isinstance(value, list):
        step, dot, rest = path.partition(".")
        if not (step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value)):
            return default
        return reach(value[int(step)], rest, default) if dot else value[int(step)]
    if not isinstance(value, dict):
        return default
    if path in value:
        return value[path]
    end = len(path)
    while (end := path.rfind(".", 0, end)) > 0:
        if path[:end] in value and (found := reach(value[path[:end]], path[end + 1 :], ABSENT)) is not ABSENT:
            return found
    return default


def unpacked(value: Json) -> Json:
    """The object or list that a text spells out, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(EvaldeskError):
            return parse_json(value, "")
    return value


def has_field(table: Table, path: str) -> bool:
    return any(reach(row, path, ABSENT) is not ABSENT for row in table.rows)


def require_field(table: Table, path: str, wanted_by: str) -> None:
    if not has_field(table, path):
        known = dict.fromkeys(name for row in table.rows[:20] for name in islice(_paths(row), 500))
        raise EvaldeskError(f'{wanted_by}: no row has a field "{path}". {suggestion(path, known)}')


def sources_of(table: Table, ours: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Their name for each of our fields that the rows have. Mapping a field to nothing leaves it out."""
    for name, theirs in mapping.items():
        if name not in ours:
            raise EvaldeskError(f'--map {name}={theirs}: "{name}" is not one of our fields. {suggestion(name, ours)}')
        if theirs:
            require_field(table, theirs, f"--map {name}={theirs}")
    present = {key for row in table.rows for key in row}
    sources = {name: name for name in ours if name in present and name not in mapping}
    return sources | {name: theirs for name, theirs in mapping.items() if theirs}


def chosen_rows(table: Table, conditions: Sequence[tuple[str, str]] = ()) -> Table:
    """The rows whose fields have the given values. Several values for one field are alternatives."""
    for index, row in enumerate(table.rows):
        if not isinstance(row, dict):
            raise EvaldeskError(f"{table.where([index])}: a row must be an object, not {clip(as_text(row)) or 'null'}.")
    kept: Sequence[int] = range(len(table.rows))
    for path in dict(conditions):
        require_field(table, path, f"--where {path}")
        wanted = [value for name, value in conditions if name == path]
        values = {index: as_text(reach(table.rows[index], path)) for index in kept}
        seen = dict.fromkeys(values.values())
        for value in wanted:
            if value not in seen:
                problem = f"--where {path}={value} matches no row."
                error = EvaldeskError(f"{problem} They have {listed([*map(clip, seen)], 20)}.")
                error.for_log = f"{problem} To see their values, run this in a terminal."
                raise error
        kept = [index for index, value in values.items() if value in wanted]
    return Table([table.rows[index] for index in kept], lambda at: table.where([kept[int(at[0])]]), table.all_text)


def _paths(value: Json, prefix: str = "") -> Iterator[str]:
    for key, item in value.items():
        if isinstance(item, dict) and item:
            yield from _paths(item, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def number_in(value: Json) -> float | None:
    """A finite number, even one in text, with a decimal comma or in groups. "1,250" could be either, so it is none."""
    if isinstance(value, str) and _SPACED_GROUPS.fullmatch(value.strip()):
        value = re.sub(r"[\s'’]", "", value).replace(",", ".")
    elif isinstance(value, str) and "," in value:
        is_grouped, is_decimal = (bool(form.fullmatch(value.strip())) for form in (_COMMA_GROUPS, _DECIMAL_COMMA))
        if is_grouped != is_decimal:
            value = value.replace(",", "") if is_grouped else value.replace(".", "").replace(",", ".")
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def count_in(value: Json) -> int | None:
    """A whole number, even one in text. Since it is whole, "1,250" and "1.250" are both 1250."""
    if isinstance(value, str) and _GROUPED_COUNT.fullmatch(value.strip()):
        return int(re.sub(r"\D", "", value))
    number = number_in(value)
    return int(number) if number is not None and number.is_integer() else None


def truth_in(value: Json) -> bool | None:
    """Yes or no, as a spreadsheet in any of its usual languages writes it."""
    return _TRUTHS.get(as_text(value).strip().lower())
