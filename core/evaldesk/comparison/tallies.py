"""One case's samples on both sides, counted on each scorer that the sides share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from evaldesk.comparison.thresholds import MOST_IF_THIN, MOST_SAMPLES
from evaldesk.records.scorecards import RATED, Count, Scorecard, Scored, count, grades_of, numbers_of
from evaldesk.records.scorers import TARGET, ScorerId, renamings
from evaldesk.stats.evidence import Trials
from evaldesk.stats.means import Shift, shift_of

DEEP_ENOUGH = 5
"""A baseline with fewer samples of a case is thin: it cannot tell a broken case from one that had been lucky."""
SETTLED_SHARE = 0.6
"""Luck repeats a number that is so common ten times over in under 1% of cases."""


class Series(NamedTuple):
    scorer: ScorerId | None
    """None for the case as a whole, and TARGET for whether it crashed."""
    before: Trials
    after: Trials

    @property
    def fall(self) -> float:
        return self.before[0] / sum(self.before) - self.after[0] / sum(self.after)

    @property
    def is_thin(self) -> bool:
        return sum(self.before) < DEEP_ENOUGH


class Grades(NamedTuple):
    """A scorer's numbers, where they are not all the same."""

    scorer: ScorerId
    before: tuple[float, ...]
    after: tuple[float, ...]

    @property
    def is_thin(self) -> bool:
        return len(self.before) < DEEP_ENOUGH

    @property
    def has_settled(self) -> bool:
        """Every new number is the same, and one that the baseline often lacked."""
        return len(set(self.after)) == 1 and self.before.count(self.after[0]) / len(self.before) <= SETTLED_SHARE


class Measure(NamedTuple):
    """What is averaged over cases: a scorer's numbers, or else its verdicts."""

    name: str
    graded: bool


CRASHES = Measure(TARGET.name, False)


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    shared: frozenset[ScorerId]
    whole: Series
    parts: tuple[Series, ...]
    """Whether it answered, at all and in each turn; and each scorer that can differ from the whole."""
    grades: tuple[Grades, ...]
    rated: Count
    """The candidate's samples that were not drawn because of this case."""
    planned: Count
    shifts: tuple[tuple[Measure, Shift], ...]
    steady: frozenset[ScorerId]
    """The scorers that fail no more often than they did."""
    lacks_numbers: frozenset[ScorerId]
    """The scorers that give numbers now, of which the baseline kept none."""
    is_excused: bool
    """A label passes one of the candidate's outputs against the judge, and none did so in the baseline."""
    is_superseded: bool
    """The baseline's counts rest on labels of outputs that the agent no longer gives."""
    never_answered: bool
    """Each of the baseline's samples crashed or was silent."""

    @property
    def drawn(self) -> int:
        return sum(self.whole.after)

    @property
    def most_samples(self) -> int:
        """Against a thin baseline, more would tell nothing."""
        return MOST_IF_THIN if self.whole.is_thin else MOST_SAMPLES

    @property
    def shows_noise(self) -> bool:
        """One sample in the baseline shows none, so no move is beyond it."""
        return sum(self.whole.before) > 1

    @property
    def thin_fall(self) -> float:
        """The largest where the baseline is thin. A scorer that was added later may be so beside deep ones."""
        return max((series.fall for series in (self.whole, *self.parts) if series.is_thin), default=0)

    @property
    def has_settled(self) -> bool:
        """The earlier numbers may have about the same mean, but their noise would hide a later fall."""
        return any(each.has_settled for each in self.grades if not each.is_thin)

    @property
    def never_passed(self) -> list[Series]:
        return [series for series in (self.whole, *self.parts) if not (series.is_thin or series.before[0])]

    @property
    def is_mixed(self) -> bool:
        """It both passed and failed, over the two sides."""
        return all(old + new for old, new in zip(self.whole.before, self.whole.after, strict=True))


@lru_cache(maxsize=16_384)
def tally_of(baseline: Scored, candidate: Scored) -> Tally | None:
    """None unless both sides have a verdict."""
    (before, earlier), (after, scorers) = as_named_now(baseline, candidate[1]), candidate
    shared = earlier & scorers
    deep = shared.difference(*(scorecard.unscored for scorecard in before)) or shared
    whole = Series(None, count(before, deep)[:2], count(after, deep)[:2])
    if not (sum(whole.before) and sum(whole.after)):
        return None
    parts, grades, shifts, steady, lacking = [], [], [], set(), set()
    for scorer in (TARGET, *sorted(shared)):
        old, new = numbers_of(before, scorer), numbers_of(after, scorer)
        if old and scorer != TARGET:
            old, new = grades_of(before, scorer), grades_of(after, scorer)
        if old and new:
            shifts.append((Measure(scorer.name, True), shift := shift_of(old, new)))
            if shift.variance:
                grades.append(Grades(scorer, tuple(old), tuple(new)))
        if not (found := _series(scorer, before, after)):
            continue
        if all(series.fall <= 0 for series in found):
            steady.add(scorer)
        if scorer == TARGET or len(shared) > 1 or found[0][1:] != whole[1:]:
            parts += found
            if not (old and new):
                shifts.append((Measure(scorer.name, False), _shift_of_verdicts(*found[0][1:])))
        if new and not old and scorer != TARGET and not _mostly_overruled(before):
            lacking.add(scorer)
    rated, planned = count(after, deep, *RATED), count(after, deep, "planned")
    return Tally(
        shared,
        whole,
        tuple(parts),
        tuple(grades),
        rated,
        planned,
        tuple(shifts),
        frozenset(steady),
        frozenset(lacking),
        any(each.overruled - each.failed for each in after) and not any(each.overruled for each in before),
        _mostly_overruled(before) and not any(each.overruled for each in after),
        not _trials(before, TARGET)[0],
    )


