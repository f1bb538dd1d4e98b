"""What every report is made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evaldesk.comparison.differences import Difference
from evaldesk.comparison.pairing import Change, Comparison
from evaldesk.comparison.verdict import Verdict
from evaldesk.diffing.answers import Ticks
from evaldesk.records.annotations import Annotation
from evaldesk.records.baselines import Baseline
from evaldesk.records.cases import Case
from evaldesk.records.reviews import Choice, Decision, Incident
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample, ScoreVerdict
from evaldesk.records.text import counted
from evaldesk.records.values import as_text
from evaldesk.reports.tables import MetricChange


@dataclass(frozen=True, slots=True)
class Report:
    run: Run
    baseline: Baseline | None
    verdict: Verdict
    comparison: Comparison
    differences: Sequence[Difference]
    choices: Mapping[str, Choice]
    metrics: Sequence[MetricChange] = ()

    @property
    def is_compared(self) -> bool:
        """A run is not set against the baseline that it became."""
        return bool(self.baseline and self.baseline.run != self.run.id)


class ScoreLine(NamedTuple):
    title: str
    verdict: ScoreVerdict
    value: float | None
    reason: str
    labelled: bool
    """A reviewer overruled the judge."""


class ReportedSample(NamedTuple):
    """The sample that stands for one side of a case."""

    sample: Sample
    scores: list[ScoreLine]
    ticks: Ticks = Ticks()
    labels: Sequence[Annotation] = ()
    notes: Sequence[Annotation] = ()


@dataclass(frozen=True, slots=True)
class CaseTexts:
    case: Case | None = None
    before: ReportedSample | None = None
    after: ReportedSample | None = None
    earlier_case: Case | None = None
    """As the baseline was asked it."""
    others: Sequence[Sample] = ()
    """The candidate's samples with another output than the one shown, and nothing but that output."""

    def titled(self) -> list[tuple[str, str]]:
        """The input and each side's output, where they are at hand."""
        texts = [("Input", as_text(self.case.input))] if self.case else []
        sides = ("Baseline", self.before), ("Candidate", self.after)
        return texts + [(side, as_text(shown.sample.answer.output)) for side, shown in sides if shown]

    def objections(self) -> list[ScoreLine]:
        return [score for score in self.after.scores if score.verdict != "pass"] if self.after else []


@dataclass(frozen=True, slots=True)
class HtmlExtras:
    """What only the HTML report shows."""

    texts_of: Callable[[Change], CaseTexts]
    plain_texts_of: Callable[[Sequence[Change]], Iterator[CaseTexts]]
    """Of many cases, quickly: the candidate's side alone, with only the scores that did not pass."""
    incidents: Sequence[tuple[Incident, CaseTexts]] = ()
    """Open ones from other outputs than this run's."""
    trend: Sequence[Run] = ()
    """Oldest first."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The text of changed prompts and files, by hash."""
    decisions: Sequence[Decision] = ()
    """Each reviewer's latest."""
    why_withheld: Callable[[], str] = str
    """Asked once the cases are read. Empty if nothing was."""


def reason_beside(title: str, reason: str) -> str:
    """A check's reason opens with what it expected, which an unnamed check's title has just said."""
    return reason.removeprefix(f"Expected {title}; ")


def coverage(report: Report) -> str:
    """A pass rate leaves out errors, so it never stands without this."""
    total = report.run.summary.total
    return f"over {total.rated:,} of {counted(total.cases, 'case')}"


def failing(change: Change) -> list[str]:
    """The names of the scorers to blame. Unlike their titles, these quote no expected text."""
    return change.move.culprits


def noteworthy(report: Report) -> list[Change]:
    """First the cases that the verdict rests on, then those that moved, then those that fail as they did."""
    named = {id for reason in report.verdict.reasons if reason.outcome != "pass" for id in reason.cases}
    chosen = [c for c in report.comparison.changes if c.id in named or c.move.state != "unchanged" or c.move.failing]
    blocking = {id for reason in report.verdict.reasons if reason.outcome == "block" for id in reason.cases}
    return sorted(
        chosen, key=lambda c: (c.id not in blocking, c.id not in named, c.move.state == "new" and not c.move.failing)
    )
