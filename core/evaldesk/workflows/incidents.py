"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from typing import NamedTuple

from evaldesk.calibration.labels import merged
from evaldesk.ledger.reviews import add_resolutions, get_incidents, get_resolutions
from evaldesk.records.cases import name_of
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Incident, Resolution, Rulings
from evaldesk.workflows.history import rulings
from evaldesk.workflows.project import Project


class IncidentState(NamedTuple):
    incident: Incident
    resolution: Resolution | None
    overturned: bool

    @property
    def is_open(self) -> bool:
        return not (self.resolution or self.overturned)


def incidents(project: Project, suite: str, inherited: Rulings | None = None) -> list[IncidentState]:
    """Oldest first. `inherited` are the labels in baseline.json."""
    resolutions = {each.incident: each for each in get_resolutions(project.ledger, suite)}
    ruled = merged(inherited or {}, rulings(project, suite))
    return [
        IncidentState(each, resolutions.get(each.id), ruled.get(each.evidence, {}).get(name_of(each.scorer)) == "pass")
        for each in get_incidents(project.ledger, suite)
    ]


def resolve_incident(project: Project, incident: Incident, note: str, by: str | None = None) -> Resolution:
    if not note.strip():
        raise EvaldeskError("Resolving an incident needs a note that says what was done about it.")
    resolution = Resolution(suite=incident.suite, incident=incident.id, reviewer=by or project.reviewer, note=note)
    add_resolutions(project.ledger, [resolution])
    return resolution
