"""The gate: every reason why a run may not ship."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evaldesk.comparison.differences import differences
from evaldesk.comparison.moves import SLACK
from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.scopes import MANY_REGRESSED, Scope
from evaldesk.comparison.verdict import Outcome, Reason, Verdict
from evaldesk.records.baselines import Baseline
from evaldesk.records.runs import Run
from evaldesk.records.samples import ErrorCount
from evaldesk.records.scorers import TARGET
from evaldesk.records.text import counted, listed, percent
from evaldesk.suite.policy import Policy


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    run: Run
    comparison: Comparison
    baseline: Baseline | None
    policy: Policy
    suite_changes: Sequence[str] = ()
    """How the run's cases differ from those approved."""
    stale: Sequence[str] = ()
    """What has changed on disk since the run."""
    rejected: Sequence[str] = ()
    errors: Sequence[ErrorCount] = ()
    """Commonest first."""
    agreement: Mapping[str, tuple[float | None, float]] = field(default_factory=dict)
    """The measured and the required kappa of each rubric that requires one."""
    checks_only: bool = False
    """The caller asked for a verdict without the judge."""
    folder: str = "."
    """The suite's, as a command takes it."""


def decide(facts: Facts) -> Verdict:
    rules = (_blocks, _holds, _undecided, _reviews, _remarks)
    return Verdict.of([reason for rule in rules for reason in rule(facts)])


def _blocks(facts: Facts) -> Iterator[Reason]:
    comparison, policy = facts.comparison, facts.policy
    for guard in sorted(facts.run.guards & frozenset().union(*(move.failing for move in comparison.by_move))):
        failed = comparison.where(lambda move, guard=guard: guard in move.failing)  # type: ignore[misc]
        if guard.is_rubric:
            advice = "Fix the agent, or label the output if the judge is wrong."
            yield _about("block", "safety", failed, f"failed the safety rubric {guard.name}", advice)
        else:
            yield _about("block", "invariant", failed, f"broke the invariant {guard.name}", "Fix the agent.")
    regressed = comparison.where(lambda move: move.state == "regressed") + comparison.renamed_and_regressed
    if critical := [change for change in regressed if change.critical]:
        yield _about("block", "critical", critical, "marked critical regressed", "Fix it, or approve with --waive.")
    for missed in missed_floors(comparison, policy):
        yield Reason("block", "floor", missed, "Fix the failing cases.")
    difference, approved = comparison.total.difference, facts.baseline and facts.baseline.run == facts.run.id
    if policy.rule == "strict" and difference and difference.estimate < -SLACK and not approved:
        lower = f"The pass rate is {-100 * difference.estimate:.1f} points lower than the baseline's"
        yield Reason("block", "strict", f"{lower}, and the rule is strict.", "Fix the regressions, or approve the run.")
    if ids := facts.rejected:
        finding = f"A reviewer rejected {counted(len(ids), 'case')}: {listed(ids)}."
        yield Reason("block", "rejected", finding, "Fix the agent and run again.", tuple(ids))


def missed_floors(comparison: Comparison, policy: Policy) -> Iterator[str]:
    for scope in (comparison.total, *comparison.groups):
        if scope.is_under(floor := policy.floor(scope.name)):
            yield f"{_title(scope)} passes {percent(scope.candidate_rate)}, under its floor of {percent(floor)}."


def _holds(facts: Facts) -> Iterator[Reason]:
    for scope in facts.comparison.scopes:
        if scope.dropped:
            rates = f"{percent(scope.baseline_rate)} to {percent(scope.candidate_rate)}"
            finding = f"{_title(scope)} dropped from {rates}, beyond noise."
            code = "suite_dropped" if scope.name is None else "group_dropped"
            yield Reason("hold", code, finding, "Fix it, or review and approve the run.")
    confirmed = facts.comparison.where(lambda move: move.state == "regressed" and move.confirmed)
    if len(confirmed) >= MANY_REGRESSED:
        advice = "Fix them, or accept them and approve the run."
        yield _about("hold", "confirmed_regressions", confirmed, "regressed beyond noise", advice)
    for what, limit in (("cost", facts.policy.max_cost_growth), ("latency", facts.policy.max_latency_growth)):
        if limit is None or facts.baseline is None:
            continue
        before, after = getattr(facts.baseline, what), getattr(facts.run.summary, what)
        if before is None or after is None:
            advice = f"Have the target report its {what} and approve a run, or remove max_{what}_growth."
            yield Reason("review", f"{what}_unknown", f"The limit on {what} cannot be checked.", advice)
        elif after > before * (1 + limit):
            growth = f"A sample's mean {what} grew from {before:.4g} to {after:.4g}, by more than {limit:.0%}"
            yield Reason("hold", f"{what}_grew", f"{growth}.", "Bring it down, or approve the run.")


