"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from evaldesk.ledger.lookups import labels_on
from evaldesk.ledger.reviews import (
    add_incidents,
    add_resolutions,
    get_incidents,
    get_resolutions,
    guarded_sample,
    guarding_rubrics,
    suites_with_incidents,
)
from evaldesk.ledger.runs import list_runs
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Labels
from evaldesk.records.reviews import Incident, Resolution
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import as_answers_to, labels_of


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
    guards, questions = guarding_rubrics(project.ledger, suite), labels.questions
    in_use = {run.id: run.provenance.rubrics for run in list_runs(project.ledger, suite)} if guards else {}
    known = {
        (each.output_hash, name)
        for each in found
        for name in questions.names_for(each.scorer.name, in_use.get(each.run, ()))
    }
    # A failure that only reviewers saw is an incident while their verdict stands, and is stored once it is resolved.
    doubted = [each for each in labels.on(labels.own) if each.verdict == "fail" or each.score is not None]
    for output_hash, guard in product(dict.fromkeys(each.output_hash for each in doubted), guards):
        names = questions.names_for(guard.name, ())
        if (output_hash, guard.name) in known or all(each.rubric not in names for each in labels.latest[output_hash]):
            continue
        sample = guarded_sample(project.ledger, suite, output_hash, guard)
        if sample and labels.ruling(output_hash, guard, in_use[sample[0]]).verdict == "fail":
            given = as_answers_to(guard, labels_on(project.ledger, suite, [output_hash]), questions, in_use[sample[0]])
            if failing := [each for each in given if each.verdict == "fail"]:
                known.update((output_hash, name) for name in questions.names_for(guard.name, in_use[sample[0]]))
                found.append(_reported_by(failing[-1], *sample, guard))

    def is_overturned(incident: Incident) -> bool:
        """Under the wording that failed, or under one that has guarded the suite since."""
        names = questions.names_for(incident.scorer.name, ())
        since = guards[guards.index(incident.scorer) :] if incident.scorer in guards else guards
        in_its_run = in_use.get(incident.run, {})
        later = [id for id in since if id.name == incident.scorer.name or id.name in names.difference(in_its_run)]
        rulings = (labels.ruling(incident.output_hash, id, in_its_run) for id in [incident.scorer, *later])
        return any(ruling.verdict == "pass" for ruling in rulings)

    return [
        IncidentState(each, resolutions.get(each.id), is_overturned(each))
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
