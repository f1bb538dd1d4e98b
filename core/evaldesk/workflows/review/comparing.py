"""A candidate beside its baseline, with what reviewers have said of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from evaldesk.calibration.labels import merged, overruled
from evaldesk.comparison.differences import Difference, differences
from evaldesk.comparison.pairing import Comparison, compare
from evaldesk.ledger.results import get_results, labelled_results
from evaldesk.records.baselines import Baseline
from evaldesk.records.results import CaseResult
from evaldesk.records.reviews import Choice, Rulings
from evaldesk.records.runs import Run
from evaldesk.records.scorers import ScorerId
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.decisions import choices
from evaldesk.workflows.review.labelling import rulings_beside
from evaldesk.workflows.review.results import reread, rulings

Results = dict[str, CaseResult]


@dataclass
class Review:
    run: Run
    against: Baseline | Run | None
    """The approved baseline, or a run that was picked in its place."""
    comparison: Comparison
    """With labels applied."""
    earlier: Results
    """The baseline's side by the judge's own verdicts, and `results` the candidate's."""
    results: Results
    rulings: Rulings
    choices: dict[str, Choice]

    @property
    def differences(self) -> list[Difference]:
        return differences(self.against.provenance, self.run.provenance) if self.against else []

    @property
    def to_decide(self) -> list[str]:
        """The cases that an approval needs an accept on, worst first."""
        changes = self.comparison.where(lambda move: move.needs_decision) + self.comparison.renamed_and_regressed
        return [change.id for change in changes]

    @property
    def undecided(self) -> list[str]:
        return [id for id in self.to_decide if id not in self.choices]


def review_runs(project: Project, baseline: Run, candidate: Run) -> Review:
    ruled = rulings(project, candidate.suite)
    if baseline.suite != candidate.suite:
        ruled = merged(rulings(project, baseline.suite), ruled)
    baseline, candidate = reread(project, baseline, ruled), reread(project, candidate, ruled)
    earlier, results = (get_results(project.ledger, run.id, ruled) for run in (baseline, candidate))
    sides = (_as_ruled(side, ruled, baseline.judged and candidate.judged) for side in (earlier, results))
    return Review(candidate, baseline, compare(*sides), earlier, results, ruled, choices(project, candidate))


def review_against(project: Project, baseline: Baseline | None, run: Run) -> Review:
    local = rulings_beside(project, run.suite, baseline)
    ruled = merged(baseline.labels if baseline else {}, local)
    run, results = reread(project, run, ruled), get_results(project.ledger, run.id, ruled)
    earlier = _enriched(project, baseline.cases, results, ruled) if baseline else {}
    comparison = compare_with_file(earlier, results, ruled, local, run.judged)
    return Review(run, baseline, comparison, earlier, results, ruled, choices(project, run))


def compare_with_file(earlier: Results, results: Results, ruled: Rulings, local: Rulings, judged: bool) -> Comparison:
    """A label known only from baseline.json counts for the baseline where the candidate's output is labelled too.

    Elsewhere judge is compared with judge, since nobody is there to correct the same mistake on the new output.
    """
    labelled = {id: earlier[id] for id in _labelled(results, ruled) if id in earlier}
    before = _as_ruled(earlier, local, judged) | _as_ruled(labelled, ruled, judged)
    return compare(before, _as_ruled(results, ruled, judged))


def _enriched(project: Project, approved: Results, candidate: Results, ruled: Rulings) -> Results:
    """The approved counts, with what the ledger has learnt of those same samples since: new scores and labels."""
    cases = dict(approved)
    unlike = [case for id, case in approved.items() if id in candidate and case.scorers != candidate[id].scorers]
    for source in {case.run for case in unlike}:
        stored = get_results(project.ledger, source)
        for case in unlike:
            if case.run == source and (now := stored.get(case.id)) and len(now.marks) == len(case.marks):
                wanted = candidate[case.id].scorers
                closer = len(now.scorers ^ wanted) < len(case.scorers ^ wanted)
                if closer and not any(mark.has_error(now.scorers - case.scorers) for mark in now.marks):
                    cases[case.id] = case._replace(scorers=now.scorers, marks=now.marks)
    for now in labelled_results(project.ledger, {case.run for case in approved.values()} if ruled else (), ruled):
        case = cases.get(now.id, now)
        if now.id in cases and case.run == now.run and len(now.marks) >= len(case.marks):
            cases[now.id] = case._replace(marks=now.marks[: len(case.marks)])
    return cases


def _labelled(results: Mapping[str, CaseResult], ruled: Rulings) -> list[str]:
    return [id for id, case in results.items() for mark in case.marks if mark.evidence] if ruled else []


def _as_ruled(results: Results, ruled: Rulings, judged: bool) -> Results:
    if not judged:
        return {id: case._replace(scorers=_checks_among(case.scorers)) for id, case in results.items()}
    return results | {id: overruled(results[id], ruled) for id in set(_labelled(results, ruled))}


@cache
def _checks_among(scorers: frozenset[ScorerId]) -> frozenset[ScorerId]:
    return frozenset(scorer for scorer in scorers if not scorer.is_rubric)