def _mostly_overruled(scorecards: tuple[Scorecard, ...]) -> bool:
    return 2 * sum(bool(each.overruled) for each in scorecards) >= len(scorecards)


@lru_cache(maxsize=16_384)
def _trials(scorecards: tuple[Scorecard, ...], scorer: ScorerId) -> Trials:
    verdicts = [scorecard.verdict_of(scorer) for scorecard in scorecards]
    return verdicts.count("pass"), verdicts.count("fail")


def _series(scorer: ScorerId, before: tuple[Scorecard, ...], after: tuple[Scorecard, ...]) -> list[Series]:
    found = [Series(scorer, _trials(before, scorer), _trials(after, scorer))]
    if _trials(before, TARGET)[1] or _trials(after, TARGET)[1]:
        found = _beside_crashes(found[0], scorer, before, after)
    return [series for series in dict.fromkeys(found) if any(series.before) and any(series.after)]


def _beside_crashes(
    verdicts: Series, scorer: ScorerId, before: tuple[Scorecard, ...], after: tuple[Scorecard, ...]
) -> list[Series]:
    """A case that crashes or is silent on both sides can still get worse, or better, in how it fails."""
    spared = Series(scorer, _spared(before, scorer), _spared(after, scorer))
    if scorer == TARGET:
        return [verdicts, spared, *_by_turn(before, after)]
    reads_crashes = any(scorer in each.failed and each.crashed_before(scorer) for each in before + after)
    fails_anew = not any(verdicts.before) and spared.after[1]
    return [spared if reads_crashes or fails_anew else verdicts]


def _spared(scorecards: tuple[Scorecard, ...], scorer: ScorerId) -> Trials:
    """How often the scorer did not fail, and how often it did. For TARGET, only a crash counts."""
    read = (each for each in scorecards if scorer not in each.unscored and TARGET not in each.errored)
    failed = [each.crashed if scorer == TARGET else scorer in each.failed for each in read]
    return failed.count(False), failed.count(True)


def _by_turn(before: tuple[Scorecard, ...], after: tuple[Scorecard, ...]) -> Iterator[Series]:
    """For each count that a sample has in a turn: whether as many replies came, and whether fewer were missed."""

    def got(scorecard: Scorecard, turn: int, times: int) -> bool:
        has_ended = turn in scorecard.answered and turn not in scorecard.missed  # a simulated user may stop sooner
        return TARGET not in scorecard.failed or has_ended or scorecard.answered.count(turn) >= times

    def missed_fewer(scorecard: Scorecard, turn: int, times: int) -> bool:
        is_reached = TARGET not in scorecard.failed or turn in scorecard.answered + scorecard.missed
        return is_reached and scorecard.missed.count(turn) < times

    sides = [[each for each in side if TARGET not in each.errored] for side in (before, after)]
    for holds, turns_of in ((got, attrgetter("answered")), (missed_fewer, attrgetter("missed"))):
        for mark in sorted({mark for each in before + after for mark in Counter(turns_of(each)).items()}):
            old, new = ([holds(each, *mark) for each in side] for side in sides)
            yield Series(TARGET, (old.count(True), old.count(False)), (new.count(True), new.count(False)))


@lru_cache(maxsize=4096)
def _shift_of_verdicts(before: Trials, after: Trials) -> Shift:
    return shift_of(*([1.0] * passed + [0.0] * failed for passed, failed in (before, after)))


def as_named_now(baseline: Scored, scorers: frozenset[ScorerId]) -> Scored:
    """So that renaming a scorer hides no regression."""
    scorecards, earlier = baseline
    if not (renamed := renamings(earlier, scorers)):
        return baseline

    def rename(ids: frozenset[ScorerId]) -> frozenset[ScorerId]:
        return frozenset(renamed.get(id, id) for id in ids)

    scorecards = tuple(
        scorecard._replace(
            failed=rename(scorecard.failed),
            errored=rename(scorecard.errored),
            unscored=rename(scorecard.unscored),
            values=frozenset((renamed.get(id, id), value) for id, value in scorecard.values),
        )
        for scorecard in scorecards
    )
    return scorecards, rename(earlier)
