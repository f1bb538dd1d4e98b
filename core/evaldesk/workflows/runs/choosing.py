"""The cases that `--only` chooses, where it asks how they did in an earlier run."""

from evaldesk.ledger.runs import list_runs
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.filters import parse_filter
from evaldesk.running.tasks import FILTER_FIELDS, chosen_cases
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import review_against, review_runs

States = dict[str, list[str]]
_STATES = ("failing", "regressed")


def cases_to_run(project: Project, suite: Suite, only: str | None, states: States | None = None) -> list[Case]:
    return chosen_cases(suite, only, states_for(project, suite, only) if states is None else states)


def states_for(project: Project, suite: Suite, only: str | None) -> States:
    """Of the newest complete run of the whole suite, so that one fix after another is tried on the same cases."""
    terms = [term for term in parse_filter(only or "", FILTER_FIELDS) if term.field == "state"]
    if not terms:
        return {}
    for term in terms:
        if not any(map(term.pattern.fullmatch, _STATES)):
            raise EvaldeskError(f'"state:{term.value}" chooses no cases to run. Use state:failing or state:regressed.')
    runs = list_runs(project.ledger, suite.name, "candidate")
    whole = [run for run in runs if run.status == "complete" and not run.is_partial]
    if not whole:
        raise EvaldeskError(f'"state:" needs a complete run of all of {suite.name}. Run it once without --only.')
    baseline = baseline_of(suite)
    if baseline or len(whole) == 1:
        comparison = review_against(project, baseline, whole[0]).comparison
    else:
        comparison = review_runs(project, whole[1], whole[0]).comparison
    states = {change.id: ["failing"] for change in comparison.where(lambda move: move.after.failed)}
    for change in comparison.where(lambda move: move.state == "regressed") + comparison.renamed_and_regressed:
        states.setdefault(change.id, []).append("regressed")
    return states
