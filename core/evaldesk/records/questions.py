"""What a rubric asks a person. Its name, its judge and its examples can all change while that stays the same."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from evaldesk.records.annotations import PassFail
from evaldesk.records.scorers import Scorer, ScorerId
from evaldesk.records.values import digest


class Question(NamedTuple):
    wording: str
    """A hash of the question and the meanings of its scale."""
    steps: str
    """A hash of the scale's numbers."""
    pass_at: float | None
    best_fail: float | None = None
    """The highest step that does not pass."""

    @classmethod
    def of(cls, scorer: Scorer) -> Self:
        written = scorer.definition
        text, scale = " ".join(written.get("question", "").split()), written.get("scale") or {}
        wording = digest([text or scorer.id.name, scale, written.get("turn")], 12)
        pass_at = written.get("pass_at")
        failing = [step for step in map(float, scale) if pass_at is not None and step < pass_at]
        return cls(wording, digest(sorted(scale), 8), pass_at, max(failing, default=None))


@dataclass(frozen=True)
class Questions:
    """Of every version of a suite's rubrics that is known."""

    by_id: Mapping[ScorerId, Question] = field(default_factory=dict)

    def including(self, ids: Iterable[ScorerId]) -> "Questions":
        """With those of the given rubrics that are known under another name."""
        by_version = {id.version: each for id, each in self.by_id.items() if id.has_hash}
        return Questions({id: by_version[id.version] for id in ids if id.version in by_version} | dict(self.by_id))

    def behind(self, labelled: Iterable[ScorerId], in_force: Collection[ScorerId]) -> dict[ScorerId, Question]:
        """Those that it takes to read labels which were given under these versions."""
        ids = set(labelled)
        names = {name for id in ids if not id.is_inline for name in self.names_for(id.name, ())}
        related = {id: question for id, question in self.by_id.items() if id.name in names}
        for id, question in related.items():
            sharing = {other.name for other, its in related.items() if its.wording == question.wording}
            if len(sharing) > 1 or id in in_force:
                ids.add(id)
        return {id: self.by_id[id] for id in ids if id in self.by_id}

    def names_for(self, name: str, in_use: Collection[str]) -> set[str]:
        """A rubric's name, and those that it has had. One that is still in use belongs to a rubric of its own."""
        return {name} | self._lineages.get(name, set()).difference(in_use)

    def keeps_pass(self, given_under: ScorerId, scorer: ScorerId, has_score: bool) -> bool:
        """A bare pass says nothing of a higher bar."""
        then, now = self.by_id.get(given_under), self.by_id.get(scorer)
        if not (then and now):
            return given_under == scorer
        return then.wording == now.wording and (has_score or (now.pass_at or 0) <= (then.pass_at or 0))

    def bar_for(self, given_under: ScorerId, scorer: ScorerId) -> float | None:
        """None where a score that was given under the one means nothing on the other's scale."""
        then, now = self.by_id.get(given_under), self.by_id.get(scorer)
        return now.pass_at if then and now and then.steps == now.steps else None

    def nearest_bar(self, scorer: ScorerId, verdict: PassFail) -> float | None:
        """The lowest score that passes, or the highest that fails."""
        if (question := self.by_id.get(scorer)) is None:
            return None
        return question.pass_at if verdict == "pass" else question.best_fail

    @cached_property
    def _lineages(self) -> dict[str, set[str]]:
        """The names that have shared a wording, directly or through another."""
        by_wording = defaultdict(set)
        for id, question in self.by_id.items():
            if not id.is_inline:
                by_wording[question.wording].add(id.name)
        lineages: dict[str, set[str]] = {}
        for names in by_wording.values():
            joined = names.union(*(lineages.get(name, ()) for name in names))
            lineages |= dict.fromkeys(joined, joined)
        return lineages
