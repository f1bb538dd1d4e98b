"""How each scorer's mean moved over the suite."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from evaldesk.comparison.moves import Move
from evaldesk.comparison.tallies import Measure
from evaldesk.stats.means import Shift, p_moved

MEAN_ALPHA = 0.002
"""The p-value that counts as beyond noise, which the scorers share."""
MEAN_DOUBT = 0.03
MEAN_SAMPLES = 9


class MeanChange(NamedTuple):
    measure: Measure
    p_fall: float
    p_gain: float
    alpha: float
    varied: list[Move]
    """The cases whose samples did not all score the same."""

    @property
    def dropped(self) -> bool:
        return self.p_fall < self.alpha

    @property
    def rose(self) -> bool:
        return self.p_gain < self.alpha

    @property
    def may_have_dropped(self) -> bool:
        return self._is_open(self.p_fall)

    @property
    def may_have_risen(self) -> bool:
        return self._is_open(self.p_gain)

    def _is_open(self, p: float) -> bool:
        """In doubt, with samples still to draw."""
        return self.alpha <= p < MEAN_DOUBT and any(move.after.scored < MEAN_SAMPLES for move in self.varied)


def mean_changes(moves: Mapping[Move, int]) -> list[MeanChange]:
    shifts: dict[Measure, list[tuple[Move, Shift]]] = defaultdict(list)
    for move in moves:
        # A fix is renewed by itself, and must not hide a slide in the other cases.
        for measure, shift in move.tally.shifts if move.tally and move.state != "fixed" else ():
            if shift.variance:
                shifts[measure].append((move, shift))
    changes = []
    for measure, found in sorted(shifts.items()):
        fall, gain = p_moved((shift, moves[move]) for move, shift in found)
        changes.append(MeanChange(measure, fall, gain, MEAN_ALPHA / len(shifts), [move for move, _ in found]))
    return changes
