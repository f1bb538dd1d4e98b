"""The evidence that each case has broken or been fixed, against the noise of its own suite."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log
from typing import NamedTuple

from evaldesk.comparison.grades import Regrade, regrades, scales_of, share_outdoing, stays_beyond
from evaldesk.comparison.tallies import Series, Tally
from evaldesk.comparison.thresholds import ALARM, DOUBT, MOST_SAMPLES, NOTABLE, SLACK
from evaldesk.stats.evidence import Ratios, Spread, Trials, mean_ratio, spread_of

COMPANY = 2
"""The evidence of cases that each have this much is multiplied, since one change often breaks several."""
COLLAPSE, COLLAPSED_SHARE = 0.6, 0.85
"""A case has collapsed if its rate fell by the first, or if it lost this share of its passes."""
LEAST_ROOM = 0.2
"""A collapse counts for at least this much of its ratio, however flaky the case was."""
SAG, MIXED_SAG = 0.3, 0.4
"""The least move in a flaky case's rate that is followed up; and that once it has both passed and failed."""

Kind = tuple[Tally, bool]
"""Cases that scored alike, and whether they are critical."""


class Weight(NamedTuple):
    """Of a move in one direction."""

    ratio: float
    """The likelihood ratio, on the scorer where it is highest, scaled by how much room the case had to move."""
    evidence: float
    """The ratio times the case's share of the suite, since every case had its chance to look odd."""
    size: float
    """How far the rate moved on that scorer."""
    broad: tuple[float, ...]
    collapse: float = 0.0
    """The ratio on a scorer where the case has lost most of its passes."""

    @property
    def is_in_doubt(self) -> bool:
        return self.ratio >= DOUBT and self.size > 0


class Evidence(NamedTuple):
    fall: Weight
    gain: Weight
    expected: float
    """The pass rate that the baseline leads one to expect."""
    broke: float
    """The likelihood ratio of a break in the case as a whole, however flaky it was."""
    lower: tuple[Regrade, ...]
    higher: tuple[Regrade, ...]
    share: float
    """What turns the ratio of one of those into evidence."""
    stays_lower: bool
    """On some scorer, the new rate or every new number is well under the baseline's mean."""
    stays_higher: bool
    """Likewise, or the new samples are often better than every old one."""
    common_error: float
    """The suite's, as its spread gives it."""
    in_company: bool = False
    """Together with others that fell, it is beyond noise."""
    others_fallen: int = 0
    """How many cases that company has."""


def weigh(kinds: Mapping[Kind, int]) -> dict[Kind, Evidence]:
    """Given how many cases there are of each kind."""
    if not kinds:
        return {}
    suite = _Suite(kinds)
    found = {kind: suite.evidence(*kind) for kind in kinds}
    fallen = {kind for kind, each in found.items() if each.fall.evidence >= COMPANY}
    if sum(kinds[kind] * log(found[kind].fall.evidence) for kind in fallen) >= log(ALARM):
        others = sum(kinds[kind] for kind in fallen)
        return {kind: each._replace(in_company=kind in fallen, others_fallen=others) for kind, each in found.items()}
    return found


