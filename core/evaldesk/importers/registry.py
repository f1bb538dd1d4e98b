"""Every format that is recognised. The first that recognises a file reads it."""

from importlib import import_module

from evaldesk.importers.foreign import ResultsFormat, TraceFormat

_REGISTRY = (
    "inspect_log",
    "promptfoo",
    "otel",
    "langfuse",
    "langsmith",
    "message_logs",
)
_FORMATS = [import_module(f"evaldesk.importers.{name}").FORMAT for name in _REGISTRY]
RESULTS_FORMATS = [each for each in _FORMATS if isinstance(each, ResultsFormat)]
TRACE_FORMATS = [each for each in _FORMATS if isinstance(each, TraceFormat)]
