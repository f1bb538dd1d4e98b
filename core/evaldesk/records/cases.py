"""Cases, and the checks and rubrics that score them."""

from dataclasses import dataclass, field
from typing import Literal

from evaldesk.records.values import Json, digest

DEFAULT_GROUP = "default"
TARGET = "target"
"""Stands in for a scorer when the target itself crashed or was unavailable."""
INLINE = "inline"
"""The name of a rubric that is written inside a case."""

ScorerKind = Literal["check", "rubric"]


@dataclass(slots=True)
class Case:
    id: str
    input: Json
    group: str = DEFAULT_GROUP
    expected: Json = None
    context: Json = None
    tags: tuple[str, ...] = ()
    repeats: int = 1
    critical: bool = False
    trace_id: str | None = None
    scorers: frozenset[str] = frozenset()
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.fingerprint = digest([self.input, self.context, self.expected], 16)


@dataclass(frozen=True, slots=True)
class Scorer:
    """One version of a check or rubric. Scores with the same scorer id are comparable."""

    id: str
    title: str
    """For people: `contains "support"`. Unlike the id, it may quote expected text."""
    definition: dict[str, Json]
    """The check or rubric as written; a rubric's also holds its `judge`."""


def scorer_id(kind: ScorerKind, name: str, version: str) -> str:
    return f"{kind}:{name}@{version}"


def is_rubric(scorer: str) -> bool:
    return scorer.startswith("rubric:")


def name_of(scorer: str) -> str:
    return scorer.partition("@")[0].split(":", 1)[-1]


def version_of(scorer: str) -> str:
    return scorer.partition("@")[2]
