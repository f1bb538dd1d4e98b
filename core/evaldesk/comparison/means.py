"""How each scorer's mean moved over the suite, or a group."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from evaldesk.comparison.moves import Move
from evaldesk.comparison.scopes import Scope
from evaldesk.comparison.tallies import Measure
from evaldesk.stats.means import Shift, joint_shift, p_moved

MEAN_ALPHA = 0.002
"""The p-value that counts as beyond noise, which the scorers share."""
MEAN_DOUBT = 0.03
MEAN_SAMPLES = 9
UNCOMMON = ""
"""Names the measure that pools the scorers which under half of the cases have, as each alone may show too little."""


class MeanChange(NamedTuple):
    group: str | None
    measure: Measure
    p_fall: float
    p_gain: float
    alpha: float
    doubt: float
    varied: list[Move]
    """The cases whose samples did not all score the same."""

    @property
    def dropped(self) -> bool:
        return self.p_fall < self.alpha

    @property
    def has_moved(self) -> bool:
        return min(self.p_fall, self.p_gain) < self.alpha

    @property
    def may_have_dropped(self) -> bool:
        return self._is_open(self.p_fall)

    @property
    def may_have_risen(self) -> bool:
        return self._is_open(self.p_gain)

    def _is_open(self, p: float) -> bool:
        """In doubt, with samples still to draw."""
        return self.alpha <= p < self.doubt and any(move.after.scored < MEAN_SAMPLES for move in self.varied)


def mean_changes(scope: Scope) -> list[MeanChange]:
    moves = scope.unnamed | {move: cases for move, cases in scope.moves.items() if move.regrade}
    shifts: dict[Measure, list[tuple[Move, Shift]]] = defaultdict(list)
    uncommon = _uncommon(scope.moves)
    for move in moves:
        pooled = defaultdict(list)
        for measure, shift in move.tally.shifts if move.tally else ():
            # A fix is renewed by itself, and must not hide a slide in the other cases.
            if shift.variance and not move.was_fixed_on(measure.name):
                shifts[measure].append((move, shift))
                if measure.name in uncommon:
                    pooled[measure._replace(name=UNCOMMON)].append(shift)
        for measure, found in pooled.items():
            shifts[measure].append((move, joint_shift(found)))
    changes = []
    for measure, varied in sorted(shifts.items()):
        fall, gain = p_moved((shift, moves[move]) for move, shift in varied)
        alpha, doubt = scope.share * MEAN_ALPHA / len(shifts), scope.share * MEAN_DOUBT
        changes.append(MeanChange(scope.name, measure, fall, gain, alpha, doubt, [move for move, _ in varied]))
    return changes


def _uncommon(moves: Mapping[Move, int]) -> set[str]:
    having: Counter[str] = Counter()
    for move, cases in moves.items():
        for name in {id.name for id in move.tally.shared} if move.tally else ():
            having[name] += cases
    paired = sum(cases for move, cases in moves.items() if move.tally)
    names = {name for name, cases in having.items() if 2 * cases < paired}
    return names if len(names) > 1 else set()
