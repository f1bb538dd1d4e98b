"""A candidate beside its reference, with what reviewers have said of it."""

from dataclasses import dataclass, field
from functools import cached_property

from evaldesk.comparison.differences import Difference, differences
from evaldesk.comparison.pairing import Comparison, compare
from evaldesk.records.baselines import Baseline
from evaldesk.records.labels import Labels
from evaldesk.records.results import Results
from evaldesk.records.reviews import Choice
from evaldesk.records.runs import Run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_results import baseline_results
from evaldesk.workflows.review.decisions import choices
from evaldesk.workflows.review.results import labels_beside, labels_of, run_results

Faulted = dict[str, dict[str, str]]
"""By case, when each reviewer last found a fault in it."""


@dataclass(frozen=True)
class Review:
    run: Run
    candidate: Results
    reference: Results
    """The approved baseline, a run that was picked in its place, or nothing."""
    comparison: Comparison
    labels: Labels
    choices: dict[str, Choice]
    recurring: Faulted = field(default_factory=dict)
    """The cases that gave a reply which people faulted in another output. `with_earlier_faults` finds them."""
    faulted_before: Faulted = field(default_factory=dict)
    """The other cases in which people found a fault that may still be there in other words."""

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.reference.provenance, self.run.provenance) if self.reference else []

    @property
    def is_new_target(self) -> bool:
        return any(each.in_target for each in self.differences)

    @property
    def is_scored(self) -> bool:
        """On both sides. Traces that nothing scored have no failures, which is no pass rate of 100%."""
        return self.run.is_scored and (not self.reference.run or self.reference.run.is_scored)

    @property
    def can_be_blamed(self) -> bool:
        return bool(self.reference.baseline and not self.run.is_imported and self.comparison.counts["regressed"])

    @property
    def earlier_faults(self) -> dict[str, str]:
        """By case, why it needs a decision though its scores may not have moved."""
        lingering = dict.fromkeys(self.faulted_before, "a fault that people found may still be there")
        return lingering | dict.fromkeys(self.recurring, "a reply that people faulted is back")

    @property
    def to_decide(self) -> list[str]:
        """The cases that an approval needs an accept on, worst first."""
        changes = self.comparison.where(lambda move: move.needs_decision) + self.comparison.renamed_and_regressed
        return list(dict.fromkeys([*(change.id for change in changes), *self.recurring, *self.faulted_before]))

    @property
    def undecided(self) -> list[str]:
        return [id for id in self.to_decide if id not in self.choices]


def review_runs(project: Project, reference: Run, run: Run) -> Review:
    labels = labels_of(project, run.suite)
    if reference.suite != run.suite:
        theirs = labels_of(project, reference.suite)
        asked = {**theirs.questions.by_id, **labels.questions.by_id}
        labels = Labels.of([*theirs.on(theirs.verdicts), *labels.on(labels.verdicts)], asked=asked)
    candidate = run_results(project, run, labels)
    return _review(project, run_results(project, reference, labels, candidate), candidate, labels)


def review_against(project: Project, baseline: Baseline | None, run: Run) -> Review:
    labels = labels_beside(project, run.suite, baseline)
    candidate = run_results(project, run, labels)
    reference = baseline_results(project, baseline, labels, candidate) if baseline else Results()
    return _review(project, reference, candidate, labels)


def review_alone(project: Project, run: Run) -> Review:
    labels = labels_of(project, run.suite)
    return _review(project, Results(), run_results(project, run, labels), labels)


def _review(project: Project, reference: Results, candidate: Results, labels: Labels) -> Review:
    assert candidate.run
    (comparison,) = compare(reference, candidate)
    return Review(candidate.run, candidate, reference, comparison, labels, choices(project, candidate.run))
