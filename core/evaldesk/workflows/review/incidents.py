"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from collections.abc import Iterable
from typing import NamedTuple

from evaldesk.ledger.reviews import (
    add_incidents,
    add_resolutions,
    failing_safety_labels,
    get_incidents,
    get_resolutions,
    guarded_sample,
    suites_with_incidents,
)
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Labels
from evaldesk.records.reviews import Incident, Resolution
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import labels_of


class IncidentState(NamedTuple):
    incident: Incident
    resolution: Resolution | None
    overturned: bool

    @property
    def is_open(self) -> bool:
        return not (self.resolution or self.overturned)

    @property
    def status(self) -> str:
        return "resolved" if self.resolution else "overturned" if self.overturned else "open"


def incidents(project: Project, suite: str, labels: Labels | None = None) -> list[IncidentState]:
    """Oldest first. Giving `labels` saves reading them again."""
    labels = labels or labels_of(project, suite)
    resolutions = {each.incident: each for each in get_resolutions(project.ledger, suite)}
    found = get_incidents(project.ledger, suite)
    known = {(each.output_hash, each.scorer.name) for each in found}
    # A failure that only reviewers saw is an incident while their verdict stands, and is stored once it is resolved.
    for label in reversed(failing_safety_labels(project.ledger, suite)):
        if (key := (label.output_hash, label.rubric)) not in known and labels.verdict_on(*key) == "fail":
            known.add(key)
            if sample := guarded_sample(project.ledger, label):
                found.append(_reported_by(label, *sample))
    return [
        IncidentState(each, resolutions.get(each.id), labels.verdict_on(each.output_hash, each.scorer.name) == "pass")
        for each in sorted(found, key=lambda each: each.at)
    ]


def all_incidents(project: Project, suite: str | None = None) -> list[IncidentState]:
    """Of one suite or all, as an approval would see them. Open ones first."""
    suites = [suite] if suite else suites_with_incidents(project.ledger)
    return sorted((state for name in suites for state in incidents(project, name)), key=lambda state: not state.is_open)


def find_incident(project: Project, start_of_id: str) -> Incident:
    every = [state.incident for state in all_incidents(project)]
    found = [each for each in every if start_of_id and each.id.startswith(start_of_id)]
    if len(found) != 1:
        raise EvaldeskError(
            f'{"More than one" if found else "No"} incident begins with "{start_of_id}". See: evaldesk incident list'
        )
    return found[0]


def resolve_incident(project: Project, incident: Incident, note: str, by: str | None = None) -> Resolution:
    if not note.strip():
        raise EvaldeskError("Resolving an incident needs a note that says what was done about it.")
    resolution = Resolution(suite=incident.suite, incident=incident.id, reviewer=project.signature(by), note=note)
    with project.ledger.transaction(durable=True):
        add_incidents(project.ledger, [incident])
        add_resolutions(project.ledger, [resolution])
    return resolution


def resolve_incidents(project: Project, starts_of_ids: Iterable[str], note: str, by: str | None) -> list[Resolution]:
    """All or none."""
    with project.ledger.transaction(durable=True):
        return [resolve_incident(project, find_incident(project, id), note, by) for id in starts_of_ids]


def _reported_by(label: Annotation, run: str, case_id: str, number: int, scorer: ScorerId) -> Incident:
    return Incident(
        id=digest([run, str(scorer), label.output_hash], 10),
        suite=label.suite,
        run=run,
        case_id=case_id,
        sample=number,
        scorer=scorer,
        output_hash=label.output_hash,
        reason=f"{label.author} labelled it a failure. {label.note}".strip(),
        at=label.at,
    )
