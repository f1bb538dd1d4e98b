"""How well the judge agrees with reviewers, as the gate needs it."""

from evaldesk.records.baselines import Baseline
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project


def measured_agreement(project: Project, suite: Suite, baseline: Baseline | None) -> dict[str, float]:
    """The kappa of each rubric that requires one, by scorer id."""
    return {id: kappa for id, kappa in (baseline.agreement if baseline else {}).items() if id in suite.rubrics}
