"""A Langfuse trace as a row."""

from contextlib import suppress

from evaldesk.files.fields import reach
from evaldesk.importers.foreign import TraceFormat
from evaldesk.importers.spans import Call, Trace
from evaldesk.importers.usage import Spent, totals
from evaldesk.providers.usage import usage_of
from evaldesk.records.values import Json, parse


def _recognises(rows: list[Json]) -> bool:
    row = rows[0]
    return isinstance(row.get("observations"), list) and ("trace" in row or {"id", "timestamp"} <= row.keys())


FORMAT = TraceFormat("Langfuse traces", _recognises, lambda path, table: [_row(each) for each in table.rows])


def _row(document: dict[str, Json]) -> dict[str, Json]:
    trace = document.get("trace", document)
    # A list of traces names their observations by id only.
    seen = sorted((each for each in document["observations"] if isinstance(each, dict)), key=lambda o: o["startTime"])
    steps = [
        _step(each, each["name"] if each["type"] == "TOOL" else None)
        for each in seen
        if each["type"] in ("GENERATION", "TOOL")
    ]
    row = Trace(_step(trace), steps).row()
    errors = [each.get("statusMessage") or "The trace has an error." for each in seen if each.get("level") == "ERROR"]
    # An agent's observation repeats the usage of its generations.
    spent = totals([_spent(each) for each in seen if each["type"] == "GENERATION"])
    return {
        **trace,
        **row,
        **spent,
        "id": trace["id"],
        "latency": trace.get("latency"),
        "cost": spent["cost"] or trace.get("totalCost") or None,
        "tool_calls": row["tool_calls"] if steps else None,
        "failure": errors[-1] if errors and not row["output"] else None,
    }


def _step(record: dict[str, Json], tool: str | None = None) -> Call:
    return Call(_unquoted(record.get("input")), _unquoted(record.get("output")), tool)


def _unquoted(value: Json) -> Json:
    """A download from Langfuse's interface encodes texts as JSON once more."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return parse(value)
    return value


def _spent(generation: dict[str, Json]) -> Spent:
    usage = usage_of(generation.get("usageDetails") or generation.get("usage"))
    return Spent(generation.get("model"), usage, reach(generation, "costDetails.total") or generation.get("totalCost"))
