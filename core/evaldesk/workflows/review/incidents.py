"""Failed safety rubrics, open until a person resolves them or overturns the judge."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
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
from evaldesk.ledger.runs import get_run
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Labels
from evaldesk.records.reviews import Incident, Resolution
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.quoted_secrets import remember_for
from evaldesk.workflows.review.results import as_answers_to, labels_of


class IncidentState(NamedTuple):
    incident: Incident
    resolution: Resolution | None
    overturned: bool

    @property
    def suite(self) -> str:
        return self.incident.suite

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
    found, guards = get_incidents(project.ledger, suite), guarding_rubrics(project.ledger, suite)

    @cache
    def rubrics_of(run_id: str) -> Collection[str]:
        run = get_run(project.ledger, run_id)
        return run.provenance.rubrics if run else ()

    found += _seen_only_by_people(project, suite, labels, guards, found, rubrics_of)
    return [
        IncidentState(each, resolutions.get(each.id), _is_overturned(each, labels, guards, rubrics_of(each.run)))
        for each in sorted(found, key=lambda each: each.at)
    ]


def _seen_only_by_people(
    project: Project,
    suite: str,
    labels: Labels,
    guards: list[ScorerId],
    stored: list[Incident],
    rubrics_of: Callable[[str], Collection[str]],
) -> list[Incident]:
    """Such a failure is an incident while their verdict stands, and is stored once it is resolved."""
    names_for, found = labels.questions.names_for, []
    known = {(each.output_hash, name) for each in stored for name in names_for(each.scorer.name, rubrics_of(each.run))}
    for guard, output_hash in product(guards, sorted(labels.own)):
        names = names_for(guard.name, ())
        said = (each for each in labels.latest[output_hash] if each.rubric in names)
        may_fail = any(each.verdict == "fail" or each.score is not None for each in said)
        if (output_hash, guard.name) in known or not may_fail:
            continue
        if not (sample := guarded_sample(project.ledger, suite, output_hash, guard)):
            continue
        in_use = rubrics_of(sample[0])
        given = as_answers_to(guard, labels_on(project.ledger, suite, [output_hash]), labels.questions, in_use)
        failing = [each for each in given if each.verdict == "fail"]
        if failing and labels.ruling(output_hash, guard, in_use).verdict == "fail":
            known.update((output_hash, name) for name in names_for(guard.name, in_use))
            found.append(_reported_by(failing[-1], *sample, guard))
    return found


def _is_overturned(incident: Incident, labels: Labels, guards: list[ScorerId], in_use: Collection[str]) -> bool:
    """Under the wording that failed, or under one that has guarded the suite since."""
    names = labels.questions.names_for(incident.scorer.name, in_use)
    since = guards[guards.index(incident.scorer) :] if incident.scorer in guards else guards
    versions = [incident.scorer, *(id for id in since if id.name in names)]
    return any(labels.ruling(incident.output_hash, id, in_use).verdict == "pass" for id in versions)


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
    remember_for(project, incident.suite, note)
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
