"""How many more samples one case needs while it may have fallen."""

from evaldesk.comparison.grades import Regrade
from evaldesk.comparison.signs import Sign
from evaldesk.comparison.tallies import Tally
from evaldesk.comparison.thresholds import ALARM, CLEAR, DOUBT, FAINT, LARGE, MOST_IF_THIN, MOST_SAMPLES, NOTABLE, SLACK
from evaldesk.comparison.weighing import Evidence


def follow_up(tally: Tally, evidence: Evidence, critical: bool, sign: Sign | None) -> int:
    if sign is None or sign.state == "fixed" or (sign.regrade and not sign.confirmed):
        for_numbers = (_for_number(lower, tally.drawn, critical) for lower in evidence.lower)
        return max([_for_rate(tally, evidence, critical), *for_numbers])
    # One that is beyond noise only in company has yet to show it by itself.
    is_settled = sign.confirmed and (sign.regrade or evidence.fall.evidence >= ALARM)
    return 0 if is_settled else _for_rate(tally, evidence, critical)


def more_samples(samples: int, most: int = MOST_SAMPLES) -> int:
    """Tripling keeps the rounds few, and so does leaving no small last step."""
    return 2 * samples if 4.5 * samples < most else max(0, most - samples)


def a_few_more(samples: int, most: int = MOST_SAMPLES) -> int:
    """For a faint sign. Most are luck, which the next sample or two show, so those are drawn one at a time."""
    return min(1, most - samples) if samples < 3 else more_samples(samples, most)


def _for_rate(tally: Tally, evidence: Evidence, critical: bool) -> int:
    fall, is_deep = evidence.fall, not tally.whole.is_thin
    if tally.thin_fall > LARGE / 2 or (is_deep and (fall.is_in_doubt or (critical and fall.ratio > CLEAR))):
        return more_samples(tally.drawn, tally.most_samples)
    has_yet_to_pass = not tally.whole.after[0]
    return a_few_more(tally.drawn) if is_deep and has_yet_to_pass and fall.ratio >= FAINT else 0


def _for_number(lower: Regrade, drawn: int, critical: bool) -> int:
    if lower.is_thin:
        more = more_samples(drawn, MOST_IF_THIN) if critical or lower.size >= NOTABLE - SLACK else 0
    elif lower.ratio >= (CLEAR if critical else DOUBT):
        more = more_samples(drawn)
    else:
        more = a_few_more(drawn) if lower.ratio >= FAINT else 0
    return max(more, a_few_more(drawn, MOST_IF_THIN)) if lower.is_steady else more
