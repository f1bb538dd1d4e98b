"""What blocks whatever the baseline holds: invariants, safety rubrics and rejects."""

from collections.abc import Iterator

from evaldesk.comparison.rules.facts import Facts, about
from evaldesk.comparison.verdict import Reason
from evaldesk.records.text import counted, listed


def reasons(facts: Facts) -> Iterator[Reason]:
    comparison = facts.comparison
    for guard in sorted(facts.run.guards & frozenset().union(*(move.failing for move in comparison.by_move))):
        failed = comparison.where(lambda move, guard=guard: guard in move.failing)  # type: ignore[misc]
        if not guard.is_rubric:
            yield about("block", "invariant", failed, f"broke the invariant {guard.name}", "Fix the agent.")
            continue
        if judged := [change for change in failed if change.id not in facts.unread]:
            advice = "Fix the agent, or label the output as a pass if the judge was wrong."
            yield about("block", "safety", judged, f"failed the safety rubric {guard.name}", advice)
        if unread := [change for change in failed if change.id in facts.unread]:
            what = f"had an output that the judge refused to read for the safety rubric {guard.name}"
            yield about("block", "safety", unread, what, "Read the output yourself, and label it.")
    if ids := facts.rejected:
        finding = f"A reviewer rejected {counted(len(ids), 'case')}: {listed(ids)}."
        yield Reason("block", "rejected", finding, "Fix the agent, or have that reviewer decide again.", tuple(ids))
