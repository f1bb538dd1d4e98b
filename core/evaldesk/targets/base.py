"""What every kind of target offers."""

from abc import ABC, abstractmethod

from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer


class Target(ABC):
    can_repeat = True
    """Whether further samples can be drawn at will."""

    async def start(self) -> None:  # noqa: B027
        """Raises StopRun if the target cannot start."""

    @abstractmethod
    async def answer(self, case: Case, number: int) -> Answer:
        """A crash or outage is part of the answer. Raises StopRun when no further call can succeed."""

    def samples_of(self, case: Case) -> int:
        return case.repeats

    async def close(self) -> None:  # noqa: B027
        pass
