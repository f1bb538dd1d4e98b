"""Which counts an approval carries into the next baseline."""

from collections.abc import Collection, Mapping

from evaldesk.comparison.moves import Move
from evaldesk.comparison.pairing import Comparison
from evaldesk.records.scorecards import CaseResult

DEEP_ENOUGH = 5
"""Below this many samples, a baseline cannot confirm that a case has broken."""
DEEP = 10
"""How many samples a case is given when it is deepened."""


def next_cases(
    comparison: Comparison,
    earlier: Mapping[str, CaseResult],
    candidate: Mapping[str, CaseResult],
    renewed: Collection[str] = (),
) -> dict[str, CaseResult]:
    """`earlier` and `candidate` hold the judge's own verdicts. Cases in `renewed` take the new counts regardless."""
    dropped = {scope.name for scope in comparison.scopes if scope.dropped}
    cases = {}
    for id, new in candidate.items():
        change = comparison.by_id[id]
        accepted = None in dropped or change.group in dropped or id in renewed
        if not accepted and _keeps_counts(change.move):
            cases[id] = earlier[id]._replace(group=new.group, critical=new.critical)
        else:
            cases[id] = new
    return cases


def thin_cases(comparison: Comparison, cases: Mapping[str, CaseResult]) -> list[str]:
    """Those of the next baseline whose breaking it could not confirm: too few samples, or a fix that it leaves out."""
    left_out = {change.id for change in comparison.where(lambda move: move.state == "fixed" and _keeps_counts(move))}
    return [id for id, case in cases.items() if len(case.scorecards) < DEEP_ENOUGH or id in left_out]


def _keeps_counts(move: Move) -> bool:
    """Earlier counts stay while they are as deep, so the bar neither thins out nor follows each unlucky run down."""
    unprompted = move.rounds.scored - move.looks
    if move.state == "fixed":
        return not move.confirmed and move.before.scored > unprompted
    return move.state in ("unchanged", "flaky") and move.before.scored >= unprompted
