"""Making a run the baseline. This needs no network."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from evaldesk.comparison.differences import may_score_otherwise
from evaldesk.comparison.renewal import (
    is_steady,
    left_without_numbers,
    next_cases,
    possible_gains,
    thin_cases,
    unconfirmed_gains,
)
from evaldesk.comparison.rules import figures
from evaldesk.comparison.rules.changes import gate_settings
from evaldesk.comparison.rules.limits import missed_floors
from evaldesk.comparison.verdict import Reason
from evaldesk.files.disk import as_typed
from evaldesk.ledger.reviews import faulted_outputs
from evaldesk.provenance.final_hashes import changes_after
from evaldesk.provenance.privacy import private_parts
from evaldesk.provenance.staleness import scoring_changes, target_changes
from evaldesk.records.bars import bars_of
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import given_under
from evaldesk.records.results import labelled_ids
from evaldesk.records.reviews import Approval
from evaldesk.records.rulings import Ruling
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import CaseResult
from evaldesk.records.text import counted, listed
from evaldesk.records.values import now
from evaldesk.stats.classification import metric_values
from evaldesk.suite.baseline_file import DamagedBaseline
from evaldesk.suite.suite import Suite
from evaldesk.workflows.baselines.figures import without_drift
from evaldesk.workflows.baselines.recording import record_baseline, save_outputs
from evaldesk.workflows.gate.agreement import measured_agreement
from evaldesk.workflows.gate.verdict import Gated, gate_run
from evaldesk.workflows.outlets import outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import OUTPUTS_FILE
from evaldesk.workflows.review.decisions import decide, rejects_in_force
from evaldesk.workflows.review.incidents import incidents
from evaldesk.workflows.review.metrics import run_metrics, without_classes
from evaldesk.workflows.review.objections import Objections

_NEVER_APPROVED = {
    "production",
    "incomplete",
    "filtered",
    "unjudged",
    "errors",
    "invariant",
    "rejected",
    "reviews_missed",
    "never_answered",
}


@dataclass
class ApprovalPlan:
    """Exactly what an approval would accept, and what stands in its way."""

    gated: Gated
    obstacles: list[Reason]
    """What no option lets through."""
    undecided: list[str]
    """Cases that need an accept first."""
    waivers: list[Reason]
    """What only a waiver lets through."""
    warnings: list[Reason]
    cases: dict[str, CaseResult]
    thin: list[str]
    """Cases whose counts would be too few to confirm a later regression."""

    @property
    def has_outputs(self) -> bool:
        """Whether the present baseline keeps its outputs beside it."""
        return (self.gated.suite.folder / OUTPUTS_FILE).exists()

    @property
    def waived(self) -> list[str]:
        return [waiver.finding for waiver in self.waivers]

    @property
    def can_deepen(self) -> bool:
        """Whether the target that made the run can still be sampled for the thin cases."""
        run, target = self.gated.review.run, self.gated.suite.target
        return bool(self.thin and target and not target.recorded and not run.is_imported and not self.gated.facts.stale)

    def warnings_for(self, with_outputs: bool) -> list[Reason]:
        """All the warnings, given whether the outputs are written beside the baseline."""
        return self.warnings + warnings_of_outputs(self.gated.suite, with_outputs)

    def refusals(self, accept_regressions: bool = False, waive: bool = False) -> list[Reason]:
        """Why the run cannot be approved with these options. With none, it can."""
        found = list(self.obstacles)
        if self.undecided and not accept_regressions:
            waiting = f"{counted(len(self.undecided), 'case')} must be accepted first: {listed(self.undecided)}."
            advice = "Decide each one, or pass --accept-regressions."
            found.append(Reason("review", "undecided", waiting, advice, tuple(self.undecided)))
        return found if waive else found + self.waivers


def warnings_of_outputs(suite: Suite, with_outputs: bool) -> list[Reason]:
    if not suite.policy.prefer or (with_outputs and not private_parts(suite).cases):
        return []
    if with_outputs:
        finding = f"{OUTPUTS_FILE} holds no text of private cases, so gate.prefer will be undecided in CI."
        advice = "Have CI import a bundle of this run, from `evaldesk export RUN --with-text`."
        return [Reason("pass", "no_outputs", finding, advice)]
    finding = f"Without {OUTPUTS_FILE}, gate.prefer has nothing to compare with in CI, which will be undecided."
    return [Reason("pass", "no_outputs", finding, "If outputs may be kept in git, pass --with-outputs.")]


def plan_approval(project: Project, run: Run) -> ApprovalPlan:
    """The baseline's outputs come into the ledger first, since they may hold numbers that baseline.json lacks."""
    suite = project.suite_of(run)
    with suppress(DamagedBaseline):
        save_outputs(project, suite.folder)
    return _plan(project, suite, run)


