"""The gate's verdict on a stored run. This makes no calls."""

from collections.abc import Iterator
from dataclasses import dataclass

from evaldesk.comparison.gate import decide
from evaldesk.comparison.renewal import labelled_in_place_of_numbers
from evaldesk.comparison.rules.facts import Facts, about
from evaldesk.comparison.verdict import Reason, Verdict
from evaldesk.ledger.reviews import faulted_outputs
from evaldesk.records.labels import Labels
from evaldesk.records.results import labelled_ids
from evaldesk.records.rulings import Ruling
from evaldesk.records.runs import Run
from evaldesk.records.text import counted, listed
from evaldesk.running.migrations import EarlierHashes
from evaldesk.suite.baseline_file import BASELINE_FILE, baseline_of
from evaldesk.suite.loading import load_suite
from evaldesk.suite.suite import Suite
from evaldesk.workflows.gate.facts import facts_of
from evaldesk.workflows.gate.lost_approvals import behind_ledger, lost_approvals
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Faulted, Review, review_against
from evaldesk.workflows.review.decisions import rejects_in_force
from evaldesk.workflows.review.earlier_runs import uncleared
from evaldesk.workflows.review.objections import with_earlier_faults


@dataclass
class Gated:
    suite: Suite
    review: Review
    facts: Facts
    verdict: Verdict


def gate_run(project: Project, suite: Suite, run: Run, checks_only: bool = False) -> Gated:
    return gate_review(project, suite, review_against(project, baseline_of(suite), run), checks_only)


def gate_to_report(project: Project, run: Run) -> Gated:
    """Also where a file of cases is gone, as after `git clean` or in a clone that has not fetched it."""
    suite = load_suite(project.folder_of(run.suite), may_lack_cases=True)
    gated = gate_run(project, suite, run)
    if suite.missing_cases:
        finding = "A file of cases that the suite names is not here."
        gated.verdict = gated.verdict.adding([Reason("undecided", "stale", finding, "Put it back, or fetch it.")])
    return gated


def gate_review(
    project: Project, suite: Suite, review: Review, checks_only: bool = False, is_checked_out: bool = True
) -> Gated:
    """The review must be against an approved baseline, which may be another branch's, or against none."""
    review = with_earlier_faults(project, review)
    facts = facts_of(project, suite, review, checks_only)
    behind = behind_ledger(project, suite.name, suite.folder, facts.baseline)
    further = [behind] if behind else []
    further += _earlier_passes(review)
    further += _not_in_baseline(project, review)
    further += _said_of_other_outputs(review)
    if missed := EarlierHashes(project.ledger, suite).missed_in(review.run.id):
        finding = f"This run was made without a reviewer's reject or failing label on {listed(missed)}."
        further.append(Reason("undecided", "reviews_missed", finding, "Run the suite again here.", tuple(missed)))
    if suite.policy.prefer:
        from evaldesk.workflows.preferences.gating import preference_reasons  # slow to import

        further += preference_reasons(project, suite, review)
    verdict = decide(facts).adding(further)
    lost = lost_approvals(project, suite, review) if verdict.passed and is_checked_out else ()
    verdict = verdict.adding([*uncleared(project, suite, review, verdict), *lost])
    return Gated(suite, review, facts, verdict)


def _said_of_other_outputs(review: Review) -> Iterator[Reason]:
    by_id = review.comparison.by_id
    if faulted := review.recurring:
        what = f"gave a reply that {_reviewers(faulted)} rejected, failed or marked down in another output"
        advice = "Fix the agent, or accept and approve the run."
        yield about("review", "reply_recurred", [by_id[id] for id in faulted], what, advice)
    if faulted := review.faulted_before:
        what = f"had a fault that {_reviewers(faulted)} found, and that the scorers cannot show to be gone"
        advice = "`evaldesk log` has what they said. If this run's outputs are free of it, accept and approve the run."
        advice += " After that, only a check or rubric can catch it in a new version."
        yield about("review", "faulted_before", [by_id[id] for id in faulted], what, advice)


def _reviewers(faulted: Faulted) -> str:
    return listed(sorted({name or "a reviewer" for said in faulted.values() for name in said}), 3)


def _not_in_baseline(project: Project, review: Review) -> Iterator[Reason]:
    """Only an approval takes to CI the labels that fail an output or change the baseline's counts, and the rejects."""
    if (baseline := review.reference.baseline) is None:
        return
    labels, approved, known = review.labels, review.reference.scored, Labels.of([], baseline.labels).verdicts
    unknown = {each for each in labels.own if labels.verdicts[each] != known.get(each, {})}
    outputs = {each.output_hash for each in rejects_in_force(project, baseline.suite)}
    outputs.difference_update(each.output_hash for each in baseline.rejects)
    if unknown:
        faulted = faulted_outputs(project.ledger, baseline.suite, review.run.id)
        outputs.update(each for each in unknown & faulted if "fail" in labels.verdicts[each].values())
        for id in labelled_ids(approved):
            outputs |= unknown & labels.outputs_where(Ruling.differs_from, approved[id])
    if outputs:
        finding = f"CI does not know what reviewers here have said of {counted(len(outputs), 'output')}."
        advice = f"To record that in {BASELINE_FILE}, approve a run, even the approved one again."
        yield Reason("pass", "reviews_not_shared", finding, advice)


def _earlier_passes(review: Review) -> Iterator[Reason]:
    """Whoever passed an output before the baseline was approved has not said that it is as good as the baseline's."""
    baseline, scored = review.reference.baseline, review.candidate.scored
    earlier = {label.output_hash for label in baseline.labels} if baseline else set()
    unscored = labelled_in_place_of_numbers(review.comparison)
    if back := [case for case in unscored if any(each.output_hash in earlier for each in scored[case.id].scorecards)]:
        what = "went back to an output that was labelled without a score, so a fall in its number would not show"
        yield about("review", "means_unknown", back, what, "Give the label a score, or approve the run.")
