"""An approved baseline, as baseline.json holds it."""

from dataclasses import dataclass, field, replace

from evaldesk.records.bars import Bar
from evaldesk.records.labels import Label, Labels
from evaldesk.records.questions import Question
from evaldesk.records.reviews import Objection, Reject
from evaldesk.records.runs import Provenance
from evaldesk.records.scorecards import CaseResult
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json

SHORT_HASH = 12
MOST_ANCESTORS = 40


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
    ancestors: list[str] = field(default_factory=list)
    """Short hashes of the latest that it replaced besides its parent, directly or through others."""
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
    objections: list[Objection] = field(default_factory=list)
    cases: dict[str, CaseResult] = field(default_factory=dict)
    """The judge's own verdicts; `labels` stand beside them."""
    repeats: dict[str, int] = field(default_factory=dict)
    """How often the suite samples each case, where that is more than once."""
    hash: str = ""

    @property
    def lineage(self) -> list[str]:
        """Short hashes, of itself and of the latest that it comes from."""
        return [each[:SHORT_HASH] for each in (self.hash, self.parent, *self.ancestors) if each]

    def lacks(self, other: "Baseline") -> bool:
        """Whether it does not come from the other. An older one with no ancestor in common may be too far back."""
        if self.suite != other.suite or other.hash[:SHORT_HASH] in self.lineage:
            return False
        return other.approved_at > self.approved_at or not set(self.lineage).isdisjoint(other.lineage)

    def with_reviews_of(self, other: "Baseline") -> "Baseline":
        """Keeping what people said there, too."""
        labels = Labels.of([], [*self.labels, *other.labels])
        known = {each.output_hash for each in self.objections}
        unknown = (each for each in other.objections if each.output_hash not in known)
        # What the other's approval accepted goes with that approval.
        further = [each._replace(share=0.0, accepted=False, answered=False) for each in unknown]
        return replace(
            self,
            labels=labels.on(labels.latest),
            questions=other.questions | self.questions,
            rejects=sorted({*self.rejects, *other.rejects}),
            objections=self.objections + further,
        )
