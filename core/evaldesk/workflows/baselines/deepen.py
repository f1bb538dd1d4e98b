"""Sampling more, so that a baseline can tell a regression from noise."""

from evaldesk.provenance.staleness import changes_since
from evaldesk.records.bars import bars_of
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.records.scorecards import numbers_of
from evaldesk.records.text import listed
from evaldesk.running.saver import OnProgress
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.suite.suite import Suite
from evaldesk.workflows.baselines.approve import ApprovalPlan, approve, plan_approval
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import RunOptions, run_suite


def deepen_baseline(
    project: Project, suite: Suite, samples: int, by: str | None = None, on_progress: OnProgress | None = None
) -> tuple[ApprovalPlan, Approval | None]:
    """Sample the approved target again, and approve the deeper counts unless a person must look at them first."""
    baseline = baseline_of(suite)
    if baseline is None:
        raise EvaldeskError(f"{suite.name} has no baseline. Approve a run, or deepen one with --run.")
    if not baseline.provenance.target:
        raise EvaldeskError(f"The baseline of {suite.name} was imported, so there is no target to sample.")
    if changed := changes_since(baseline, suite):
        advice = f"Run the suite with --repeats {samples}, and approve that."
        raise EvaldeskError(f"Changed since the baseline was approved: {listed(changed)}. {advice}")
    graded = bars_of(suite.scorers.values()).keys()
    if all(
        case.depth >= samples
        and case.run == baseline.run
        and all(numbers_of(case.scorecards, scorer) for scorer in case.scorers & graded)
        for case in baseline.cases.values()
    ):
        raise EvaldeskError(f"Every case has {samples} samples or more already. Ask for more with --samples.")
    # Not more of the approved run, whose passes would stand on both sides and hide a case that has broken since.
    run = run_suite(project, suite, RunOptions(repeats=samples), on_progress)
    plan = plan_approval(project, run)
    same_target = not any(each.in_target for each in plan.gated.review.differences)
    # No count tells a case that had passed by luck from one that the provider broke, so a person decides each.
    if not (same_target and plan.gated.verdict.passed) or plan.refusals():
        return plan, None
    return plan, approve(project, plan, f"Deepened to {samples} samples a case.", by)
