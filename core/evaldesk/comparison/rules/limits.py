"""The floors and limits that a suite sets."""

from collections.abc import Iterator

from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.rules.facts import Facts, title
from evaldesk.comparison.verdict import Reason
from evaldesk.records.text import percent
from evaldesk.suite.policy import Policy


def reasons(facts: Facts) -> Iterator[Reason]:
    comparison, policy = facts.comparison, facts.policy
    for missed in missed_floors(comparison, policy):
        yield Reason("block", "floor", missed, "Fix the failing cases.")
    for what, limit in (("cost", facts.policy.max_cost_growth), ("latency", facts.policy.max_latency_growth)):
        if limit is None or facts.baseline is None:
            continue
        before, after = getattr(facts.baseline, what), facts.run.summary.of_all(what)
        if before is None or after is None:
            advice = f"Have the target report every answer's {what}, even 0, and approve a run."
            advice += f" Or remove max_{what}_growth."
            yield Reason("review", f"{what}_unknown", f"The limit on {what} cannot be checked.", advice)
        elif after > before * (1 + limit):
            growth = f"A sample's mean {what} grew from {before:.4g} to {after:.4g}, by more than {limit:.0%}"
            yield Reason("hold", f"{what}_grew", f"{growth}.", "Bring it down, or approve the run.")
    for rubric, (measured, required) in facts.agreement.items():
        if measured is None or measured < required:
            found = "not measured yet" if measured is None else f"{measured:.2f}"
            finding = f"The judge's agreement on {rubric} is {found}, and {required:g} is required."
            yield Reason("review", "agreement", finding, "Label more outputs, or improve the rubric.")
    present = {scope.name for scope in facts.comparison.groups if scope.cases}
    for group in () if facts.run.is_partial else sorted(facts.policy.groups.keys() - present):
        finding = f'The group "{group}" has a floor, but no case in this run.'
        yield Reason("review", "floor_unknown", finding, "Check its spelling, or remove the floor.")


def missed_floors(comparison: Comparison, policy: Policy) -> Iterator[str]:
    for scope in (comparison.total, *comparison.groups):
        if scope.is_under(floor := policy.floor(scope.name)):
            yield f"{title(scope)} passes {percent(scope.candidate_rate)}, under its floor of {percent(floor)}."
