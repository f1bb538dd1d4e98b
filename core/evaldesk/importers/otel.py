"""OpenTelemetry's GenAI spans as rows, one for each trace: from OTLP, Tempo and Jaeger exports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evaldesk.files.fields import reach, unpacked
from evaldesk.files.tables import Table
from evaldesk.importers.foreign import TraceFormat
from evaldesk.importers.messages import turns_in
from evaldesk.importers.spans import Call, Trace
from evaldesk.importers.usage import Spent, totals
from evaldesk.providers.usage import usage_of
from evaldesk.records.dialects import text_of
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.transcripts import as_messages
from evaldesk.records.values import Json

_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")


@dataclass(slots=True)
class Span:
    trace: str
    id: str
    parent: str | None
    start: int
    end: int
    """In nanoseconds, like `start`."""
    attributes: dict[str, Json]
    error: str | None

    def first(self, *keys: str) -> Json:
        return next((self.attributes[key] for key in keys if self.attributes.get(key) is not None), None)


def _recognises(rows: list[Json]) -> bool:
    return "resourceSpans" in rows[0] or "batches" in rows[0] or {"traceID", "spans"} <= rows[0].keys()


def _read(path: Path, table: Table) -> list[Json]:
    """A trace's spans may be spread over several documents. A trace with no GenAI attributes has no row."""
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for document in table.rows:
        for span in _jaeger_spans(document) if "spans" in document else _spans(document):
            traces[span.trace][span.id] = span
    rows = [
        _row(spans)
        for spans in traces.values()
        if any(key.startswith(("gen_ai.", "llm.")) for span in spans.values() for key in span.attributes)
    ]
    if not any(row["input"] is not None for row in rows):
        lack = "no message text. Turn on the capture of content in span attributes" if rows else "no GenAI spans"
        raise EvaldeskError(f"{path} is an OpenTelemetry export with {lack}.")
    return rows


FORMAT = TraceFormat("OpenTelemetry spans", _recognises, _read)


def _row(by_id: dict[str, Span]) -> dict[str, Json]:
    spans = sorted(by_id.values(), key=lambda span: (span.start, -span.end))
    steps = {span.id: step for span in spans if (step := _step(span))}
    agents = [span for span in spans if span.id in steps and not steps[span.id].tool and _is_agent(span)]
    calls = {id for id, step in steps.items() if not step.tool and not _is_agent(by_id[id])}
    # Each layer of a framework may record the same model call, so only the innermost counts.
    calls = _innermost(calls, by_id)
    counted = _innermost({span.id for span in spans if "input_tokens" in usage_of(span.attributes)}, by_id)
    whole = steps[agents[0].id] if agents else Call()
    row = Trace(whole, [step for id, step in steps.items() if id in calls or step.tool]).row()
    errors = [span.error for span in spans if span.error]
    return {
        **row,
        **totals([_spent(span) for span in spans if span.id in (counted or calls)]),
        "id": spans[0].trace,
        "latency": (max(span.end for span in spans) - spans[0].start) / 1e9,
        "failure": errors[0] if errors and not row["output"] else None,
    }


def _is_agent(span: Span) -> bool:
    return span.first("gen_ai.operation.name") in ("invoke_agent", "invoke_workflow") or not (
        span.first(*_MODEL, "gen_ai.operation.name") or span.first("openinference.span.kind") == "LLM"
    )


def _innermost(ids: set[str], by_id: dict[str, Span]) -> set[str]:
    outer: set[str] = set()
    for id in ids:
        parent = by_id[id].parent
        while parent and parent in by_id and parent not in outer:
            outer.add(parent)
            parent = by_id[parent].parent
    return ids - outer


def _step(span: Span) -> Call | None:
    if tool := span.first("gen_ai.tool.name", "tool.name"):
        arguments = span.first("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "input.value")
        return Call(
            arguments, span.first("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "output.value"), tool
        )
    given = span.first("gen_ai.input.messages") or _indexed(span.attributes, "gen_ai.prompt.")
    output = span.first("gen_ai.output.messages") or _indexed(span.attributes, "gen_ai.completion.")[:1]
    if given and (system := span.first("gen_ai.system_instructions")):
        given = [{"role": "system", "content": text_of(unpacked(system))}, *as_messages(turns_in(given))]
    step = Call(
        given or span.first("gen_ai.prompt", "input.value"), output or span.first("gen_ai.completion", "output.value")
    )
    return None if step.input is None and step.output is None else step


def _indexed(attributes: dict[str, Json], prefix: str) -> list[Json]:
    """The objects that keys such as `gen_ai.prompt.2.tool_calls.0.name` spell out."""
    items: dict[int, dict[str, Json]] = defaultdict(dict)
    for key, value in attributes.items():
        number, _, rest = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and number.isdecimal():
            items[int(number)][rest.removeprefix("function.")] = value
    return [
        {"role": "assistant", **item, "tool_calls": _indexed(item, "tool_calls.")} for _, item in sorted(items.items())
    ]


def _spent(span: Span) -> Spent:
    return Spent(span.first(*_MODEL), usage_of(span.attributes))


def _spans(document: dict[str, Json]) -> Iterator[Span]:
    for batch in document.get("resourceSpans") or document.get("batches") or ():
        for scope in batch.get("scopeSpans") or batch.get("instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                failed = reach(span, "status.code") in (2, "STATUS_CODE_ERROR")
                yield Span(
                    span["traceId"],
                    span["spanId"],
                    span.get("parentSpanId"),
                    int(span["startTimeUnixNano"]),
                    int(span["endTimeUnixNano"]),
                    _pairs(span.get("attributes")),
                    (reach(span, "status.message") or "The span has an error.") if failed else None,
                )


def _jaeger_spans(trace: dict[str, Json]) -> Iterator[Span]:
    for span in trace["spans"]:
        tags = {tag["key"]: tag["value"] for tag in span.get("tags") or ()}
        start, end = span["startTime"] * 1000, (span["startTime"] + span["duration"]) * 1000
        error = tags.get("otel.status_description", "The span has an error.") if tags.get("error") else None
        yield Span(trace["traceID"], span["spanID"], reach(span, "references.0.spanID"), start, end, tags, error)


def _pairs(pairs: Json) -> dict[str, Json]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(tagged: dict[str, Json]) -> Json:
    if "arrayValue" in tagged:
        return [_value(item) for item in tagged["arrayValue"].get("values", ())]
    if "kvlistValue" in tagged:
        return _pairs(tagged["kvlistValue"].get("values"))
    return next(iter(tagged.values()), None)
