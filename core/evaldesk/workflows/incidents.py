"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from contextlib import suppress
from typing import NamedTuple

from evaldesk.calibration.labels import merged
from evaldesk.ledger.reviews import add_resolutions, get_incidents, get_resolutions
from evaldesk.ledger.upkeep import suites_with_incidents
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

    @property
    def status(self) -> str:
        return "resolved" if self.resolution else "overturned" if self.overturned else "open"


def incidents(project: Project, suite: str, inherited: Rulings | None = None) -> list[IncidentState]:
    """Oldest first. `inherited` are the labels in baseline.json."""
    resolutions = {each.incident: each for each in get_resolutions(project.ledger, suite)}
    ruled = merged(inherited or {}, rulings(project, suite))
    return [
        IncidentState(each, resolutions.get(each.id), ruled.get(each.evidence, {}).get(name_of(each.scorer)) == "pass")
        for each in get_incidents(project.ledger, suite)
    ]


def all_incidents(project: Project, suite: str | None = None) -> list[IncidentState]:
    """Of one suite or all, as an approval would see them. Open ones first."""
    suites = [suite] if suite else suites_with_incidents(project.ledger)
    states = [state for name in suites for state in incidents(project, name, _inherited(project, name))]
    return sorted(states, key=lambda state: not state.is_open)


def find_incident(project: Project, start_of_id: str) -> Incident:
    every = [each for suite in suites_with_incidents(project.ledger) for each in get_incidents(project.ledger, suite)]
    found = [each for each in every if start_of_id and each.id.startswith(start_of_id)]
    if len(found) != 1:
        raise EvaldeskError(
            f'{"More than one" if found else "No"} incident begins with "{start_of_id}". See: evaldesk incident list'
        )
    return found[0]


def resolve_incident(project: Project, incident: Incident, note: str, by: str | None = None) -> Resolution:
    if not note.strip():
        raise EvaldeskError("Resolving an incident needs a note that says what was done about it.")
    resolution = Resolution(suite=incident.suite, incident=incident.id, reviewer=by or project.reviewer, note=note)
    add_resolutions(project.ledger, [resolution])
    return resolution


def _inherited(project: Project, suite: str) -> Rulings:
    from evaldesk.suite.baseline_file import read_baseline

    # Without these labels more incidents are open, never fewer.
    with suppress(EvaldeskError):
        if baseline := read_baseline(project.folder_of(suite)):
            return baseline.labels
    return {}