def _plan(project: Project, suite: Suite, run: Run) -> ApprovalPlan:
    try:
        gated = gate_run(project, suite, run)
    except DamagedBaseline as error:
        way_out = f"Or put an approved baseline back: evaldesk baseline restore {as_typed(suite.folder)}"
        raise DamagedBaseline(f"{error} {way_out}") from None
    review = gated.review
    renewed = {change.id for change in review.comparison.where(lambda move: move.state == "regressed")}
    if any(reason.code == "strict" for reason in gated.verdict.reasons):
        renewed.update(change.id for change in review.comparison.where(lambda move: (move.difference or 0) < 0))
    falls = (reason for reason in gated.verdict.reasons if reason.code in ("flaky_dropped", "drop_suspected"))
    renewed.update(id for reason in falls for id in reason.cases)
    uncleared = (id for reason in gated.verdict.reasons if reason.code == "not_cleared" for id in reason.cases)
    renewed.update(id for id in uncleared if review.comparison.by_id[id].move.after.scored >= suite.policy.depth)
    gains = unconfirmed_gains(review.comparison)
    has_changed = may_score_otherwise(review.reference.provenance, run)
    if has_changed or is_steady(review.reference.scored):
        renewed.update(gains)  # only in an unchanged, noisy agent is luck the likelier cause
    may_be_outdated = has_changed or bool(run.options.get("deepens"))  # counts may be an earlier version's
    cases = next_cases(review.comparison, review.reference.scored, review.candidate.scored, renewed, may_be_outdated)
    for id in labelled_ids(cases):  # or a later label on an earlier version's output would lower this one's counts
        named = review.candidate.scored[id].hashes | review.labels.outputs_where(Ruling.differs_from, cases[id])
        cases[id] = cases[id].naming_only(named)
    thin = list(dict.fromkeys(thin_cases(cases, suite.policy.depth) + gains + left_without_numbers(review.comparison)))
    possible = dict.fromkeys(gains + (possible_gains(review.comparison) if has_changed else []))
    unsure = [id for id in possible if cases[id].run != run.id]
    obstacles, warnings = (
        list(_obstacles(project, gated)),
        list(_warnings(project, gated, [id for id in thin if id not in unsure], unsure)),
    )
    return ApprovalPlan(gated, obstacles, review.undecided, list(_waivers(gated)), warnings, cases, thin)


