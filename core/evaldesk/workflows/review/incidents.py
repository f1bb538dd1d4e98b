"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from contextlib import suppress
from typing import NamedTuple

from evaldesk.calibration.labels import merged
from evaldesk.ledger.reviews import (
    add_incidents,
    add_resolutions,
    failing_safety_labels,
    get_incidents,
    get_resolutions,
    guarded_sample,
    suites_with_incidents,
)
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Incident, Label, Resolution, Rulings
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import rulings_beside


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


def incidents(project: Project, suite: str, ruled: Rulings | None = None) -> list[IncidentState]:
    """Oldest first. `ruled` saves reading the labels again, the ledger's and those in baseline.json."""
    ruled = _rulings(project, suite) if ruled is None else ruled
    resolutions = {each.incident: each for each in get_resolutions(project.ledger, suite)}
    found = get_incidents(project.ledger, suite)
    known = {(each.evidence, each.scorer.name) for each in found}
    # A failure that only reviewers saw is an incident while their verdict stands, and is stored once it is resolved.
    for label in reversed(failing_safety_labels(project.ledger, suite)):
        if (key := (label.evidence, label.rubric)) not in known and ruled.get(key[0], {}).get(key[1]) == "fail":
            known.add(key)
            if sample := guarded_sample(project.ledger, label):
                found.append(_reported_by(label, *sample))
    return [
        IncidentState(each, resolutions.get(each.id), ruled.get(each.evidence, {}).get(each.scorer.name) == "pass")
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


def _reported_by(label: Label, run: str, case_id: str, number: int, scorer: ScorerId) -> Incident:
    return Incident(
        id=digest([run, str(scorer), label.evidence], 10),
        suite=label.suite,
        run=run,
        case_id=case_id,
        sample=number,
        scorer=scorer,
        evidence=label.evidence,
        reason=f"{label.reviewer} labelled it a failure. {label.note}".strip(),
        at=label.at,
    )


def _rulings(project: Project, suite: str) -> Rulings:
    from evaldesk.suite.baseline_file import read_baseline

    baseline = None
    # Without its labels more incidents are open, never fewer.
    with suppress(EvaldeskError):
        baseline = read_baseline(project.folder_of(suite))
    return merged(baseline.labels if baseline else {}, rulings_beside(project, suite, baseline))
