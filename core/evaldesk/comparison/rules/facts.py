"""What the rules decide on."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.scopes import Scope
from evaldesk.comparison.verdict import Outcome, Reason
from evaldesk.records.baselines import Baseline
from evaldesk.records.reviews import Incident
from evaldesk.records.runs import Run
from evaldesk.records.samples import ErrorCount
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import counted, listed
from evaldesk.suite.policy import Policy


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    run: Run
    comparison: Comparison
    baseline: Baseline | None
    policy: Policy
    suite_changes: Sequence[str] = ()
    """How the run's cases differ from those approved."""
    stale: Sequence[str] = ()
    """What has changed on disk since the run."""
    approved_has_changed: bool = False
    """Whether the target or the suite on disk differs from the baseline's."""
    rejected: Sequence[str] = ()
    incidents: Sequence[Incident] = ()
    """The open ones, but for those that this run's own failures repeat."""
    unread: Set[str] = frozenset()
    """The cases whose only incidents are a judge's refusals."""
    unconfirmed: Mapping[ScorerId, Sequence[str]] = field(default_factory=dict)
    """The cases that a rubric failed, and that people passed under another wording."""
    disputed: Mapping[ScorerId, Sequence[str]] = field(default_factory=dict)
    """The cases that a rubric passed, and on which reviewers tie."""
    errors: Sequence[ErrorCount] = ()
    """Commonest first."""
    agreement: Mapping[str, tuple[float | None, float]] = field(default_factory=dict)
    """The measured and the required kappa of each rubric that requires one."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """The run's, if the gate limits any."""
    checks_only: bool = False
    """The caller asked for a verdict without the judge."""
    folder: str = "."
    """The suite's, as a command takes it."""
    is_in_its_job: bool = False
    """This is the CI job that made the run, and its ledger goes when it ends."""


def about(outcome: Outcome, code: str, changes: list[Change], what: str, advice: str) -> Reason:
    ids = ids_of(changes)
    return Reason(outcome, code, f"{counted(len(ids), 'case')} {what}: {listed(ids)}.", advice, ids)


def ids_of(changes: list[Change]) -> tuple[str, ...]:
    return tuple(change.id for change in changes)


def title(scope: Scope) -> str:
    return "The suite" if scope.name is None else f'The group "{scope.name}"'
