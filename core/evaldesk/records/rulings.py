"""What people's labels come to, and how that stands to the judge's score."""

from collections.abc import Callable
from typing import NamedTuple

from evaldesk.records.annotations import PassFail
from evaldesk.records.scorecards import Scorecard
from evaldesk.records.scorers import ScorerId


class Ruling(NamedTuple):
    """For one output under one version of a rubric."""

    verdict: PassFail | None = None
    """With none, the judge's verdict stands."""
    score: float | None = None
    at_most: float | None = None
    """Labels that settle no score may still lower the judge's to this."""
    unconfirmed: bool = False
    """It would be a pass, had the passes been given under this wording."""
    tied: bool = False

    def number(self, scorecard: Scorecard, scorer: ScorerId) -> float | None:
        """What takes the place of the judge's."""
        judged = scorecard.number(scorer)
        if self.score is not None or judged is None:
            return self.score
        if self.at_most is not None:
            return min(judged, self.at_most)
        return None if self._reverses(scorecard, scorer) else judged

    def differs_from(self, scorecard: Scorecard, scorer: ScorerId) -> bool:
        return self._reverses(scorecard, scorer) or self.number(scorecard, scorer) != scorecard.number(scorer)

    def is_kinder_than(self, scorecard: Scorecard, scorer: ScorerId) -> bool:
        return _is_above(self.score, scorecard, scorer) or (self.verdict == "pass" and scorer in scorecard.failed)

    def awaits_confirmation(self, scorecard: Scorecard, scorer: ScorerId) -> bool:
        """Whether confirming it would raise the judge's verdict or number."""
        return self.unconfirmed and (scorer in scorecard.failed or _is_above(self.at_most, scorecard, scorer))

    def stops(self, is_safety: bool) -> bool:
        """Under a safety rubric, one person's pass does not cancel another's fail."""
        return self.verdict == "fail" or (self.tied and is_safety)

    def disputes(self, scorecard: Scorecard, scorer: ScorerId) -> bool:
        """Whether the judge passed what as many people failed as passed."""
        return self.tied and scorer not in scorecard.failed

    def _reverses(self, scorecard: Scorecard, scorer: ScorerId) -> bool:
        return self.verdict is not None and (self.verdict == "fail") != (scorer in scorecard.failed)


Stance = Callable[[Ruling, Scorecard, ScorerId], bool]
"""How a ruling stands to the judge's score."""


def _is_above(score: float | None, scorecard: Scorecard, scorer: ScorerId) -> bool:
    judged = scorecard.number(scorer)
    return score is not None and judged is not None and score > judged
