"""The spans in an OTLP, Tempo or Jaeger export, with the log events that belong to each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from evaldesk.files.fields import reach, unpacked
from evaldesk.records.values import Json

_UNSAID = "The span has an error."


@dataclass(slots=True)
class Exported:
    trace: str
    id: str
    parent: str | None
    start: float
    end: float
    """In seconds since 1970, like `start`."""
    attributes: dict[str, Json]
    error: str | None
    events: list[tuple[str, dict[str, Json]]] = field(default_factory=list)
    """The name and body of each."""

    def first(self, *keys: str) -> Json:
        return next((self.attributes[key] for key in keys if self.attributes.get(key) is not None), None)

    def note(self, name: str, attributes: dict[str, Json], body: Json) -> None:
        """An event holds one message in its body, or all of them in its attributes."""
        body = unpacked(body or attributes.get("gen_ai.event.content"))
        if isinstance(body, dict) and (body.keys() & {"content", "tool_calls"} or body.get("message")):
            self.events.append((name, body))
        if name.startswith("gen_ai."):
            self.attributes = attributes | self.attributes


def is_export(document: dict[str, Json]) -> bool:
    return (
        bool(document.keys() & {"resourceSpans", "resourceLogs", "batches"}) or {"traceID", "spans"} <= document.keys()
    )


def exported_spans(documents: list[Json]) -> list[Exported]:
    spans = {
        (span.trace, span.id): span
        for document in documents
        for span in (_jaeger_spans(document) if "spans" in document else _spans(document))
    }
    for record in _log_records(documents):
        if span := spans.get((record.get("traceId"), record.get("spanId"))):
            attributes = _pairs(record.get("attributes"))
            name = record.get("eventName") or attributes.get("event.name", "")
            span.note(name, attributes, _value(record.get("body") or {}))
    return list(spans.values())


def _log_records(documents: list[Json]) -> Iterator[Json]:
    for document in documents:
        for batch in document.get("resourceLogs") or ():
            for scope in batch.get("scopeLogs") or ():
                yield from scope.get("logRecords") or ()


def _spans(document: dict[str, Json]) -> Iterator[Exported]:
    for batch in document.get("resourceSpans") or document.get("batches") or ():
        for scope in batch.get("scopeSpans") or batch.get("instrumentationLibrarySpans") or ():
            yield from map(_span, scope.get("spans") or ())


def _span(written: dict[str, Json]) -> Exported:
    failed = reach(written, "status.code") in (2, "STATUS_CODE_ERROR")
    span = Exported(
        written["traceId"],
        written["spanId"],
        written.get("parentSpanId"),
        int(written["startTimeUnixNano"]) / 1e9,
        int(written["endTimeUnixNano"]) / 1e9,
        _pairs(written.get("attributes")),
        (reach(written, "status.message") or _UNSAID) if failed else None,
    )
    for event in written.get("events") or ():
        span.note(event.get("name", ""), _pairs(event.get("attributes")), None)
    return span


def _jaeger_spans(trace: dict[str, Json]) -> Iterator[Exported]:
    for span in trace["spans"]:
        tags = {tag["key"]: tag["value"] for tag in span.get("tags") or ()}
        start, end = span["startTime"] / 1e6, (span["startTime"] + span["duration"]) / 1e6
        error = tags.get("otel.status_description", _UNSAID) if tags.get("error") else None
        yield Exported(trace["traceID"], span["spanID"], reach(span, "references.0.spanID"), start, end, tags, error)


def _pairs(pairs: Json) -> dict[str, Json]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(tagged: dict[str, Json]) -> Json:
    if "arrayValue" in tagged:
        return [_value(item) for item in tagged["arrayValue"].get("values", ())]
    if "kvlistValue" in tagged:
        return _pairs(tagged["kvlistValue"].get("values"))
    return next(iter(tagged.values()), None)
