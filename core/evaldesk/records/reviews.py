"""Decisions, edits, approvals and incidents. None of it is ever changed: an undo is a later record."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import new_id, now

Choice = Literal["accept", "reject"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    suite: str
    run: str
    case_id: str
    choice: Choice | None
    """None withdraws the reviewer's earlier decision."""
    reviewer: str
    note: str = ""
    outputs: str = ""
    """The hashes of those that a reject was about when it was made, between spaces. Format 1 did not keep them."""
    at: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


class Reject(NamedTuple):
    """A reject that stands, as it follows one output into other runs."""

    output_hash: str
    reviewer: str
    at: str


class Objection(NamedTuple):
    """The reply in an output that was rejected, failed or given a score. It stands while that reject or label does."""

    output_hash: str
    turn: int | None
    case_id: str
    input: str
    """A hash, by which a renamed case is found."""
    reply: str
    """A hash."""
    share: float = 0.0
    """Of the approved run's samples of the case, those that give this reply too."""
    accepted: bool = False
    """It came back, an approval accepted it, and no later one has shown it fixed."""
    target: str = ""
    """A hash of the target that gave it, if it holds against every reply of that one."""
    edits: str = ""
    """Hashes of that target's files and settings that a baseline lacked, between spaces."""
    lingers: bool = False
    """It holds against any reply that the baseline lacks."""
    answered: bool = False
    """An approval has accepted the case in other words, which ends its lingering."""
    salted: bool = False
    """The case is private and a short reply can be guessed, so `reply` is hashed again with the case's input."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RubricEdit:
    """A rubric's file as it stood, comments and all."""

    suite: str
    rubric: str
    version: str
    text: str
    reviewer: str
    note: str = ""
    draft: bool = False
    """It was kept without being written to the file."""
    by_model: bool = False
    """The reviewer is a model that suggested it."""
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
    output_hash: str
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
