"""Accepting and rejecting cases."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.reviews import add_decisions, get_decisions
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Choice, Decision
from evaldesk.records.runs import Run
from evaldesk.records.values import new_id, now
from evaldesk.workflows.project import Project


def decide(
    project: Project, run: Run, case_ids: Collection[str], choice: Choice | None, note: str = "", by: str | None = None
) -> list[Decision]:
    """One decision on each case, all or none. None withdraws the reviewer's own."""
    if unknown := set(case_ids) - {case.id for case in get_cases(project.ledger, run.id, case_ids)}:
        raise EvaldeskError(f'Run {run.name} has no case "{min(unknown)}". See its cases: evaldesk show {run.id}')
    reviewer, at = project.signature(by), now()
    decisions = [
        Decision(suite=run.suite, run=run.id, case_id=id, choice=choice, reviewer=reviewer, note=note, at=at)
        for id in case_ids
    ]
    add_decisions(project.ledger, decisions)
    return decisions


def undo_decisions(project: Project, made: Sequence[Decision]) -> None:
    """Append, for each decision that one `decide` made, what its reviewer had said before."""
    earlier = {(d.case_id, d.reviewer): d for d in get_decisions(project.ledger, made[0].run) if d.at < made[0].at}
    restored = [earlier.get((d.case_id, d.reviewer)) or replace(d, choice=None, note="") for d in made]
    at = now()
    add_decisions(project.ledger, [replace(decision, id=new_id(), at=at) for decision in restored])


def choices(project: Project, run: Run) -> dict[str, Choice]:
    """Each reviewer's latest decision counts, and one reject outweighs any accepts."""
    latest = {(each.case_id, each.reviewer): each.choice for each in get_decisions(project.ledger, run.id)}
    standing: dict[str, Choice] = {}
    for (case_id, _), choice in latest.items():
        if choice and standing.get(case_id) != "reject":
            standing[case_id] = choice
    return standing