def approve(
    project: Project,
    plan: ApprovalPlan,
    reason: str,
    by: str | None = None,
    accept_regressions: bool = False,
    waive: bool = False,
    with_outputs: bool | None = None,
) -> Approval:
    suite, review, facts = plan.gated.suite, plan.gated.review, plan.gated.facts
    run, refusals = review.run, plan.refusals(accept_regressions, waive)
    if not reason.strip():
        refusals.append(Reason("block", "no_reason", "An approval needs a reason."))
    _refuse(run, refusals)
    objections = Objections(project, review).for_baseline()
    faulted = faulted_outputs(project.ledger, suite.name, run.id).union(each.output_hash for each in objections)
    labels = review.labels.on(faulted | _outputs_to_keep(plan))
    baseline = Baseline(
        suite=suite.name,
        run=run.id,
        run_name=run.name,
        approved_by=project.signature(by),
        approved_at=now(),
        reason=reason.strip(),
        waived=plan.waived,
        accepted=sorted(review.to_decide),
        parent=facts.baseline.hash if facts.baseline else None,
        provenance=run.provenance,
        gate=gate_settings(suite.policy, facts.agreement),
        guards=run.guards,
        latency=run.summary.of_all("latency"),
        cost=run.summary.of_all("cost"),
        agreement=measured_agreement(project, suite, facts.baseline),
        metrics=_approved_metrics(project, plan),
        means=figures.scorer_means(review.comparison, suite.policy.scores),
        bars=bars_of(suite.scorers.values()),
        labels=labels,
        questions=review.labels.questions.behind(map(given_under, labels), suite.rubrics),
        rejects=rejects_in_force(project, suite.name),
        objections=objections,
        cases=plan.cases,
        repeats=suite.repeats,
    )
    baseline = without_drift(baseline, plan.gated)

    def before_recording() -> None:
        # Other reviewers, runs and editors were free to write while the plan was on someone's screen.
        fresh = _plan(project, project.suite_of(run), run)
        _refuse(run, fresh.obstacles)
        if _substance(fresh) != _substance(plan) or not set(fresh.undecided) <= set(plan.undecided):
            raise EvaldeskError(f"The results, labels or suite of run {run.name} have just changed. Look at it again.")
        decide(project, run, fresh.undecided, "accept", baseline.reason, baseline.approved_by)

    return record_baseline(project, suite.folder, baseline, before_recording, with_outputs)


def _refuse(run: Run, reasons: list[Reason]) -> None:
    if reasons:
        raise EvaldeskError("\n- ".join([f"Run {run.name} cannot be approved.", *(each.message for each in reasons)]))


def _substance(plan: ApprovalPlan) -> tuple[object, ...]:
    """All that an approval of this plan would fix."""
    # Approving brings the baseline's outputs into the ledger, which reorders its samples and adds to their details.
    verdicts = {
        id: (case._replace(scorecards=()), Counter((each.failed, each.errored) for each in case.scorecards))
        for id, case in plan.cases.items()
    }
    return verdicts, plan.waivers, plan.gated.review.labels.on(_outputs_to_keep(plan)), plan.gated.suite.policy


def _obstacles(project: Project, gated: Gated) -> Iterator[Reason]:
    yield from (reason for reason in gated.verdict.reasons if reason.code in _NEVER_APPROVED)
    run, suite = gated.review.run, gated.suite
    if run.provenance.corpus != suite.corpus or scoring_changes(run, suite):
        finding = "The suite's cases, checks or rubrics have changed since this run."
        yield Reason("block", "suite_changed", finding, "Rescore it, or run the suite again.")
    elif not run.is_partial and (
        lacking := [case.id for case in suite.cases if case.id not in gated.review.candidate.scored]
    ):
        finding = f"The run lacks {counted(len(lacking), 'case')} of the suite: {listed(lacking)}."
        yield Reason("block", "cases_lacking", finding, "Run the whole suite.")
    states = incidents(project, suite.name, gated.review.labels)
    if open_ids := [state.incident.id for state in states if state.is_open]:
        advice = "Resolve each (evaldesk incident resolve ID --note TEXT), or label its output as a pass."
        yield Reason("block", "incidents", f"{counted(len(open_ids), 'incident')} open: {listed(open_ids)}.", advice)


def _waivers(gated: Gated) -> Iterator[Reason]:
    comparison = gated.review.comparison
    findings = list(missed_floors(comparison, gated.suite.policy))
    findings += [reason.finding for reason in figures.reasons(gated.facts) if reason.code == "floor"]
    findings += [reason.finding for reason in gated.verdict.reasons if reason.code == "not_cleared"]
    changed = [
        change.id
        for change in comparison.changes
        if change.baseline
        and change.critical
        and (
            change.move.state in ("regressed", "edited", "removed")
            or not (change.candidate and change.candidate.critical)
        )
    ]
    if changed:
        findings.append(f"{counted(len(changed), 'critical case')} regressed or changed: {listed(changed)}.")
    return (Reason("block", "waiver", finding, "Pass --waive to approve it anyway.") for finding in findings)


