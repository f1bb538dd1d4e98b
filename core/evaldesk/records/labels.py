"""From people's labels to what overrides the judge."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

from evaldesk.records.annotations import Annotation, PassFail
from evaldesk.records.questions import Question, Questions
from evaldesk.records.rulings import Ruling, Stance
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
    kind: str = "verdict"
    """A confirmation has no verdict. It says that the passes given before it hold under its version too."""

    @classmethod
    def of(cls, annotation: Annotation) -> Self:
        return cls._make(getattr(annotation, name) for name in cls._fields)


AnyLabel = TypeVar("AnyLabel", Label, Annotation)
LabelKey = tuple[str, str]
"""An output's hash, and a rubric's name."""


@dataclass(frozen=True)
class Labels:
    """A suite's labels, from the ledger and from baseline.json. Each author's latest counts."""

    latest: dict[str, list[Label]] = field(default_factory=dict)
    """By output hash: each author's under each version, oldest first. Withdrawals too, so that they travel."""
    verdicts: dict[str, dict[str, PassFail]] = field(default_factory=dict)
    """The majority as it was given, by output hash and rubric. Every labelled output is a key."""
    own: frozenset[str] = frozenset()
    """The hashes of the outputs that this ledger has labels on."""
    questions: Questions = field(default_factory=Questions)
    recurring: Collection[str] | None = None
    """For a baseline, the candidate's outputs. A failure under another wording lowers the bar for no other."""

    @classmethod
    def of(
        cls, own: Sequence[Label], inherited: Iterable[Label] = (), asked: Mapping[ScorerId, Question] | None = None
    ) -> Self:
        histories: dict[str, list[Label]] = defaultdict(list)
        for label in sorted([*inherited, *own], key=lambda label: label.at):
            histories[label.output_hash].append(label)
        latest = {key: _compacted(history) if len(history) > 1 else history for key, history in histories.items()}
        verdicts = {output_hash: _majorities(labels) for output_hash, labels in latest.items()}
        versions = {(label.rubric, label.rubric_version) for labels in latest.values() for label in labels}
        questions = Questions(asked or {}).including(ScorerId("rubric", *version) for version in versions)
        return cls(latest, verdicts, frozenset(label.output_hash for label in own), questions)

    def on(self, hashes: Collection[str]) -> list[Label]:
        return [label for output_hash in sorted(hashes) for label in self.latest.get(output_hash, ())]

    def ruling(self, output_hash: str, scorer: ScorerId, in_use: Collection[str] = ()) -> Ruling:
        """A failure outlives any edit, and a pass only the edits that leave its wording, or that someone confirmed."""
        labels = self.latest.get(output_hash, [])
        if len(labels) == 1 and given_under(only := labels[0]) == scorer:
            return self._settled(scorer, only.verdict, only.score)
        names, keeps_pass = self.questions.names_for(scorer.name, in_use), self.questions.keeps_pass
        history = [self._held_to(scorer, each) for each in labels if each.rubric in names and each.kind == "verdict"]
        confirmations = (each for each in labels if each.rubric in names and each.kind == "confirmation")
        confirmed = max((each.at for each in confirmations if keeps_pass(given_under(each), scorer, False)), default="")
        current = _counted(
            each
            for each in history
            if not each.verdict
            or keeps_pass(given_under(each), scorer, each.score is not None)
            or (each.verdict == "pass" and each.at <= confirmed)
        )
        if majority(current) == "fail":
            return self._settled(scorer, "fail", self._score_of(current, "fail", scorer))
        if majority(everyone := _counted(history)) == "fail":
            return self._failed_earlier(output_hash, scorer, self._score_of(everyone, "fail", scorer))
        if majority(current) == majority(everyone) == "pass":
            return Ruling("pass", self._score_of(current, "pass", scorer))
        if majority(everyone) == "pass":
            return Ruling(at_most=self._score_of(everyone, "pass", scorer), unconfirmed=True)
        voters, mean = [each for each in everyone if each.verdict], _mean(each.score for each in everyone)
        if all(each.score is not None and each in current for each in voters):
            return Ruling(score=mean, tied=bool(voters))
        return Ruling(at_most=mean, tied=True)

    def applied_to(self, result: CaseResult, kinder_only: bool = False) -> CaseResult:
        """With people's verdicts in place of the judge's. This is the one place where a label changes a result.

        With `kinder_only`, a label counts only where it is kinder than the judge.
        """
        scorecards, (rubrics, names) = [], _rubrics(result.scorers)
        for scorecard in result.scorecards:
            labelled = rubrics if scorecard.output_hash in self.latest else ()
            rulings = [(id, self.ruling(scorecard.output_hash, id, names)) for id in labelled]
            if overruled := frozenset(id for id, each in rulings if each.differs_from(scorecard, id)):
                scorecard = scorecard._replace(overruled=overruled)
            if kinder_only:
                rulings = [(id, each) for id, each in rulings if each.is_kinder_than(scorecard, id)]
            scorecards.append(_overruled(scorecard[:-1], *rulings))
        return result._replace(scorecards=tuple(scorecards))

    def outputs_where(self, holds: Stance, result: CaseResult) -> set[str]:
        return {output_hash for output_hash, _ in self._where(holds, result)}

    def rubrics_where(self, holds: Stance, result: CaseResult) -> set[ScorerId]:
        return {rubric for _, rubric in self._where(holds, result)}

    def _where(self, holds: Stance, result: CaseResult) -> Iterator[tuple[str, ScorerId]]:
        rubrics, names = _rubrics(result.scorers)
        for each in (each for each in result.scorecards if each.output_hash in self.latest):
            found = (id for id in rubrics if holds(self.ruling(each.output_hash, id, names), each, id))
            yield from ((each.output_hash, id) for id in found)

    def _settled(self, scorer: ScorerId, verdict: PassFail | None, score: float | None) -> Ruling:
        """To fail an output is to say that it deserves no passing score."""
        return Ruling(verdict, score, self.questions.nearest_bar(scorer, "fail") if verdict == "fail" else None)

    def _failed_earlier(self, output_hash: str, scorer: ScorerId, score: float | None) -> Ruling:
        """Its score answers another wording, so it never raises the judge's."""
        if self.recurring is not None and output_hash not in self.recurring:
            return Ruling()
        return Ruling("fail", at_most=self.questions.nearest_bar(scorer, "fail") if score is None else score)

    def _score_of(self, votes: list[Label], verdict: PassFail, scorer: ScorerId) -> float | None:
        """An outvoted score counts as the nearest that fits the verdict, so a lower one never raises the mean."""
        nearest = self.questions.nearest_bar(scorer, verdict)
        return _mean(each.score if each.verdict == verdict else nearest for each in votes if each.score is not None)

    def _held_to(self, scorer: ScorerId, label: Label) -> Label:
        verdict, score = answer_under(scorer, label, self.questions)
        return label._replace(verdict=verdict, score=score)