def _undecided(facts: Facts) -> Iterator[Reason]:
    run = facts.run
    resume = f"evaldesk run {facts.folder} --resume {run.id}"
    if run.kind != "candidate":
        yield Reason("undecided", "production", "This is a run of production traces.", "Gate a candidate instead.")
    if run.status == "running":
        yield Reason("undecided", "incomplete", "The run is still going.", "Wait for it to finish.")
    elif run.status != "complete":
        done = f"The run stopped after {run.progress.done:,} of {counted(run.progress.planned, 'sample')}"
        yield Reason("undecided", "incomplete", f"{done}.", f"Finish it: {resume}", detail=run.stop_reason or "")
    if run.is_partial:
        yield Reason("undecided", "filtered", "A filter left some cases out.", "Run the whole suite.")
    if not run.judged and not (facts.checks_only and _has_checks(facts.comparison)):
        why = "The suite has no checks, and its" if facts.checks_only else "The"
        yield Reason(
            "undecided", "unjudged", f"{why} rubrics were not judged.", f"Judge them: evaldesk rescore {run.id}"
        )
    errored = facts.comparison.where(
        lambda move: move.has_error and (move.after != (0, 0, 0) or run.status == "complete")
    )
    if errored:
        cases = facts.comparison.total.cases
        judged = any(scorer.is_rubric for scorer, _, _ in facts.errors)
        reached = f"{cases - len(errored):,} of {counted(cases, 'case')} {'judged' if judged else 'scored'}"
        where = listed(sorted({"the target" if s == TARGET else s.name for s, _, _ in facts.errors})) or "samples"
        finding = f"{reached}; errors from {where} in {listed(_ids(errored))}."
        yield Reason(
            "undecided",
            "errors",
            finding,
            f"Fix the cause, then: {resume}",
            _ids(errored),
            facts.errors[0][1] if facts.errors else "",
        )
    if facts.stale:
        yield Reason("undecided", "stale", f"Changed since this run: {listed(facts.stale)}.", "Run the suite again.")


def _reviews(facts: Facts) -> Iterator[Reason]:
    for rubric, (measured, required) in facts.agreement.items():
        if measured is None or measured < required:
            found = "not measured yet" if measured is None else f"{measured:.2f}"
            finding = f"The judge's agreement on {rubric} is {found}, and {required:g} is required."
            yield Reason("review", "agreement", finding, "Label more outputs, or improve the rubric.")
    present = {scope.name for scope in facts.comparison.groups if scope.cases}
    for group in () if facts.run.is_partial else sorted(facts.policy.groups.keys() - present):
        finding = f'The group "{group}" has a floor, but no case in this run.'
        yield Reason("review", "floor_unknown", finding, "Check its spelling, or remove the floor.")
    if (baseline := facts.baseline) is None:
        yield Reason(
            "review", "no_baseline", "There is no baseline.", f"Review this run, then: evaldesk approve {facts.run.id}"
        )
        return
    if regressed := facts.comparison.where(lambda move: move.state == "regressed"):
        yield _about("review", "regressed", regressed, "regressed", "Fix the agent, or accept and approve the run.")
    approve = "Check that this is meant, then approve the run."
    if renamed := facts.comparison.renamed_and_regressed:
        yield _about(
            "review", "renamed_regressed", renamed, "passed under another id, and now failed", "Fix the agent."
        )
    # A label may have settled the judge's error on the approved output, and it says nothing of another output.
    failing = facts.comparison.where(lambda move: move.state == "new" and move.after.failed)
    if unrated := [change for change in failing if change.baseline]:
        yield _about("review", "baseline_unknown", unrated, "failed, where the baseline holds no verdict", approve)
    if facts.suite_changes:
        changes = "; ".join(facts.suite_changes[:6]) + ("; and more" if facts.suite_changes[6:] else "")
        yield Reason("review", "suite_changed", f"The suite differs from the one approved: {changes}.", approve)
    if settings := _setting_changes(facts, baseline):
        yield Reason("review", "gate_changed", f"The gate's settings changed: {'; '.join(settings)}.", approve)
    changed = [each.name for each in differences(baseline.provenance, facts.run.provenance) if each.in_target]
    if changed:
        finding = f"The target changed ({listed(changed)}), so the baseline should be renewed."
        yield Reason("review" if facts.policy.renew else "pass", "renew", finding, "Approve the run that ships.")


def _remarks(facts: Facts) -> Iterator[Reason]:
    if facts.checks_only and not facts.run.judged:
        yield Reason("pass", "checks_only", "Only the checks were run. Gate with the judge before a release.")
    if suspects := facts.comparison.where(lambda move: move.suspect):
        advice = "Run the gate to sample them again, or deepen the baseline."
        yield _about("pass", "too_few_samples", suspects, "had too few samples to tell a regression from noise", advice)


def _setting_changes(facts: Facts, baseline: Baseline) -> list[str]:
    old, new = _flat(baseline.gate), _flat(gate_settings(facts.policy, facts.agreement))
    changes = [
        f"{key} {old.get(key, 'unset')} -> {new.get(key, 'unset')}" for key in old | new if old.get(key) != new.get(key)
    ]
    lifted = {guard.name for guard in baseline.guards - facts.run.guards}
    imposed = {guard.name for guard in facts.run.guards - baseline.guards}
    verbs = {
        "no longer blocks": lifted - imposed,
        "now blocks": imposed - lifted,
        "blocks differently": lifted & imposed,
    }
    return changes + [f"{name} {verb}" for verb, names in verbs.items() for name in sorted(names)]


def gate_settings(policy: Policy, agreement: Mapping[str, tuple[float | None, float]]) -> dict[str, object]:
    """What an approval fixes of the gate."""
    required = {rubric: least for rubric, (_, least) in agreement.items()}
    return policy.written() | ({"min_agreement": required} if required else {})


def _flat(settings: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _about(outcome: Outcome, code: str, changes: list[Change], what: str, advice: str) -> Reason:
    ids = _ids(changes)
    return Reason(outcome, code, f"{counted(len(ids), 'case')} {what}: {listed(ids)}.", advice, ids)


def _has_checks(comparison: Comparison) -> bool:
    """An unjudged run is compared on its checks alone."""
    return any(change.candidate and change.candidate.scorers for change in comparison.changes)


def _ids(changes: list[Change]) -> tuple[str, ...]:
    return tuple(change.id for change in changes)


def _title(scope: Scope) -> str:
    return "The suite" if scope.name is None else f'The group "{scope.name}"'
