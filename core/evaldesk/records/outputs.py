"""An output as calibration sees it: what was said of it under one rubric, without its text."""

from collections.abc import Mapping
from typing import NamedTuple

from evaldesk.records.annotations import PassFail
from evaldesk.records.scorers import ScorerId


class Opinion(NamedTuple):
    verdict: PassFail
    score: float | None


class Output(NamedTuple):
    run: str
    case: str
    sample: int
    output_hash: str
    group: str
    planned: bool
    scorer: ScorerId
    """The rubric's version in force."""
    opinions: Mapping[ScorerId, Opinion]
    """By scorer id: every version that gave a verdict."""
    checks: PassFail | None = None
    """What the case's checks said, if it has any."""
    length: int = 0
    """Read only for labelled outputs."""

    @property
    def verdict(self) -> PassFail | None:
        """None where the judge gave none."""
        opinion = self.opinions.get(self.scorer)
        return opinion.verdict if opinion else None

    @property
    def score(self) -> float | None:
        opinion = self.opinions.get(self.scorer)
        return opinion.score if opinion else None


class OutputTexts(NamedTuple):
    """What the ranked queue reads of an output."""

    input: str = ""
    output: str = ""
    expected: str = ""
    explanation: str = ""
