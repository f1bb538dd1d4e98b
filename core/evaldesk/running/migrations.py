"""Format 1 hashed only an output and its listed calls. Such hashes live on in ledgers, baselines and rubrics' files."""

import json
from collections.abc import Iterator

from evaldesk.records.samples import Answer
from evaldesk.redaction.secrets import Secrets

FORMAT_1_RELEASE = "0.1.0"


def as_format_1_read(unmasked: Answer, secrets: Secrets, in_environment: Secrets) -> Iterator[Answer]:
    """Each way in which it may have saved this answer. It knew the secrets in the environment, and none in files."""
    readings = [{"output": unmasked.output, "tool_calls": None if unmasked.calls_inferred else unmasked.tool_calls}]
    if unmasked.envelope:
        readings.append({"output": unmasked.envelope})  # one with `context` or `state` was not opened
    if parts := {name: part for name in ("context", "state") if (part := getattr(unmasked, name)) is not None}:
        likely = {"output": unmasked.output, **parts}  # a saved answer has no envelope
        readings += [{"output": likely}, {"output": json.dumps(likely)}]
    for reading in readings:
        masked = secrets.mask(reading)
        yield from map(Answer.read, [masked] if masked == reading else [masked, in_environment.mask(reading), reading])
