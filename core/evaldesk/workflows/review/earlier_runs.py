"""What stopped earlier runs, so that running the gate again does not turn it green."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from evaldesk.comparison.differences import target_differences
from evaldesk.comparison.gate import decide
from evaldesk.comparison.rechecks import rechecks, still_wanted
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.sampling import Want
from evaldesk.comparison.verdict import Reason
from evaldesk.ledger.objections import faulted_runs
from evaldesk.ledger.runs import list_runs
from evaldesk.records.baselines import Baseline
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import CaseResult
from evaldesk.records.text import counted, listed
from evaldesk.stats.classification import metric_values
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review, review_against
from evaldesk.workflows.review.decisions import with_rejected_outputs
from evaldesk.workflows.review.metrics import run_metrics
from evaldesk.workflows.review.objections import Objections

MOST_RUNS, MOST_LISTED = 5, 200


def after_earlier_runs(project: Project, suite: Suite, baseline: Baseline | None, run: Run) -> list[Want]:
    """The samples that the run needs in all: after the latest runs, and after those of this same agent."""
    before = _runs_before(project, baseline, run)
    alike = _since_a_gate([each for each in before if _is_same_agent(each, run)])
    wants = []
    for earlier in {each.id: each for each in _since_a_gate(before) + alike}.values():
        wants += _rechecks(project, suite, baseline, earlier, earlier in alike)
    return wants


def uncleared(project: Project, suite: Suite, review: Review) -> Iterator[Reason]:
    """For a run that was not sampled as a gate would have sampled it."""
    baseline, run = review.reference.baseline, review.run
    for earlier in _since_a_gate([each for each in _runs_before(project, baseline, run) if _is_same_agent(each, run)]):
        if wants := still_wanted(review.comparison, _rechecks(project, suite, baseline, earlier, True)):
            ids = tuple(dict.fromkeys(want.case_id for want in wants))
            finding = (
                f"Run {earlier.name} of this same target was stopped, and this one has too few samples "
                f"of {counted(len(ids), 'case')} to clear that: {listed(ids)}."
            )
            yield Reason("review", "not_cleared", finding, "Run the gate, which draws them.", ids)
            return


def with_earlier_faults(project: Project, review: Review) -> Review:
    """With what people said of other outputs than this run's, which may be no better."""
    review = replace(review, recurring=Objections(project, review).recurring(), faulted_before=())
    return replace(review, faulted_before=_faulted_before(project, review))


def _faulted_before(project: Project, review: Review) -> list[str]:
    """The cases on which people stopped a run of this same target, which may only have reworded its answers since."""
    run, baseline, faulted = review.run, review.reference.baseline, faulted_runs(project.ledger, review.run.suite)
    before = _runs_before(project, baseline, run) if faulted else []
    found: set[str] = set()
    for earlier in [each for each in before if each.id in faulted and _is_same_target(each, run)][:MOST_RUNS]:
        found.update(with_rejected_outputs(project, earlier))
        if review.is_new_target:  # to fail the approved target's own outputs is no regression
            changes = review_against(project, baseline, earlier).comparison.where(lambda move: move.needs_decision)
            found.update(change.id for change in changes if _is_overruled(change.candidate))
    said = {*review.to_decide, *(id for id, choice in review.choices.items() if choice == "reject")}
    return sorted((found - said) & review.candidate.scored.keys())


def _is_overruled(case: CaseResult | None) -> bool:
    return case is not None and any(each.overruled for each in case.scorecards)


def _rechecks(project: Project, suite: Suite, baseline: Baseline | None, run: Run, is_same_agent: bool) -> list[Want]:
    comparison, rejected = review_against(project, baseline, run).comparison, with_rejected_outputs(project, run)
    metrics = metric_values(run_metrics(project, run), invented=False) if suite.policy.metrics else {}
    facts = Facts(
        run=run, comparison=comparison, baseline=baseline, policy=suite.policy, metrics=metrics, rejected=rejected
    )
    return rechecks(decide(facts), comparison, is_same_agent and not run.is_partial)


def _runs_before(project: Project, baseline: Baseline | None, run: Run) -> list[Run]:
    """Against this baseline, newest first."""
    runs = list_runs(project.ledger, run.suite, "candidate", MOST_LISTED)
    met = baseline.hash if baseline else None
    return [each for each in runs if each.started_at < run.started_at and each.baseline == met and not each.excerpt]


def _since_a_gate(runs: list[Run]) -> list[Run]:
    """Back to the last whole gate, which looked at those before it."""
    since = list(takewhile(lambda run: not _is_whole_gate(run), runs))
    return since[:MOST_RUNS] + runs[len(since) : len(since) + 1]


def _is_whole_gate(run: Run) -> bool:
    is_whole = run.status == "complete" and run.judged and not (run.only or run.progress.errored)
    return is_whole and bool(run.options.get("settle"))


def _is_same_agent(earlier: Run, run: Run) -> bool:
    return earlier.provenance.corpus == run.provenance.corpus and _is_same_target(earlier, run)


def _is_same_target(earlier: Run, run: Run) -> bool:
    """Another release may have fingerprinted less of it."""
    was, now = earlier.provenance, run.provenance
    is_comparable = not run.is_imported and was.packages.get("evaldesk") == now.packages.get("evaldesk")
    return is_comparable and not target_differences(was, now)
