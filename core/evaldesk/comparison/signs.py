"""Whether the evidence says that one case regressed or was fixed, in its pass rate or in a scorer's numbers."""

from typing import Literal, NamedTuple

from evaldesk.comparison.grades import Regrade
from evaldesk.comparison.tallies import DEEP_ENOUGH, Tally
from evaldesk.comparison.thresholds import (
    ALARM,
    CLEAR,
    DOUBT,
    LARGE,
    MAY_BE_FIXED,
    MOST_IF_THIN,
    MOST_SAMPLES,
    NOTABLE,
    SLACK,
    STEP,
    UNCLEARED,
    VERY_LARGE,
)
from evaldesk.comparison.weighing import MIXED_SAG, Evidence

STUBBORN = 100
"""When its samples run out, a case that collapsed is a suspect at a ratio of ALARM for every so many cases."""


class Sign(NamedTuple):
    state: Literal["regressed", "fixed"]
    confirmed: bool
    """It is beyond noise."""
    regrade: Regrade | None = None
    """Where it shows in the numbers alone."""


def sign_of(tally: Tally, evidence: Evidence, critical: bool) -> Sign | None:
    """A fall outweighs any gain."""
    return (
        _rate_fell(tally, evidence, critical)
        or _number_fell(tally, evidence, critical)
        or _rate_rose(tally, evidence)
        or _number_rose(tally, evidence)
    )


def _rate_fell(tally: Tally, evidence: Evidence, critical: bool) -> Sign | None:
    fall, is_open = evidence.fall, tally.drawn < tally.most_samples
    if tally.shows_noise and fall.size > 0 and (fall.evidence >= ALARM or evidence.in_company):
        return Sign("regressed", True)
    if tally.thin_fall >= _large_if_thin(is_open, critical):
        return Sign("regressed", False)
    if tally.whole.is_thin or not fall.is_in_doubt:
        return None
    if is_open:
        is_large = fall.size >= LARGE - SLACK
    elif critical:
        is_large = fall.evidence >= DOUBT and fall.size >= NOTABLE - SLACK
    elif evidence.others_fallen > 1 and fall.size >= MIXED_SAG - SLACK:
        is_large = True
    else:
        is_large = fall.collapse >= ALARM * max(1, 1 / (evidence.share * STUBBORN))
    return Sign("regressed", False) if is_large or fall.evidence >= UNCLEARED else None


def _number_fell(tally: Tally, evidence: Evidence, critical: bool) -> Sign | None:
    for lower in evidence.lower:
        if _is_beyond_noise(lower, evidence.share):
            return Sign("regressed", True, lower)
    for lower in reversed(evidence.lower):
        has_stepped = tally.drawn >= DEEP_ENOUGH or (not lower.is_thin and lower.size >= STEP - SLACK)
        if (lower.is_steady and has_stepped) or _is_suspect(lower, evidence.share, tally.drawn, critical):
            return Sign("regressed", False, lower)
    return None


def _is_suspect(lower: Regrade, share: float, drawn: int, critical: bool) -> bool:
    if lower.is_thin:
        return lower.size >= _large_if_thin(drawn < MOST_IF_THIN, critical) or lower.is_unheard_of
    if lower.ratio < (CLEAR if critical else DOUBT):
        return False
    if drawn < MOST_SAMPLES:
        is_large = lower.size >= LARGE - SLACK or lower.is_unheard_of
    elif critical:
        is_large = lower.ratio * share >= DOUBT and lower.size >= STEP - SLACK
    else:
        is_large = lower.ratio >= ALARM and (lower.size >= NOTABLE - SLACK or lower.has_collapsed)
    return is_large or lower.ratio * share >= UNCLEARED


def _rate_rose(tally: Tally, evidence: Evidence) -> Sign | None:
    gain = evidence.gain
    if tally.shows_noise and gain.size > 0 and gain.evidence >= ALARM:
        return Sign("fixed", True)
    if tally.whole.is_thin:
        return Sign("fixed", False) if gain.size >= LARGE - SLACK else None
    # Samples that were drawn for as long as a case looked good flatter it, and approving them would lift the baseline.
    least = VERY_LARGE if tally.drawn - tally.rated.scored >= DEEP_ENOUGH else LARGE
    return Sign("fixed", False) if gain.size >= least - SLACK and gain.ratio >= MAY_BE_FIXED else None


def _number_rose(tally: Tally, evidence: Evidence) -> Sign | None:
    is_deep = tally.drawn >= DEEP_ENOUGH
    for higher in evidence.higher:
        if _is_beyond_noise(higher, evidence.share):
            return Sign("fixed", True, higher)
        if higher.is_thin:
            is_gain = (higher.is_steady and is_deep) or higher.size >= LARGE - SLACK
        else:
            is_gain = higher.is_steady or (is_deep and higher.ratio >= DOUBT and higher.size >= NOTABLE - SLACK)
        if is_gain or higher.is_unheard_of:
            return Sign("fixed", False, higher)
    # Fewer samples would flatter a case that was sampled for as long as it looked good.
    return Sign("fixed", False) if evidence.stays_higher and tally.drawn >= MOST_SAMPLES else None


def _is_beyond_noise(regrade: Regrade, share: float) -> bool:
    return not regrade.is_thin and regrade.ratio * share >= ALARM


def _large_if_thin(is_open: bool, critical: bool) -> float:
    return (LARGE if is_open or critical else VERY_LARGE) - SLACK
