"""Checks and rubrics, as the ledger knows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from evaldesk.records.values import Json

if TYPE_CHECKING:
    from pydantic_core import CoreSchema

ScorerKind = Literal["check", "rubric", "target"]

INLINE = "inline"
"""The name of a rubric that is written inside a case."""
EXTERNAL = "external"
"""The version of a scorer whose verdicts are imported."""


class ScorerId(NamedTuple):
    """One version of a check or rubric. Scores with the same id are comparable."""

    kind: ScorerKind
    name: str
    version: str = ""

    def __str__(self) -> str:
        return self.name if self.kind == "target" else f"{self.kind}:{self.name}@{self.version}"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: object) -> "CoreSchema":
        """Files hold an id as text."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(read_id, core_schema.str_schema())

    @property
    def is_rubric(self) -> bool:
        return self.kind == "rubric"

    @property
    def has_hash(self) -> bool:
        """Whether its version is a hash, which covers all of it but its name. An imported one's is any text."""
        return len(self.version) >= 8 and not self.version.strip("0123456789abcdef")

    @property
    def is_inline(self) -> bool:
        return self.is_rubric and without_turn(self.name) == INLINE


TARGET = ScorerId("target", "target")
"""Stands in for a scorer when the target itself crashed or was unavailable."""


@dataclass(frozen=True, slots=True)
class Scorer:
    id: ScorerId
    title: str
    """For people: `contains "support"`. Unlike the id, it may quote expected text."""
    definition: dict[str, Json]
    """The check or rubric as written; a rubric's also holds its `judge`."""


def with_turn(name: str, turn: int | None) -> str:
    """Labels go by a rubric's name, and one on a turn says nothing of another."""
    return name if turn is None else f"{name} (turn {turn})"


def turn_in(name: str) -> int | None:
    number = name.partition(" (turn ")[2].removesuffix(")")
    return int(number) if number.isdecimal() else None


def without_turn(name: str) -> str:
    return name.partition(" (turn ")[0]


@lru_cache(maxsize=4096)
def read_id(text: str) -> ScorerId:
    """From a stored file or table. Raises ValueError for a text that is no id."""
    if text == str(TARGET):
        return TARGET
    kind, _, rest = text.partition(":")
    # A check may be named after a field, such as pass@1, and a rubric's version after a model, such as gemini@002.
    name, _, version = rest.rpartition("@") if kind == "check" else rest.partition("@")
    if kind not in ("check", "rubric") or not version:
        raise ValueError(f"{text} is no check or rubric")
    return ScorerId(cast(ScorerKind, kind), name, version)


def read_ids(texts: Iterable[str]) -> frozenset[ScorerId]:
    return frozenset(map(read_id, texts))


def write_ids(ids: Iterable[ScorerId]) -> list[str]:
    return sorted(map(str, ids))


def names_of(ids: Iterable[ScorerId]) -> list[str]:
    return sorted({id.name for id in ids})


def renamings(earlier: frozenset[ScorerId], now: frozenset[ScorerId]) -> dict[ScorerId, ScorerId]:
    """A version that is a hash covers all of a scorer but its name."""
    added = {id.version: id for id in sorted(now - earlier) if id.has_hash}
    return {id: added[id.version] for id in earlier - now if id.version in added}
