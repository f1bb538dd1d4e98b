"""What people record. None of it is ever changed: an undo is a later record."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import new_id, now

PassFail = Literal["pass", "fail"]
Choice = Literal["accept", "reject"]

Drawn = Literal["random", "ranked", "disagreement", "picked", "imported"]
"""How a labelled output came before its reviewer."""

Rulings: TypeAlias = dict[str, dict[str, PassFail | None]]
"""The reviewers' majority, by evidence and rubric name. With None (a tie, or all withdrawn) the judge stands."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    suite: str
    rubric: str
    evidence: str
    verdict: PassFail | None
    """None withdraws the reviewer's earlier label."""
    reviewer: str
    rubric_version: str
    run: str
    case_id: str
    sample: int
    score: float | None = None
    note: str = ""
    blind: bool = False
    drawn: Drawn = "picked"
    at: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


class Vote(NamedTuple):
    """As much of a label as rulings need."""

    evidence: str
    rubric: str
    reviewer: str
    verdict: PassFail | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    suite: str
    run: str
    case_id: str
    choice: Choice | None
    """None withdraws the reviewer's earlier decision."""
    reviewer: str
    note: str = ""
    at: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True, kw_only=True)
class RubricEdit:
    """A rubric's file as it stood, comments and all."""

    suite: str
    rubric: str
    version: str
    text: str
    reviewer: str
    note: str = ""
    at: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    """A link in the ledger's hash chain."""

    number: int
    suite: str
    run: str
    reviewer: str
    reason: str
    at: str
    baseline: str
    """The hash of the baseline.json that it wrote."""
    parent: str | None
    """The hash of the baseline.json that it replaced."""
    previous: str | None
    """The hash of the ledger's previous approval, of any suite."""
    hash: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident:
    id: str
    suite: str
    run: str
    case_id: str
    sample: int
    scorer: ScorerId
    evidence: str
    reason: str
    at: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Resolution:
    suite: str
    incident: str
    reviewer: str
    note: str
    at: str = field(default_factory=now)
    id: str = field(default_factory=new_id)
