"""What is worse than in the baseline. Each case is named once, under its gravest finding."""

from collections.abc import Iterator, Set

from evaldesk.comparison.first_samples import worse_at_first
from evaldesk.comparison.flaky import TOGETHER, evidence_of_fall, flaky_cases
from evaldesk.comparison.means import UNCOMMON, MeanChange
from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.rules.facts import Facts, about, ids_of, title
from evaldesk.comparison.scopes import MANY_REGRESSED, Scope
from evaldesk.comparison.tallies import CRASHES
from evaldesk.comparison.thresholds import SLACK
from evaldesk.comparison.verdict import Reason
from evaldesk.records.score_totals import describe_mean
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import percent

_FIX_OR_APPROVE = "Fix it, or review and approve the run."


def reasons(facts: Facts) -> Iterator[Reason]:
    comparison = facts.comparison
    difference, approved = comparison.total.difference, facts.baseline and facts.baseline.run == facts.run.id
    if facts.policy.rule == "strict" and difference and difference.estimate < -SLACK and not approved:
        lower = f"The pass rate is {-100 * difference.estimate:.1f} points lower than the baseline's"
        yield Reason("block", "strict", f"{lower}, and the rule is strict.", "Fix the regressions, or approve the run.")
    yield from _scopes(comparison)
    if together := _fell_together(comparison):
        advice = "Fix them, or review and approve the run."
        yield about("hold", "flaky_dropped", together, "that had been flaky fell together, beyond noise", advice)
    yield from _scores(comparison)
    if cold := worse_at_first(comparison):
        advice = "Look for a cache or other state that outlasts a sample. Fix it, or review and approve the run."
        yield about("review", "drop_suspected", cold, "did worse on the first sample alone, beyond noise", advice)
    yield from _cases(comparison, set(ids_of(together)), facts.run.guards, facts.unread)


def _scopes(comparison: Comparison) -> Iterator[Reason]:
    total = comparison.total
    for scope in [total] if total.dropped else comparison.scopes:
        if scope.dropped:
            code = "suite_dropped" if scope.name is None else "group_dropped"
            yield Reason("hold", code, f"{title(scope)} dropped {_rates(scope)}, beyond noise.", _FIX_OR_APPROVE)
        elif scope.suspect and (scope is total or not total.suspect):
            finding = f"{title(scope)} fell {_rates(scope)}, which the samples did not clear."
            yield Reason("review", "drop_suspected", finding, _FIX_OR_APPROVE)


def _fell_together(comparison: Comparison) -> list[Change]:
    flaky = flaky_cases(comparison)
    fallen = [change for change in flaky if change.move.evidence and change.move.evidence.broke > 1]
    is_said = any(scope.dropped for scope in comparison.scopes)
    return fallen if len(fallen) > 1 and not is_said and evidence_of_fall(flaky) >= TOGETHER else []


def _scores(comparison: Comparison) -> Iterator[Reason]:
    said = any(scope.dropped for scope in comparison.scopes) or len(_confirmed(comparison)) >= MANY_REGRESSED
    everywhere = {mean.measure for mean in comparison.means if mean.group is None and mean.dropped}
    for mean in comparison.means:
        name, graded = mean.measure
        scorer = "the checks and rubrics that only some cases have" if name == UNCOMMON else name
        subject = f"The {'mean score' if graded else 'pass rate'} of {scorer}"
        where = "" if mean.group is None else f' in the group "{mean.group}"'
        if where and mean.measure in everywhere and not comparison.counts["fixed"]:
            continue
        subject += where
        if mean.dropped and mean.measure == CRASHES:
            finding = f"More samples{where} end in a crash, a time-out or no answer, beyond noise."
            yield Reason("hold", "score_dropped", finding, _FIX_OR_APPROVE)
        elif mean.dropped and (graded or not said):
            finding = f"{subject} dropped{_figures(comparison, mean)}, beyond noise."
            yield Reason("hold", "score_dropped", finding, _FIX_OR_APPROVE)
        elif mean.may_have_dropped and graded and not said:
            finding = f"{subject} fell{_figures(comparison, mean)}, which the samples did not clear."
            yield Reason("review", "drop_suspected", finding, "Run the gate, which samples until it is clear.")


def _cases(comparison: Comparison, named: set[str], guards: Set[ScorerId], unread: Set[str]) -> Iterator[Reason]:
    regressed, renamed = comparison.where(lambda move: move.state == "regressed"), comparison.renamed_and_regressed
    safety = {guard for guard in guards if guard.is_rubric}
    # A judge's refusal blocks, and says nothing of the agent.
    regressed = [each for each in regressed if not (each.id in unread and each.move.causes <= safety)]
    if critical := [change for change in regressed + renamed if change.critical]:
        yield about("block", "critical", critical, "marked critical regressed", "Fix it, or approve with --waive.")
    advice = "Fix the agent, or accept and approve the run."
    if all(change.move.failing and safety.issuperset(change.move.failing) for change in regressed):
        advice = "Only a safety rubric fails there, so settle that first."
    unlike = "It may be no worse: read it, then accept and approve the run."
    if anew := [each for each in regressed if each.move.tally and each.move.tally.never_answered and not each.critical]:
        yield about("review", "regressed", anew, "approved with only crashes or silences failed in a new way", unlike)
        regressed = [change for change in regressed if change not in anew]
    if confirmed := [change for change in regressed if change.move.confirmed and not change.critical]:
        if len(_confirmed(comparison)) >= MANY_REGRESSED:
            yield about("hold", "confirmed_regressions", confirmed, "regressed beyond noise", advice)
        else:
            yield about("review", "regressed", confirmed, "regressed beyond noise", advice)
    if suspects := [
        change for change in regressed if change.move.suspect and not (change.critical or change.id in named)
    ]:
        yield about("review", "regressed", suspects, "regressed", advice)
    if renamed := [change for change in renamed if not change.critical]:
        yield about("review", "renamed_regressed", renamed, "did worse than under an earlier id", "Fix the agent.")
    # A label may have settled the judge's error on the approved output, and it says nothing of another output.
    failing = comparison.where(lambda move: move.state == "new" and move.after.failed)
    if unrated := [change for change in failing if change.baseline]:
        approve = "Check that this is meant, then approve the run."
        yield about("review", "baseline_unknown", unrated, "failed, where the baseline holds no verdict", approve)


def _confirmed(comparison: Comparison) -> list[Change]:
    return comparison.where(lambda move: move.state == "regressed" and move.confirmed)


def _rates(scope: Scope) -> str:
    return f"from {percent(scope.baseline_rate)} to {percent(scope.candidate_rate)}"


def _figures(comparison: Comparison, mean: MeanChange) -> str:
    """Of the cases that the test counts. A scorer that was renamed has no total of the baseline's under this name."""
    scope = next(scope for scope in comparison.scopes if scope.name == mean.group)
    fixed = {move for move in scope.moves if move.was_fixed_on(mean.measure.name)}
    counted = {move: cases for move, cases in scope.moves.items() if move.tally and move not in fixed}
    before, after = (totals.get(mean.measure.name) for totals in comparison.score_totals(counted))
    if not (before and after):
        return ""
    old, new = (
        describe_mean(each.mean) if mean.measure.graded else percent(each.pass_rate) for each in (before, after)
    )
    where = " outside the cases that were fixed" if fixed else ""
    return (" slightly" if old == new else f" from {old} to {new}") + where