class _Suite:
    def __init__(self, kinds: Mapping[Kind, int]) -> None:
        self._counts: dict[str | None, Counter[Trials]] = defaultdict(Counter)
        for (tally, _), cases in kinds.items():
            for series in (tally.whole, *tally.parts):
                self._counts[series.scorer and series.scorer.name][series.before] += cases
        self._spreads: dict[str | None, Spread] = {}
        self._scales = scales_of(tally for tally, _ in kinds)
        self._cases = sum(kinds.values())
        self._critical = sum(cases for (_, critical), cases in kinds.items() if critical)
        whole = self._spread(next(iter(kinds))[0].whole)
        self._solid = max(1.0, sum(whole.forecast(trials).solid * n for trials, n in self._counts[None].items()))

    def evidence(self, tally: Tally, critical: bool) -> Evidence:
        spread = self._spread(tally.whole)
        forecast, (fall, gain) = spread.forecast(tally.whole.before), spread.ratios(*tally.whole[1:])
        broke, common_error = fall.alone, spread.common_error
        falls = [self._fall(tally.whole, fall, forecast.solid, 1 / self._solid, critical)]
        gains = [_weight(gain, forecast.broken, 1 / self._cases, -tally.whole.fall)]
        share = 1 / (self._cases * max(1, len(tally.parts)))
        for series in tally.parts:
            # A critical case must clear each scorer, which the whole does not show while another one fails.
            if (series.fall or critical) and series[1:] != tally.whole[1:]:
                spread = self._spread(series)
                part, (fall, gain) = spread.forecast(series.before), spread.ratios(*series[1:])
                weight = self._fall(series, fall, part.solid, share, critical)
                falls.append(weight._replace(collapse=weight.collapse / len(tally.parts)))
                gains += [_weight(gain, part.broken, share, -series.fall)] if series.fall else []
        lower, higher = regrades(tally, self._scales, 1, critical), regrades(tally, self._scales, -1)
        among = (min(self._critical + 3, self._cases) if critical else self._cases) * max(1, len(tally.grades))
        streaks = self._stays_beyond(tally, 1), self._stays_beyond(tally, -1) or self._often_outdoes(tally)
        weights = _strongest(falls), _strongest(gains)
        return Evidence(*weights, forecast.rate, broke, lower, higher, 1 / among, *streaks, common_error)

    def _stays_beyond(self, tally: Tally, sign: int) -> bool:
        for series in (tally.whole, *tally.parts):
            if not series.is_thin and round(sign * series.fall, 9) >= (SAG if 0 in series.after else MIXED_SAG):
                return True
        return any(stays_beyond(grades, self._scales[grades.scorer], sign) for grades in tally.grades)

    def _often_outdoes(self, tally: Tally) -> bool:
        """Whether a notable share of the new samples are better than every old one, as after a partial fix."""
        shares = [-series.fall for series in tally.never_passed]
        shares += [share_outdoing(grades, self._scales[grades.scorer]) for grades in tally.grades if not grades.is_thin]
        # Approving each hard case that had a lucky run would lift the baseline.
        least = NOTABLE if tally.drawn < MOST_SAMPLES else SAG
        return any(share >= least - SLACK for share in shares)

    def _fall(self, series: Series, ratios: Ratios, solid: float, share: float, critical: bool) -> Weight:
        """Critical cases share their own allowance of luck, and count in full however flaky they were."""
        if critical and series.before[0]:
            ratios = ratios._replace(alone=(2 * ratios.alone + mean_ratio([ratios.broad[-1]])) / 3)  # a slide, too
            solid, share = 1.0, max(share, share * self._solid / (self._critical + 3))
        weight = _weight(ratios, solid if series.before[0] else 0.0, share, series.fall)
        least = min(COLLAPSE, COLLAPSED_SHARE * series.before[0] / sum(series.before))
        has_collapsed = series.fall > 0 and round(series.fall - least, 9) >= 0
        return weight._replace(collapse=max(solid, LEAST_ROOM) * ratios.alone) if has_collapsed else weight

    def _spread(self, series: Series) -> Spread:
        name = series.scorer and series.scorer.name
        if name not in self._spreads:
            self._spreads[name] = spread_of(frozenset(self._counts[name].items()))
        return self._spreads[name]


def _weight(ratios: Ratios, room: float, share: float, size: float) -> Weight:
    return Weight(room * ratios.alone, share * room * ratios.alone, size, ratios.broad)


def _strongest(weights: list[Weight]) -> Weight:
    """The case as a whole comes first, and gives the evidence of a broad move."""
    if len(weights) == 1:
        return weights[0]
    evidence, collapse = max(each.evidence for each in weights), max(each.collapse for each in weights)
    return max(weights)._replace(evidence=evidence, broad=weights[0].broad, collapse=collapse)
