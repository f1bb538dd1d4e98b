"""One side of a comparison: a run's scores or a baseline's."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from evaldesk.records.baselines import Baseline
from evaldesk.records.labels import Labels
from evaldesk.records.runs import Provenance, Run
from evaldesk.records.scorecards import CaseResult


@dataclass(frozen=True)
class Results:
    run: Run | None = None
    baseline: Baseline | None = None
    """It has one of `run` and `baseline`, or neither where there is nothing to compare with."""
    scored: Mapping[str, CaseResult] = field(default_factory=dict)
    """By the judge's own verdicts."""
    cases: Mapping[str, CaseResult] = field(default_factory=dict)
    """With labels applied."""

    def __bool__(self) -> bool:
        return bool(self.run or self.baseline)

    @property
    def run_id(self) -> str:
        return self.baseline.run if self.baseline else self.run.id if self.run else ""

    @property
    def name(self) -> str:
        return self.baseline.run_name if self.baseline else self.run.name if self.run else ""

    @property
    def provenance(self) -> Provenance:
        source = self.baseline or self.run
        return source.provenance if source else Provenance()

    @property
    def judged(self) -> bool:
        return self.run.judged if self.run else True

    @property
    def sources(self) -> set[str]:
        """The ids of the runs whose samples it counts."""
        return {self.run.id} if self.run else {case.run for case in self.scored.values()}


def with_labels(
    scored: Mapping[str, CaseResult], labels: Labels, lowering: Collection[str] | None = None
) -> dict[str, CaseResult]:
    """With `lowering`, only those cases take the labels that are harsher than the judge."""
    cases = dict(scored)
    for id in labelled_ids(scored) if labels.verdicts else ():
        cases[id] = labels.applied_to(scored[id], kinder_only=lowering is not None and id not in lowering)
    return cases


def labelled_ids(scored: Mapping[str, CaseResult]) -> set[str]:
    return {id for id, case in scored.items() for scorecard in case.scorecards if scorecard.output_hash}


def checks_only(cases: Mapping[str, CaseResult]) -> dict[str, CaseResult]:
    checks = {ids: frozenset(id for id in ids if not id.is_rubric) for ids in {case.scorers for case in cases.values()}}
    return {id: case._replace(scorers=checks[case.scorers]) for id, case in cases.items()}
