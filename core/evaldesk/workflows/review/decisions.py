"""Accepting and rejecting cases."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.rejects import outputs_to_reject, standing_rejects
from evaldesk.ledger.reviews import add_decisions, cases_with_outputs, get_decisions
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Choice, Decision, Reject
from evaldesk.records.runs import Run
from evaldesk.records.values import new_id, now
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.quoted_secrets import remember_for
from evaldesk.workflows.review.results import inherited_reviews


def decide(
    project: Project,
    run: Run,
    case_ids: Collection[str],
    choice: Choice | None,
    note: str | None = None,
    by: str | None = None,
) -> list[Decision]:
    """One decision on each case, all or none. None withdraws the reviewer's own.

    With no `note`, the same choice again keeps its reason. An empty one removes it.
    """
    if unknown := set(case_ids) - {case.id for case in get_cases(project.ledger, run.id, case_ids)}:
        raise EvaldeskError(f'Run {run.name} has no case "{min(unknown)}". See its cases: evaldesk show {run.id}')
    reviewer, at = project.signature(by), now()
    own = {each.case_id: each for each in get_decisions(project.ledger, run.id) if each.reviewer == reviewer}
    kept = {id: each.note for id, each in own.items() if each.choice == choice and note is None}
    notes = {id: note or kept.get(id, "") for id in case_ids}
    decisions = [
        Decision(suite=run.suite, run=run.id, case_id=id, choice=choice, reviewer=reviewer, note=notes[id], at=at)
        for id in case_ids
    ]
    decisions = [_with_outputs(project, each) for each in decisions]
    add_decisions(project.ledger, decisions)
    remember_for(project, run.suite, note)
    return decisions


def undo_decisions(project: Project, made: Sequence[Decision]) -> None:
    """Append, for each decision that one `decide` made, what its reviewer had said before."""
    earlier = {(d.case_id, d.reviewer): d for d in get_decisions(project.ledger, made[0].run) if d.at < made[0].at}
    theirs = [
        each for each in rejects_in_force(project, made[0].suite, made[0].at) if each.reviewer == made[0].reviewer
    ]
    rejected = _cases_of(project, made[0].run, theirs)
    restored = [
        earlier.get((d.case_id, d.reviewer))
        or _with_outputs(project, replace(d, choice="reject" if d.case_id in rejected else None, note=""))
        for d in made
    ]
    at = now()
    add_decisions(project.ledger, [replace(decision, id=new_id(), at=at) for decision in restored])


def choices(project: Project, run: Run) -> dict[str, Choice]:
    """Each reviewer's latest counts. One reject, here or of the same output elsewhere, outweighs any accepts."""
    latest = {(each.case_id, each.reviewer): each.choice for each in get_decisions(project.ledger, run.id)}
    decided: dict[str, Choice] = {}
    for (case_id, _), choice in latest.items():
        if choice and decided.get(case_id) != "reject":
            decided[case_id] = choice
    for case_id in with_rejected_outputs(project, run):
        decided[case_id] = "reject"
    return decided


def with_rejected_outputs(project: Project, run: Run) -> list[str]:
    return _cases_of(project, run.id, rejects_in_force(project, run.suite))


def rejects_in_force(project: Project, suite: str, before: str | None = None) -> list[Reject]:
    baseline = inherited_reviews(project, suite)
    return standing_rejects(project.ledger, suite, baseline.rejects if baseline else [], before)


def _with_outputs(project: Project, decision: Decision) -> Decision:
    """Fixed now, so that no later label, score or sample takes an output out of a reject."""
    rejected = outputs_to_reject(project.ledger, decision) if decision.choice == "reject" else []
    return replace(decision, outputs=" ".join(rejected))


def _cases_of(project: Project, run_id: str, rejects: Sequence[Reject]) -> list[str]:
    return cases_with_outputs(project.ledger, run_id, {each.output_hash for each in rejects})
