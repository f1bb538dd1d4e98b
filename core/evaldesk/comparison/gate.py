"""The gate: every reason why a run may not ship."""

from evaldesk.comparison.rules import changes, completeness, findings, guards, limits, regressions
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.verdict import Verdict


def decide(facts: Facts) -> Verdict:
    rules = (guards, regressions, limits, completeness, changes, findings)
    return Verdict.of([reason for rule in rules for reason in rule.reasons(facts)])
