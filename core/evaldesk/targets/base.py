"""What every kind of target offers."""

from abc import ABC, abstractmethod

from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer
from evaldesk.targets.episodes import Episode


class Target(ABC):
    can_repeat = True
    """Whether further samples can be drawn at will."""

    async def start(self) -> None:  # noqa: B027
        """Raises StopRun if the target cannot start."""

    async def answer(self, episode: Episode) -> Answer:
        """A crash or outage is part of the answer. Raises StopRun when no further call can succeed."""
        return await episode.play(self.reply)

    @abstractmethod
    async def reply(self, episode: Episode) -> Answer:
        """To what the user has just said."""

    def samples_of(self, case: Case) -> int:
        return case.repeats

    async def close(self) -> None:  # noqa: B027
        pass
