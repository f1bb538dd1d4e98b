"""Win rates, and how far a judge's preferences can be trusted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evaldesk.records.preferences import Orders, Winner
from evaldesk.stats.intervals import Interval, paired_difference, wilson

_FOR_SECOND: dict[Winner | None, int] = {"first": -1, "tie": 0, "second": 1}


class PreferenceTally(NamedTuple):
    """Of the second side."""

    wins: int
    losses: int
    ties: int

    @classmethod
    def of(cls, winners: Iterable[Winner | None]) -> "PreferenceTally":
        counts = Counter(winners)
        return cls(counts["second"], counts["first"], counts["tie"])

    @property
    def win_rate(self) -> Interval | None:
        """A tie is half a win."""
        return _share({1: self.wins, -1: self.losses, 0: self.ties})


class Proportion(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, trials: Iterable[bool]) -> "Proportion":
        counts = Counter(trials)
        return cls(counts[True], counts.total())

    @property
    def rate(self) -> Interval | None:
        return wilson(self.hits, self.total) if self.total else None


class JudgedPair(NamedTuple):
    orders: Orders
    people: Winner | None
    longer: Winner


class JudgeHabits(NamedTuple):
    flips: Proportion
    first_shown: Interval | None
    """The win rate of whichever answer was shown first."""
    longer: Proportion
    longer_by_people: Proportion
    agreement: Proportion
    """Of its verdicts from both orders, with people's choices."""
    agreement_by_order: Proportion
    """Of each single reply."""


def habits_of(pairs: Sequence[JudgedPair]) -> JudgeHabits:
    """From pairs whose answers differ."""
    whole = [pair for pair in pairs if pair.orders.winner]
    # The two replies on a pair are not independent, so each pair counts once.
    leans = Counter((_FOR_SECOND[pair.orders.swapped] - _FOR_SECOND[pair.orders.straight]) / 2 for pair in whole)
    return JudgeHabits(
        flips=Proportion.of(pair.orders.straight != pair.orders.swapped for pair in whole),
        first_shown=_share(leans),
        longer=_to_longer((pair.orders.winner, pair.longer) for pair in whole),
        longer_by_people=_to_longer((pair.people, pair.longer) for pair in whole),
        agreement=Proportion.of(pair.orders.winner == pair.people for pair in whole if pair.people),
        agreement_by_order=Proportion.of(
            reply == pair.people for pair in pairs for reply in pair.orders if reply and pair.people
        ),
    )


def _to_longer(pairs: Iterable[tuple[Winner | None, Winner]]) -> Proportion:
    return Proportion.of(winner == longer for winner, longer in pairs if winner and "tie" not in (winner, longer))


def _share(leads: dict[float, int]) -> Interval | None:
    """From how many pairs show each lead, from -1 to 1."""
    return Interval(*((1 + lead) / 2 for lead in paired_difference(leads))) if any(leads.values()) else None
