"""Gathering what the gate decides on."""

from collections import defaultdict
from collections.abc import Iterator

from evaldesk.comparison.differences import suite_changes
from evaldesk.comparison.rules.facts import Facts
from evaldesk.files.disk import as_typed
from evaldesk.ledger.reviews import cases_with_outputs
from evaldesk.ledger.samples import error_reasons
from evaldesk.provenance.final_hashes import changes_after
from evaldesk.provenance.local import ci_run
from evaldesk.provenance.staleness import changes_since, scoring_changes, unapproved_scoring_files
from evaldesk.records.baselines import Baseline
from evaldesk.records.endings import UNREAD
from evaldesk.records.labels import Labels
from evaldesk.records.results import Results, labelled_ids
from evaldesk.records.reviews import Incident
from evaldesk.records.rulings import Ruling, Stance
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import counted, listed
from evaldesk.stats.classification import metric_values
from evaldesk.suite.suite import Suite
from evaldesk.workflows.gate.agreement import measured_agreement
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.incidents import incidents
from evaldesk.workflows.review.metrics import run_metrics


def facts_of(project: Project, suite: Suite, review: Review, checks_only: bool = False) -> Facts:
    """The review must be against the approved baseline, or against none."""
    baseline, run = review.reference.baseline, review.run
    assert not review.reference.run
    measured = measured_agreement(project, suite, baseline)
    repeated = _open_incidents(project, review)
    refused = {id for incident, ids in repeated if incident.reason.startswith(UNREAD) for id in ids}
    return Facts(
        run=run,
        comparison=review.comparison,
        baseline=baseline,
        policy=suite.policy,
        suite_changes=_changes_from(baseline, suite, review) if baseline else (),
        stale=changes_since(run, suite) or changes_after(project.ledger, run, suite),
        approved_has_changed=bool(baseline and changes_since(baseline, suite)),
        rejected=[id for id, choice in review.choices.items() if choice == "reject"],
        incidents=[incident for incident, ids in repeated if not ids],
        unread=refused.difference(*(ids for incident, ids in repeated if not incident.reason.startswith(UNREAD))),
        unconfirmed=_cases_by_rubric(review.labels, Ruling.awaits_confirmation, review.candidate, review.reference),
        disputed=_cases_by_rubric(review.labels, Ruling.disputes, review.candidate),
        errors=error_reasons(project.ledger, run.id) if any(m.has_error for m in review.comparison.by_move) else (),
        agreement={
            id.name: (measured.get(id), rubric.min_agreement)
            for id, rubric in suite.rubrics.items()
            if rubric.min_agreement is not None
        },
        metrics=metric_values(run_metrics(project, run), invented=False) if suite.policy.metrics else {},
        checks_only=checks_only,
        folder=as_typed(suite.folder),
        is_in_its_job=bool(run.provenance.ci_run) and run.provenance.ci_run == ci_run(),
    )


def _open_incidents(project: Project, review: Review) -> list[tuple[Incident, list[str]]]:
    """Each with the cases of this run that repeat its failure."""
    run, by_id = review.run, review.comparison.by_id

    def repeating(incident: Incident) -> list[str]:
        ids = (
            cases_with_outputs(project.ledger, run.id, [incident.output_hash]) if incident.scorer in run.guards else ()
        )
        return [id for id in ids if incident.scorer in by_id[id].move.failing]

    still_open = (state.incident for state in incidents(project, run.suite, review.labels) if state.is_open)
    return [(incident, repeating(incident)) for incident in still_open]


def _cases_by_rubric(labels: Labels, holds: Stance, *sides: Results) -> dict[ScorerId, list[str]]:
    found = defaultdict(set)
    for side in sides if labels.latest else ():
        for id in labelled_ids(side.scored):
            for rubric in labels.rubrics_where(holds, side.scored[id]):
                found[rubric].add(id)
    return {rubric: sorted(found[rubric]) for rubric in sorted(found)}


def _changes_from(baseline: Baseline, suite: Suite, review: Review) -> list[str]:
    approved = baseline.cases
    if review.run.is_partial:  # the cases that a filter left out were not removed
        approved = {id: case for id, case in approved.items() if id in review.candidate.scored}
    reader = "the judge, a check or the simulator" if suite.simulator else "the judge or a check"
    edits = [f"an edit of {name}, which {reader} reads" for name in scoring_changes(baseline, suite)]
    if unseen := unapproved_scoring_files(baseline, review.run, suite):
        edits.append(f"{reader} now reads {listed(unseen, 3)}")
    simulators = {each.provenance.target.get("simulator") for each in (baseline, review.run)}
    if len(simulators - {None}) > 1:
        edits.append("an edit of the simulator")
    fewer = list(_with_fewer_repeats(baseline, suite, review))
    thinned = [f"{counted(len(fewer), 'case')} with fewer repeats ({listed(fewer, 3)})"] if fewer else []
    return edits + thinned + suite_changes(approved, review.candidate.scored)


def _with_fewer_repeats(baseline: Baseline, suite: Suite, review: Review) -> Iterator[str]:
    """By the suite's setting, or by the run's own option."""
    is_whole = review.run.id != baseline.run and not review.run.excerpt and review.run.status == "complete"
    for id, times in baseline.repeats.items():
        if case := review.candidate.scored.get(id):
            drew_fewer = is_whole and len(case.scorecards) < min(times, baseline.cases[id].depth)
            if drew_fewer or suite.repeats.get(id, 1) < times:
                yield id
