"""A run's decisions, with running counts, so that no key has to go through them all."""

from collections import Counter
from collections.abc import Mapping

from evaldesk.records.reviews import Choice

Changes = Mapping[str, Choice | None]
"""By case. None takes a decision back."""


class Choices:
    def __init__(self) -> None:
        self.made: dict[str, Choice] = {}
        """Including those that are still being saved."""
        self.wanting: set[str] = set()
        """The cases that need a decision, made or not."""
        self.undecided: set[str] = set()
        self.rejected: set[str] = set()
        self.rejections = 0
        """Grows whenever `rejected` changes."""
        self.by_cause: Counter[str | None] = Counter()
        """How many of each cause's cases are decided, and under None, of all causes'."""
        self._causes: Mapping[str, str] = {}

    def want(self, wanting: set[str]) -> None:
        self.wanting, self.undecided = wanting, wanting - self.made.keys()

    def count_by(self, causes: Mapping[str, str]) -> None:
        self._causes = causes
        self.by_cause = Counter(causes[id] for id in causes.keys() & self.made.keys())
        self.by_cause[None] = self.by_cause.total()

    def changes_to(self, saved: Mapping[str, Choice]) -> Changes:
        """Safe on any thread."""
        return {id: saved.get(id) for id, _ in dict(self.made).items() ^ saved.items()}

    def apply(self, changes: Changes) -> None:
        for id, choice in changes.items():
            before = self.made.pop(id, None)
            if choice:
                self.made[id] = choice
            _keep(self.undecided, id, id in self.wanting and not choice)
            _keep(self.rejected, id, choice == "reject")
            self.rejections += (before == "reject") != (choice == "reject")
            if id in self._causes:
                self.by_cause.update(dict.fromkeys((self._causes[id], None), bool(choice) - bool(before)))


def _keep(ids: set[str], id: str, belongs: bool) -> None:
    (ids.add if belongs else ids.discard)(id)
