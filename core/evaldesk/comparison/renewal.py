"""Which counts an approval carries into the next baseline."""

from collections.abc import Collection, Mapping

from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.records.results import CaseResult

DEEP_ENOUGH = 5
"""Below this many samples, a baseline cannot confirm that a case has broken."""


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
        if not accepted and _keeps_counts(change):
            cases[id] = earlier[id]._replace(group=new.group, critical=new.critical)
        else:
            cases[id] = new
    return cases


def _keeps_counts(change: Change) -> bool:
    """Earlier counts stay while they are as deep, so the bar neither thins out nor follows each unlucky run down."""
    move = change.move
    steady = move.state in ("unchanged", "flaky") or (move.state == "fixed" and not move.confirmed)
    return steady and move.before.scored >= move.rounds.scored - move.looks