def given_under(label: Label | Annotation) -> ScorerId:
    return ScorerId("rubric", label.rubric, label.rubric_version)


def answer_under(
    scorer: ScorerId, label: Label | Annotation, questions: Questions
) -> tuple[PassFail | None, float | None]:
    """A label's verdict and score. One that was given as a score is held to the scorer's bar."""
    if label.score is None or given_under(label) == scorer:
        return label.verdict, label.score
    if (bar := questions.bar_for(given_under(label), scorer)) is None:
        return label.verdict, None
    return "pass" if label.score >= bar else "fail", label.score


def latest_labels(labels: Iterable[AnyLabel]) -> dict[LabelKey, list[AnyLabel]]:
    """Each author's latest, from labels that come oldest first. Where all were withdrawn, the list is empty."""
    latest: dict[LabelKey, dict[str, AnyLabel]] = defaultdict(dict)
    for label in labels:
        latest[label.output_hash, label.rubric][label.author] = label
    return {key: [label for label in by_author.values() if label.verdict] for key, by_author in latest.items()}


def majority(labels: Iterable[AnyLabel]) -> PassFail | None:
    verdicts = [label.verdict for label in labels]
    lead = verdicts.count("pass") - verdicts.count("fail")
    if lead == 0:
        return None
    return "pass" if lead > 0 else "fail"


def _by_rubric(labels: list[Label]) -> dict[str, list[Label]]:
    histories = defaultdict(list)
    for label in labels:
        if label.kind == "verdict":
            histories[label.rubric].append(label)
    return histories


def _majorities(labels: list[Label]) -> dict[str, PassFail]:
    if len(labels) == 1:
        return {label.rubric: label.verdict for label in labels if label.verdict}
    return {name: verdict for name, its in _by_rubric(labels).items() if (verdict := majority(_counted(its)))}


def _compacted(history: list[Label]) -> list[Label]:
    counted = {(label.rubric, label.author) for its in _by_rubric(history).values() for label in _counted(its)}
    last = {(label.kind, given_under(label), label.author): place for place, label in enumerate(history)}
    kept = (history[place] for place in sorted(last.values()))
    return [label for label in kept if label.author or (label.rubric, label.author) in counted]


def _counted(labels: Iterable[Label]) -> list[Label]:
    """Each author's latest. A joint verdict gives way to named labels that stand, and to those it was made from."""
    history = list(labels)
    latest = {label.author: label for label in history}
    if joint := latest.get(""):
        then = {label.author: label for label in history if label.at <= joint.at}
        if any(label.author and label.verdict for label in [*latest.values(), *then.values()]):
            del latest[""]
    return list(latest.values())


def _mean(given: Iterable[float | None]) -> float | None:
    scores = [score for score in given if score is not None]
    return sum(scores) / len(scores) if scores else None


@lru_cache(maxsize=4096)
def _rubrics(scorers: frozenset[ScorerId]) -> tuple[frozenset[ScorerId], frozenset[str]]:
    rubrics = frozenset(id for id in scorers if id.is_rubric)
    return rubrics, frozenset(id.name for id in rubrics)


@lru_cache(maxsize=4096)
def _overruled(scores: tuple[Any, ...], *rulings: tuple[ScorerId, Ruling]) -> Scorecard:
    """It takes a scorecard without its hash, so that outputs which scored alike share the work."""
    scorecard = Scorecard(*scores)
    failed, errored, values = set(scorecard.failed), set(scorecard.errored), dict(scorecard.values)
    for scorer, ruling in rulings:
        values.pop(scorer, None)
        if (number := ruling.number(scorecard, scorer)) is not None:
            values[scorer] = number
        if ruling.verdict:
            errored.discard(scorer)
            failed = failed | {scorer} if ruling.verdict == "fail" else failed - {scorer}
    return scorecard._replace(failed=frozenset(failed), errored=frozenset(errored), values=frozenset(values.items()))
