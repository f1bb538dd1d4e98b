"""A recorded file's rows as answers, for the `recorded` target and for imports alike."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from evaldesk.files.fields import count_in, number_in, reach, sources_of, truth_in, unpacked
from evaldesk.files.grids import plain_name
from evaldesk.files.tables import Table
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text, encodable
from evaldesk.targets.answers import of_reply, unwrap

AMOUNTS = ("latency", "latency_s", "latency_ms", "cost", "cost_usd", "input_tokens", "output_tokens")
ANSWER_FIELDS = ("output", "tool_calls", "messages", "model", "usage", "failure", "outage", *AMOUNTS)
FIELDS = ("id", "trial", "input", "group", "expected", "context", "tags", "trace_id", *ANSWER_FIELDS)
NO_OUTPUT = "No output was recorded."
_NO_FAULT = ("", "none", "null", "nan", "n/a", "-", "0")


class RecordedRow(NamedTuple):
    place: int
    """Its index in the table."""
    fields: dict[str, Json]
    """Under our names."""
    answer: Answer


def rows_by_case(
    table: Table, mapping: Mapping[str, str], verdicts: Collection[str] = ()
) -> dict[str, list[RecordedRow]]:
    """Each id's rows, in the order of their trials. Their other fields are kept, but for those that hold `verdicts`."""
    sources = row_sources(table, FIELDS, mapping, verdicts).items()
    paths = [*(path for _, path in sources), *verdicts, *(f"{path}_reason" for path in verdicts)]
    read = {*FIELDS, *paths, *(path.partition(".")[0] for path in paths)}
    cases: dict[str, dict[tuple[float, str], RecordedRow]] = {}
    for index, theirs in enumerate(table.rows):
        fields = {ours: reach(theirs, path) for ours, path in sources}
        try:
            id, row = _id(fields.get("id")), RecordedRow(index, fields, recorded_answer(fields, table.all_text))
        except ValueError as error:
            raise EvaldeskError(f"{table.where([index])}: {error}") from None
        row.answer.fields = {
            name: value for name, value in theirs.items() if name not in read and value is not None
        } or None
        first = cases.setdefault(id, {}).setdefault(_trial(fields.get("trial")), row)
        if first is not row:
            raise EvaldeskError(
                f'{table.where([index])}: the id "{id}" is already used at {table.where([first.place])}. '
                'Give repeats different "trial"s, or import one set of rows with --where FIELD=VALUE.'
            )
    return {id: [trials[trial] for trial in sorted(trials)] for id, trials in cases.items()}


def row_sources(
    table: Table, ours: Collection[str], mapping: Mapping[str, str], verdicts: Collection[str] = ()
) -> dict[str, str]:
    """An `error` does not say whose fault it was, so it is an outage, which neither passes nor fails."""
    sources = sources_of(table, ours, mapping)
    is_settled = "outage" not in ours or "outage" in {*sources, *mapping}
    names = {name for row in table.rows for name in row} - {*mapping.values(), *verdicts}
    error = min((name for name in names if plain_name(name) in ("error", "errormessage", "exception")), default=None)
    return sources | {"outage": error} if error and not is_settled else sources


def recorded_answer(fields: dict[str, Json], all_text: bool = False) -> Answer:
    """Raises ValueError for a field of the wrong shape."""
    parts: dict[str, Json] = {
        name: unpacked(fields[name]) for name in ("tool_calls", "messages", "usage") if name in fields
    }
    envelope = {**parts, "output": fields.get("output"), "model": fields.get("model") or None}
    answer = of_reply(envelope, None) or unwrap(envelope)
    if all_text and answer.output is None and "output" in fields:
        answer.output = ""
    amounts = {name: _amount(name, fields[name]) for name in AMOUNTS if fields.get(name) not in (None, "")}
    if "latency_ms" in amounts:
        amounts["latency_s"] = amounts["latency_ms"] / 1000
    answer.latency = amounts.get("latency", amounts.get("latency_s"))
    answer.cost = amounts.get("cost", amounts.get("cost_usd"))
    if tokens := {name: int(amounts[name]) for name in ("input_tokens", "output_tokens") if name in amounts}:
        answer.usage = (answer.usage or {}) | tokens
    if any(faults := (_fault(fields.get("failure")), _fault(fields.get("outage")))):
        answer.failure, answer.outage = faults
    return answer


def same_input(recorded: Json, wanted: Json) -> bool:
    """A row need not repeat its input. One that does may differ only as saving it as text would make it."""
    if recorded is None or recorded == wanted:
        return True
    first, second = (unpacked(as_text(value).replace("\r\n", "\n").strip()) for value in (recorded, wanted))
    return bool(first == second)


def _amount(name: str, value: Json) -> float:
    read = count_in if name.endswith("tokens") else number_in
    number = read(value.strip().strip("$") if isinstance(value, str) else value)
    if number is None or number < 0:
        raise ValueError(f'"{name}" must be a plain number such as 1250, 0 or more, not {clip(as_text(value))}.')
    return number


def _fault(value: Json) -> str | None:
    is_none = not value or truth_in(value) is False or as_text(value).strip().lower() in _NO_FAULT
    return None if is_none else as_text(value)


def _id(value: Json) -> str:
    id = encodable(as_text(value).strip())
    if not id:
        raise ValueError('the row has no "id". If another field holds it, import with --map id=FIELD.')
    return id


def _trial(value: Json) -> tuple[float, str]:
    number = None if value is None else number_in(value)
    return (math.inf, as_text(value)) if number is None else (number, "")
