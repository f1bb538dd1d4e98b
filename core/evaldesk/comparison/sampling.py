"""What to sample next: more only where there is doubt."""

from typing import NamedTuple

from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.scopes import MANY_REGRESSED
from evaldesk.records.samples import Purpose
from evaldesk.suite.policy import Policy


class Want(NamedTuple):
    case_id: str
    purpose: Purpose
    samples: int


def next_samples(comparison: Comparison, policy: Policy) -> list[Want]:
    """Empty once nothing is in doubt, or once errors leave nothing to decide."""
    if any(move.has_error for move in comparison.by_move):
        return []
    if wants := suspects(comparison):
        return wants
    doubted = {scope.name: scope.looks for scope in comparison.scopes if scope.in_doubt}
    confirmed = comparison.where(lambda move: move.state == "regressed" and move.confirmed)
    if len(confirmed) == MANY_REGRESSED - 1 and not comparison.total.looks:
        doubted[None] = 0  # one broken case that passed by luck stands between a review and a hold
    for scope in (comparison.total, *comparison.groups):
        if scope.doubts_floor(policy.floor(scope.name)):
            doubted[scope.name] = scope.looks
    return [
        Want(change.id, "look", 1)
        for change in comparison.changes
        if change.candidate and change.move.looks <= max(doubted.get(None, -1), doubted.get(change.group, -1))
    ]


def suspects(comparison: Comparison) -> list[Want]:
    doubted = comparison.where(lambda move: move.wanted and not move.has_error)
    return [Want(change.id, "confirm", change.move.wanted) for change in doubted]
