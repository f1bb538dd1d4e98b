"""The evidence that one case's numbers have fallen or risen, whichever side of the bar they are on."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from statistics import fmean, median, median_high
from typing import NamedTuple

from evaldesk.comparison.tallies import DEEP_ENOUGH, Grades, Tally
from evaldesk.comparison.thresholds import STEP
from evaldesk.records.score_totals import describe_mean
from evaldesk.records.scorecards import Scorecard
from evaldesk.records.scorers import ScorerId
from evaldesk.stats.evidence import sinking_ratios


class Regrade(NamedTuple):
    """How one scorer's mean moved in one case."""

    scorer: ScorerId
    before: float
    after: float
    size: float
    """As a share of the scale."""
    ratio: float
    is_thin: bool
    is_unheard_of: bool
    """It moved further than any case's numbers vary in the baseline, and if that is thin, than its new ones do."""
    is_steady: bool
    """Every sample gave one number, and now every sample is beyond it. That counts, however small the step."""
    has_collapsed: bool
    """Half the old numbers or more are a step beyond every new one."""

    def as_verdict(self, scorecard: Scorecard) -> Scorecard:
        """With the scorer's bar half-way between the two means, where it tells one side from the other."""
        if (number := dict(scorecard.values).get(self.scorer)) is None:
            return scorecard
        failed = {self.scorer} if number < (self.before + self.after) / 2 else set()
        return scorecard._replace(failed=scorecard.failed - {self.scorer} | failed)

    def __str__(self) -> str:
        return f"{self.scorer.name} {describe_mean(self.before)} to {describe_mean(self.after)}"


class Scale(NamedTuple):
    length: float = 1.0
    """It is taken to run from 0 to 1, or from 1 to the scorer's highest number."""
    noise: float = 0.0
    """The widest range of one case's numbers in the baseline."""


def scales_of(tallies: Iterable[Tally]) -> dict[ScorerId, Scale]:
    scales: dict[ScorerId, Scale] = defaultdict(Scale)
    for scorer, before, after in {grades for tally in tallies for grades in tally.grades}:
        length, noise = scales[scorer]
        scales[scorer] = Scale(max(length, max(map(abs, before + after)) - 1), max(noise, max(before) - min(before)))
    return scales


def regrades(tally: Tally, scales: dict[ScorerId, Scale], sign: int, critical: bool = False) -> tuple[Regrade, ...]:
    """The falls for a sign of 1, and the gains for -1. A critical case counts in full, however much it varied."""
    found = (_regrade(grades, scales[grades.scorer], sign, critical) for grades in tally.grades)
    return tuple(each for each in found if each.size > 0 and (each.ratio or each.is_steady))


def stays_beyond(grades: Grades, scale: Scale, sign: int) -> bool:
    """Whether every new number is a step under the usual one, or for a sign of -1, over it."""
    nearest = max(sign * number for number in grades.after)
    return not grades.is_thin and round(_usual(grades, sign) - nearest, 9) >= STEP * scale.length


def share_outdoing(grades: Grades, scale: Scale) -> float:
    """Of the new numbers, those that are a step over every old one."""
    return fmean(round(number - max(grades.before), 9) >= STEP * scale.length for number in grades.after)


def _usual(grades: Grades, sign: int) -> float:
    """Times the sign. A few very bad samples pull the mean down, and would hide a fall of all the good ones."""
    return max(sign * fmean(grades.before), sign * median(grades.before))


def _regrade(grades: Grades, scale: Scale, sign: int, critical: bool) -> Regrade:
    before, after = fmean(grades.before), fmean(grades.after)
    old, new = ([sign * number for number in side] for side in (grades.before, grades.after))
    scaled, in_full = sinking_ratios(old, new, _usual(grades, sign) - STEP * scale.length)
    ratio, moved = max(scaled, in_full) if critical else scaled, sign * (before - after)
    noise = scale.noise
    if grades.is_thin:
        noise = max(noise, max(new) - min(new)) if len(new) >= DEEP_ENOUGH else inf
    is_unheard_of = moved > max(noise, STEP * scale.length)
    is_steady = len(set(old)) == 1 and max(new) < old[0]
    has_collapsed = round(median_high(old) - max(new), 9) >= STEP * scale.length
    size = moved / scale.length
    return Regrade(grades.scorer, before, after, size, ratio, grades.is_thin, is_unheard_of, is_steady, has_collapsed)
