"""What is worse than in the baseline."""

from collections.abc import Iterator

from evaldesk.comparison.moves import SLACK
from evaldesk.comparison.rules.facts import Facts, about, title
from evaldesk.comparison.scopes import MANY_REGRESSED
from evaldesk.comparison.verdict import Reason
from evaldesk.records.text import percent


def reasons(facts: Facts) -> Iterator[Reason]:
    comparison, policy = facts.comparison, facts.policy
    regressed = comparison.where(lambda move: move.state == "regressed") + comparison.renamed_and_regressed
    if critical := [change for change in regressed if change.critical]:
        yield about("block", "critical", critical, "marked critical regressed", "Fix it, or approve with --waive.")
    difference, approved = comparison.total.difference, facts.baseline and facts.baseline.run == facts.run.id
    if policy.rule == "strict" and difference and difference.estimate < -SLACK and not approved:
        lower = f"The pass rate is {-100 * difference.estimate:.1f} points lower than the baseline's"
        yield Reason("block", "strict", f"{lower}, and the rule is strict.", "Fix the regressions, or approve the run.")
    for scope in facts.comparison.scopes:
        if scope.dropped:
            rates = f"{percent(scope.baseline_rate)} to {percent(scope.candidate_rate)}"
            finding = f"{title(scope)} dropped from {rates}, beyond noise."
            code = "suite_dropped" if scope.name is None else "group_dropped"
            yield Reason("hold", code, finding, "Fix it, or review and approve the run.")
    confirmed = facts.comparison.where(lambda move: move.state == "regressed" and move.confirmed)
    if len(confirmed) >= MANY_REGRESSED:
        advice = "Fix them, or accept them and approve the run."
        yield about("hold", "confirmed_regressions", confirmed, "regressed beyond noise", advice)
    if regressed := facts.comparison.where(lambda move: move.state == "regressed"):
        yield about("review", "regressed", regressed, "regressed", "Fix the agent, or accept and approve the run.")
    approve = "Check that this is meant, then approve the run."
    if renamed := facts.comparison.renamed_and_regressed:
        yield about("review", "renamed_regressed", renamed, "passed under another id, and now failed", "Fix the agent.")
    # A label may have settled the judge's error on the approved output, and it says nothing of another output.
    failing = facts.comparison.where(lambda move: move.state == "new" and move.after.failed)
    if unrated := [change for change in failing if change.baseline]:
        yield about("review", "baseline_unknown", unrated, "failed, where the baseline holds no verdict", approve)
    if suspects := facts.comparison.where(lambda move: move.suspect):
        advice = "Run the gate to sample them again, or deepen the baseline."
        yield about("pass", "too_few_samples", suspects, "had too few samples to tell a regression from noise", advice)
