"""Making a run the baseline. This needs no network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evaldesk.comparison.gate import gate_settings
from evaldesk.comparison.renewal import DEEP_ENOUGH, next_cases
from evaldesk.ledger.approvals import add_approval
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.results import CaseResult
from evaldesk.records.reviews import Approval, Rulings
from evaldesk.records.runs import Run
from evaldesk.records.text import counted, listed
from evaldesk.records.values import now
from evaldesk.running.provenance import target_changes
from evaldesk.suite.baseline_file import BASELINE_FILE, read_baseline, seal
from evaldesk.suite.files import staged
from evaldesk.workflows.agreement import measured_agreement
from evaldesk.workflows.decisions import choices, decide
from evaldesk.workflows.gate import Gated, gate_run
from evaldesk.workflows.incidents import incidents
from evaldesk.workflows.project import Project
from evaldesk.workflows.review import compare_with_file

_NEVER_APPROVED = {"production", "incomplete", "filtered", "unjudged", "errors", "invariant", "rejected"}


@dataclass
class ApprovalPlan:
    """Exactly what an approval would accept, and what stands in its way."""

    gated: Gated
    obstacles: list[str]
    undecided: list[str]
    """Cases that need an accept first."""
    waivers: list[str]
    """What only a waiver lets through."""
    warnings: list[str]
    cases: dict[str, CaseResult]
    thin: list[str]
    """Cases whose counts would be too few to confirm a later regression."""


def plan_approval(project: Project, run: Run) -> ApprovalPlan:
    gated = gate_run(project, project.suite_of(run), run)
    review = gated.review
    # CI has none of this ledger's labels on the baseline, and what it would call regressed must be renewed too.
    as_in_ci = compare_with_file(review.earlier, review.results, review.rulings, {}, review.run.judged)
    renewed = {change.id for change in as_in_ci.where(lambda move: move.state == "regressed")}
    cases = next_cases(review.comparison, review.earlier, review.results, renewed)
    thin = [id for id, case in cases.items() if len(case.marks) < DEEP_ENOUGH]
    obstacles, warnings = list(_obstacles(project, gated)), list(_warnings(gated, thin))
    return ApprovalPlan(gated, obstacles, review.undecided, list(_waivers(gated)), warnings, cases, thin)


def approve(
    project: Project,
    plan: ApprovalPlan,
    reason: str,
    by: str | None = None,
    accept_regressions: bool = False,
    waive: bool = False,
) -> Approval:
    suite, review, facts = plan.gated.suite, plan.gated.review, plan.gated.facts
    run, obstacles = review.run, list(plan.obstacles)
    if not reason.strip():
        obstacles.append("An approval needs a reason.")
    if plan.undecided and not accept_regressions:
        waiting = f"{counted(len(plan.undecided), 'case')} must be accepted first: {listed(plan.undecided)}."
        obstacles.append(f"{waiting} Decide each one, or pass --accept-regressions.")
    if not waive:
        obstacles += [f"{waiver} Pass --waive to approve it anyway." for waiver in plan.waivers]
    if obstacles:
        raise EvaldeskError("\n".join([f"Run {run.name} cannot be approved.", *(f"- {each}" for each in obstacles)]))
    baseline = Baseline(
        suite=suite.name,
        run=run.id,
        run_name=run.name,
        approved_by=by or project.reviewer,
        approved_at=now(),
        reason=reason.strip(),
        waived=plan.waivers,
        accepted=sorted(change.id for change in review.comparison.where(lambda move: move.needs_decision)),
        parent=facts.baseline.hash if facts.baseline else None,
        provenance=run.provenance,
        gate=gate_settings(suite.policy, facts.agreement),
        guards=run.guards,
        latency=run.summary.latency,
        cost=run.summary.cost,
        agreement=measured_agreement(project, suite, facts.baseline),
        labels=_labels_to_keep(plan),
        cases=plan.cases,
    )

    def before_recording() -> None:
        if "reject" in choices(project, run).values():
            raise EvaldeskError(f"A reviewer has just rejected a case of run {run.name}. Look at it again.")
        decide(project, run, plan.undecided, "accept", reason, baseline.approved_by)

    return record_baseline(project, suite.folder, baseline, before_recording)


def record_baseline(
    project: Project, folder: Path, baseline: Baseline, alongside: Callable[[], None] = lambda: None
) -> Approval:
    """The file is on disk before the ledger commits and in place after, so a failure of either changes nothing."""
    baseline, text = seal(baseline)
    with staged(folder / BASELINE_FILE, text), project.ledger.transaction(durable=True):
        present = read_baseline(folder)
        if (present.hash if present else None) != baseline.parent:
            raise EvaldeskError(f"{BASELINE_FILE} has just changed. Review the run against it, then approve again.")
        alongside()
        return add_approval(project.ledger, baseline, text)


def _obstacles(project: Project, gated: Gated) -> Iterator[str]:
    yield from (reason.message for reason in gated.verdict.reasons if reason.code in _NEVER_APPROVED)
    if gated.review.run.provenance.corpus != gated.suite.corpus:
        yield "The suite's cases, checks or rubrics have changed since this run. Rescore it, or run the suite again."
    states = incidents(project, gated.suite.name, gated.review.rulings)
    if open_ids := [state.incident.id for state in states if state.is_open]:
        advice = "Resolve each with a note, or label its output as a pass."
        yield f"{counted(len(open_ids), 'incident')} open: {listed(open_ids)}. {advice}"


def _waivers(gated: Gated) -> Iterator[str]:
    yield from (
        reason.message.partition(". Fix")[0] + "." for reason in gated.verdict.reasons if reason.code == "floor"
    )
    changed = [
        change.id
        for change in gated.review.comparison.changes
        if change.baseline
        and change.critical
        and (
            change.move.state in ("regressed", "edited", "removed")
            or not (change.candidate and change.candidate.critical)
        )
    ]
    if changed:
        yield f"{counted(len(changed), 'critical case')} regressed or changed: {listed(changed)}."


def _warnings(gated: Gated, thin: list[str]) -> Iterator[str]:
    run, baseline = gated.review.run, gated.facts.baseline
    if baseline and baseline.hash != run.baseline and baseline.run != run.id and baseline.approved_at > run.started_at:
        yield f"The baseline has moved since this run began: {baseline.approved_by} approved {baseline.run_name}."
    if changed := target_changes(run, gated.suite):
        yield f"Changed since this run: {listed(changed)}. The baseline will describe the target as it was."
    if thin:
        advice = f"Sample more: evaldesk baseline deepen SUITE --run {run.id}" if run.provenance.target else ""
        few = f"{counted(len(thin), 'case')} will have under {DEEP_ENOUGH} samples"
        yield f"{few}, too few to confirm a later regression. {advice}".strip()


def _labels_to_keep(plan: ApprovalPlan) -> Rulings:
    """Those on the approved outputs, and those that the last baseline carried."""
    review, earlier = plan.gated.review, plan.gated.facts.baseline
    wanted = {mark.evidence for cases in (plan.cases, review.results) for case in cases.values() for mark in case.marks}
    kept = {
        evidence: {rubric: verdict for rubric, verdict in ruled.items() if verdict}
        for evidence, ruled in review.rulings.items()
        if evidence in wanted or (earlier and evidence in earlier.labels)
    }
    return {evidence: dict(ruled) for evidence, ruled in kept.items() if ruled}
