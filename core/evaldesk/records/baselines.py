"""An approved baseline, as baseline.json holds it."""

from dataclasses import dataclass, field

from evaldesk.records.bars import Bar
from evaldesk.records.labels import Label
from evaldesk.records.questions import Question
from evaldesk.records.reviews import Reject
from evaldesk.records.runs import Provenance
from evaldesk.records.scorecards import CaseResult
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json


@dataclass(slots=True, kw_only=True)
class Baseline:
    suite: str
    run: str
    run_name: str
    approved_by: str
    approved_at: str
    reason: str
    waived: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    """The regressed cases that were accepted."""
    unattended: bool = False
    """No one was at a terminal, so the name may be borrowed by a script. The first release did not record this."""
    restores: str | None = None
    """The hash of the earlier baseline that this one brings back."""
    parent: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    gate: dict[str, Json] = field(default_factory=dict)
    guards: frozenset[ScorerId] = frozenset()
    latency: float | None = None
    cost: float | None = None
    agreement: dict[ScorerId, float] = field(default_factory=dict)
    """Each rubric version's kappa with its labels, for CI, which has no ledger to measure it from."""
    metrics: dict[str, float] = field(default_factory=dict)
    means: dict[str, float] = field(default_factory=dict)
    """Of the scorers that the gate limits. Like `metrics`, they are the approved run's own."""
    bars: dict[ScorerId, Bar] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)
    questions: dict[ScorerId, Question] = field(default_factory=dict)
    """What each version of a rubric asked, which says whether a label answers another."""
    rejects: list[Reject] = field(default_factory=list)
    cases: dict[str, CaseResult] = field(default_factory=dict)
    """The judge's own verdicts; `labels` stand beside them."""
    repeats: dict[str, int] = field(default_factory=dict)
    """How often the suite samples each case, where that is more than once."""
    hash: str = ""
