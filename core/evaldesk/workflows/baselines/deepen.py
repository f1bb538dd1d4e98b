"""Sampling more, so that a baseline can tell a regression from noise."""

from dataclasses import replace

from evaldesk.provenance.staleness import suite_changes_since, target_changes
from evaldesk.provenance.versions import Versions
from evaldesk.records.bars import bars_of
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import numbers_of
from evaldesk.records.text import listed
from evaldesk.running.saver import OnProgress
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.suite.suite import Suite
from evaldesk.workflows.baselines.approve import ApprovalPlan, approve, plan_approval
from evaldesk.workflows.blame.copies import NOT_LOADED, UNWATCHED
from evaldesk.workflows.blame.trials import open_trials
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_results import with_local
from evaldesk.workflows.runs.sampling import RunOptions, run_suite, target_of

_BY_HAND = "To deepen the baseline now, check out the approved version."


def deepen_baseline(
    project: Project, suite: Suite, samples: int, by: str | None = None, on_progress: OnProgress | None = None
) -> tuple[ApprovalPlan, Approval | None]:
    """Sample the approved target again, and approve the deeper counts unless a person must look at them first."""
    baseline = baseline_of(suite)
    if baseline is None:
        raise EvaldeskError(f"{suite.name} has no baseline. Approve a run, or deepen one with --run.")
    if not baseline.provenance.target:
        raise EvaldeskError(f"The baseline of {suite.name} was imported, so there is no target to sample.")
    if changed := suite_changes_since(baseline, suite):
        raise _has_changed(changed, samples)
    graded = bars_of(suite.scorers.values()).keys()
    if all(
        case.depth >= samples
        and case.run == baseline.run
        and all(numbers_of(case.scorecards, scorer) for scorer in case.scorers & graded)
        for case in baseline.cases.values()
    ):
        raise EvaldeskError(f"Every case has {samples} samples or more already. Ask for more with --samples.")
    # Not more of the approved run, whose passes would stand on both sides and hide a case that has broken since.
    options = RunOptions(repeats=samples, deepens=True)
    if moved_on := target_changes(with_local(project, baseline), suite):
        run = _run_in_copy(project, suite, baseline, options, on_progress)
    else:
        run = run_suite(project, suite, options, on_progress)
    plan = plan_approval(project, run)
    same_target = not any(each.in_target for each in plan.gated.review.differences)
    if moved_on:  # then any run of the approved version is stale, which says nothing against it
        verdict = plan.gated.verdict
        plan.gated.verdict = replace(verdict, reasons=[each for each in verdict.reasons if each.code != "stale"])
    # No count tells a case that had passed by luck from one that the provider broke, so a person decides each.
    if not (same_target and plan.gated.verdict.passed) or plan.refusals():
        return plan, None
    return plan, approve(project, plan, f"Deepened to {samples} samples a case.", by)


def _run_in_copy(
    project: Project, suite: Suite, baseline: Baseline, options: RunOptions, on_progress: OnProgress | None
) -> Run:
    """No sample is kept until the copy has the approved fingerprints, and the agent has been seen to load it."""
    approved = with_local(project, baseline)
    if target_of(suite).http:  # its code is elsewhere, and may have changed with these
        raise _has_changed(target_changes(approved, suite), options.repeats)
    versions = Versions(project.ledger, suite, baseline.provenance, baseline.provenance)
    texts = versions.common
    with open_trials(project, suite, [replace(case, scorers=frozenset()) for case in suite.cases]) as trials:
        copy = trials.copy
        copy.become(texts)
        if changed := copy.differences(approved):
            raise _has_changed(changed, options.repeats)
        for case in suite.cases:
            trials.sample(texts, [case.id])
            if not copy.not_loaded(texts):
                break
        trials.stop()

        def check_what_was_read() -> None:
            if unloaded := copy.not_loaded(texts):
                raise EvaldeskError(f"{NOT_LOADED.format(listed(unloaded))} {_BY_HAND}")
            if unwatched := copy.unwatched(approved, versions.files):
                raise EvaldeskError(f"{UNWATCHED.format(listed(unwatched))} {_BY_HAND}")

        check_what_was_read()
        run = run_suite(copy, copy.suite, options, on_progress)
        check_what_was_read()
        return run


def _has_changed(changed: list[str], samples: int | None) -> EvaldeskError:
    return EvaldeskError(
        f"Changed since the baseline was approved, and cannot be put back: {listed(changed)}. "
        f"Run the suite with --repeats {samples}, and approve that."
    )
