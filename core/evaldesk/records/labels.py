"""From people's labels to what overrides the judge."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

from evaldesk.records.annotations import Annotation, PassFail
from evaldesk.records.scorecards import CaseResult, Scorecard
from evaldesk.records.scorers import ScorerId


class Label(NamedTuple):
    """As much of a person's verdict as results need, and as baseline.json holds: no text."""

    output_hash: str
    rubric: str
    author: str
    """Empty for the joint verdict of reviewers whose names are not known."""
    verdict: PassFail | None
    score: float | None
    rubric_version: str
    at: str

    @classmethod
    def of(cls, annotation: Annotation) -> Self:
        return cls._make(getattr(annotation, name) for name in cls._fields)


Said = TypeVar("Said", Label, Annotation)
Question = tuple[str, str]
"""An output's hash, and a rubric's name."""


@dataclass(frozen=True)
class Labels:
    """A suite's labels, from the ledger and from baseline.json. Each author's latest counts."""

    latest: dict[str, list[Label]] = field(default_factory=dict)
    """By output hash. Withdrawals too, so that they travel."""
    verdicts: dict[str, dict[str, PassFail]] = field(default_factory=dict)
    """The majority, by output hash and rubric. After a tie or a withdrawal there is none, and the judge stands."""
    own: frozenset[str] = frozenset()
    """The hashes of the outputs that this ledger has labels on."""

    @classmethod
    def of(cls, own: Sequence[Label], inherited: Iterable[Label] = ()) -> Self:
        histories: dict[Question, list[Label]] = defaultdict(list)
        for label in sorted([*inherited, *own], key=lambda label: label.at):
            histories[label.output_hash, label.rubric].append(label)
        latest: dict[str, list[Label]] = {output_hash: [] for output_hash, _ in histories}
        verdicts: dict[str, dict[str, PassFail]] = {output_hash: {} for output_hash in latest}
        for (output_hash, rubric), history in histories.items():
            labels = _counted(history) if len(history) > 1 else history
            latest[output_hash] += labels
            if verdict := majority(labels):
                verdicts[output_hash][rubric] = verdict
        return cls(latest, verdicts, frozenset(label.output_hash for label in own))

    def verdict_on(self, output_hash: str, rubric: str) -> PassFail | None:
        return self.verdicts.get(output_hash, {}).get(rubric)

    def on(self, hashes: Collection[str]) -> list[Label]:
        return [label for output_hash in sorted(hashes) for label in self.latest.get(output_hash, ())]

    def applied_to(self, result: CaseResult, own_only: bool = False) -> CaseResult:
        """With people's verdicts in place of the judge's. This is the one place where a label changes a result."""
        scorecards = []
        for scorecard in result.scorecards:
            applies = not own_only or scorecard.output_hash in self.own
            verdicts = self.verdicts.get(scorecard.output_hash, {}) if applies else {}
            scorecards.append(_overruled(scorecard[:-1], result.scorers, *verdicts.items()))
        return result._replace(scorecards=tuple(scorecards))


def latest_labels(labels: Iterable[Said]) -> dict[Question, list[Said]]:
    """Each author's latest, from labels that come oldest first. Where all were withdrawn, the list is empty."""
    latest: dict[Question, dict[str, Said]] = defaultdict(dict)
    for label in labels:
        latest[label.output_hash, label.rubric][label.author] = label
    return {key: [label for label in by_author.values() if label.verdict] for key, by_author in latest.items()}


def majority(labels: Iterable[Said]) -> PassFail | None:
    verdicts = [label.verdict for label in labels]
    lead = verdicts.count("pass") - verdicts.count("fail")
    if lead == 0:
        return None
    return "pass" if lead > 0 else "fail"


def _counted(history: list[Label]) -> list[Label]:
    """A joint verdict gives way to named labels: to those that stand, and to those that it was made from."""
    latest = {label.author: label for label in history}
    if joint := latest.get(""):
        then = {label.author: label for label in history if label.at <= joint.at}
        if any(label.author and label.verdict for label in [*latest.values(), *then.values()]):
            del latest[""]
    return list(latest.values())


@lru_cache(maxsize=4096)
def _overruled(scores: tuple[Any, ...], scorers: frozenset[ScorerId], *verdicts: tuple[str, PassFail]) -> Scorecard:
    """It takes a scorecard without its hash, so that outputs which scored alike share the work."""
    scorecard, by_rubric = Scorecard(*scores), dict(verdicts)
    settled = {scorer for scorer in scorers if scorer.is_rubric and scorer.name in by_rubric}
    condemned = {scorer for scorer in settled if by_rubric[scorer.name] == "fail"}
    return scorecard._replace(failed=scorecard.failed - settled | condemned, errored=scorecard.errored - settled)
