"""What a blame would try, and what that would cost. This makes no call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from evaldesk.blaming.parts import ChangePart, parts_of
from evaldesk.blaming.search import typical_samples
from evaldesk.comparison.moves import Move
from evaldesk.comparison.pairing import Change
from evaldesk.provenance.versions import Versions
from evaldesk.records.baselines import Baseline
from evaldesk.records.blames import Untold
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import Count, count
from evaldesk.records.scorers import TARGET, ScorerId
from evaldesk.records.text import counted, dollars, suggestion
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_results import with_local
from evaldesk.workflows.review.comparing import review_against
from evaldesk.workflows.runs.estimate import estimate_run
from evaldesk.workflows.runs.sampling import RunOptions, target_of

MOST_CASES = 30
"""Unless they are named."""


@dataclass(frozen=True)
class BrokenCase:
    case: Case
    """Without the rubrics that held."""
    causes: frozenset[ScorerId]
    """The scorers that fail more often than they did. The counts are on these alone."""
    before: Count
    after: Count
    move: Move


@dataclass(frozen=True)
class BlamePlan:
    run: Run
    suite: Suite
    baseline: Baseline
    versions: Versions
    parts: list[ChangePart]
    cases: dict[str, BrokenCase]
    untold: list[Untold]
    samples: int
    cost: float | None

    @property
    def estimate(self) -> str:
        cost = f"about {dollars(self.cost)}" if self.cost else dollars(self.cost)
        change = f"{counted(len(self.cases), 'case')} on a change of {counted(len(self.parts), 'part')}"
        return f"Trying {change}: about {counted(self.samples, 'sample')}, {cost}."


def plan_blame(project: Project, run: Run, case_ids: Sequence[str] = ()) -> BlamePlan:
    """By default, of the regressed cases."""
    overrides = [each for each in run.options.get("overrides", []) if "[secret:" not in each]
    suite = project.load_suite(project.folder_of(run.suite), overrides)
    if (baseline := baseline_of(suite)) is None:
        raise EvaldeskError(f"{suite.name} has no baseline, so nothing has changed. Approve a good run first.")
    if run.is_imported or not baseline.provenance.target or target_of(suite).recorded:
        raise EvaldeskError("These outputs were recorded elsewhere, so there is no target to try a change on.")
    cases, untold = _broken_cases(suite, _chosen(project, baseline, run, case_ids))
    if not case_ids and (rest := list(cases)[MOST_CASES:]):
        untold.append(Untold(rest, "not_tried", f"Only the worst {MOST_CASES} are tried. Name others to try them."))
        cases = dict(list(cases.items())[:MOST_CASES])
    versions = Versions(project.ledger, suite, baseline.provenance, run.provenance)
    parts = parts_of(versions.changes)
    if cases and target_of(suite).http and not parts:
        untold.append(remote(list(cases)))
        cases = {}
    samples = typical_samples(len(parts), len(cases)) if cases else 0
    cost = _cost(project, suite, [each.case for each in cases.values()], samples)
    return BlamePlan(run, suite, with_local(project, baseline), versions, parts, cases, untold, samples, cost)


def remote(cases: list[str]) -> Untold:
    return Untold(cases, "remote", "The target is a remote service, whose approved version cannot be run from here.")


def _chosen(project: Project, baseline: Baseline, run: Run, case_ids: Sequence[str]) -> list[Change]:
    comparison = review_against(project, baseline, run).comparison
    for id in case_ids:
        if id not in comparison.by_id:
            raise EvaldeskError(f'Run {run.name} has no case "{id}". {suggestion(id, comparison.by_id)}')
    named = [comparison.by_id[id] for id in dict.fromkeys(case_ids)]
    if chosen := named or comparison.where(lambda move: move.state == "regressed"):
        return chosen
    raise EvaldeskError(f"No case regressed in run {run.name}. To try one that only fell a little, name it.")


def _broken_cases(suite: Suite, changes: list[Change]) -> tuple[dict[str, BrokenCase], list[Untold]]:
    present, broken = {case.id: case for case in suite.cases}, {}
    edited = Untold(
        [], "edited", "The case, or what scores it, is not the same in the baseline, the run and the suite."
    )
    no_worse = Untold([], "no_worse", "It fails no more often than in the baseline.")
    for id, _, move, old, new in changes:
        case = present.get(id)
        if not (case and old and new and case.fingerprint == old.fingerprint == new.fingerprint):
            edited.cases.append(id)
            continue
        causes = (move.causes or move.failing) & ((case.scorers & old.scorers) | {TARGET})
        before, after = (count(move.as_verdicts(side.scorecards), causes - {TARGET}) for side in (old, new))
        if move.failing and not causes:
            edited.cases.append(id)
        elif (after.rate or 0) >= (before.rate or 0) or not after.failed:
            no_worse.cases.append(id)
        else:
            needed = frozenset(scorer for scorer in case.scorers if scorer in causes or not scorer.is_rubric)
            broken[id] = BrokenCase(replace(case, scorers=needed), causes, before, after, move)
    return broken, [each for each in (edited, no_worse) if each.cases]


def _cost(project: Project, suite: Suite, cases: list[Case], samples: int) -> float | None:
    if not cases:
        return 0.0
    estimate = estimate_run(project, replace(suite, cases=cases), RunOptions(repeats=ceil(samples / len(cases))))
    return estimate.cost and estimate.cost * samples / estimate.samples