def _warnings(project: Project, gated: Gated, thin: list[str], unsure: list[str]) -> Iterator[Reason]:
    run, baseline = gated.review.run, gated.facts.baseline
    if baseline and baseline.hash != run.baseline and baseline.run != run.id:
        # An imported run may not know which baseline it met.
        knows = run.baseline or run.provenance.target
        if knows or baseline.approved_at > run.started_at:
            moved = f"The baseline has moved since this run began: {baseline.approved_by} approved {baseline.run_name}."
            yield Reason("pass", "baseline_moved", moved)
    for reason in gated.verdict.reasons:
        if (reason.code, reason.outcome) == ("means_unknown", "review"):
            yield replace(reason, outcome="pass")
    if orphaned := _rubrics_left_with_failing_labels(gated):
        finding = f"Reviewers' failing labels under {listed(orphaned)} no longer apply: no rubric has that name."
        advice = "If it was renamed and reworded at once, run the suite with the new name and the old wording first."
        yield Reason("pass", "labels_orphaned", finding, advice)
    if removed := Objections(project, gated.review).orphaned():
        finding = f"Reviewers' rejects and labels on {listed(removed)} no longer apply: no case has that id or input."
        advice = "If only the input was reworded, give the case its old id."
        yield Reason("pass", "labels_orphaned", finding, advice, tuple(removed))
    if changed := target_changes(run, gated.suite) or changes_after(project.ledger, run, gated.suite):
        finding = f"Changed since this run: {listed(changed)}. The baseline will describe the target as it was."
        yield Reason("pass", "target_changed", finding)
    if thin:
        advice = f"Sample more: evaldesk baseline deepen {gated.facts.folder}" if run.provenance.target else ""
        few = f"{counted(len(thin), 'case')} will have too few samples to confirm a later regression: {listed(thin)}."
        fixes = [id for id in thin if gated.review.comparison.by_id[id].move.state == "fixed"]
        if lacking := left_without_numbers(gated.review.comparison):
            few += f" The earlier samples of {counted(len(lacking), 'case')} stay, and have no scores' numbers."
        if fixes:
            few += f" That includes {counted(len(fixes), 'unconfirmed fix', 'unconfirmed fixes')}."
        yield Reason("pass", "thin", few, advice)
    if excused := [id for id in unsure if (tally := gated.review.comparison.by_id[id].move.tally) and tally.is_excused]:
        finding = (
            f"The earlier counts stay for {listed(excused)}, where too few labels overrule the judge to show a fix."
        )
        advice = "Label the other samples too, or mend the rubric. Until then a revert would not show."
        yield Reason("pass", "gains_unknown", finding, advice, tuple(excused))
    if unsure := [id for id in unsure if id not in excused]:
        finding = f"The earlier counts stay for {listed(unsure)}, which did better on too few samples to show a fix."
        advice = f"To find out, first run: evaldesk gate {gated.facts.folder}" if run.provenance.target else ""
        yield Reason("pass", "gains_unknown", finding, advice, tuple(unsure))


def _rubrics_left_with_failing_labels(gated: Gated) -> list[str]:
    labels, baseline, in_use = gated.review.labels, gated.facts.baseline, gated.review.run.provenance.rubrics
    followed = {name for rubric in in_use for name in labels.questions.names_for(rubric, in_use)}
    failed = {rubric for verdicts in labels.verdicts.values() for rubric in verdicts if verdicts[rubric] == "fail"}
    return sorted((failed - followed) & set(baseline.provenance.rubrics if baseline else ()))


def _approved_metrics(project: Project, plan: ApprovalPlan) -> dict[str, float]:
    """Where cases are private, a class's figures are kept only if the gate limits them."""
    run, limits = plan.gated.review.run, plan.gated.suite.policy.metrics
    values = metric_values(measured := run_metrics(project, run), invented=False)
    if values and outlet_for(project, run).withholding.private.cases:
        return without_classes(measured) | {name: value for name, value in values.items() if name in limits}
    return values


def _outputs_to_keep(plan: ApprovalPlan) -> set[str]:
    """Those whose labels travel: the approved ones, and those that the last baseline carried."""
    review, earlier = plan.gated.review, plan.gated.facts.baseline
    cases = [*plan.cases.values(), *review.candidate.scored.values()]
    wanted = {scorecard.output_hash for case in cases for scorecard in case.scorecards}
    return wanted | {label.output_hash for label in (earlier.labels if earlier else ())}
