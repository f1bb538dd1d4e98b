"""What every kind of target offers."""

from abc import ABC, abstractmethod

from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer
from evaldesk.workers.pool import Returned


class Target(ABC):
    can_repeat = True
    """Whether further samples can be drawn at will."""

    def __init__(self) -> None:
        self.files: dict[str, bool] = {}
        """Each of the project's files that the target has touched, and whether it only read it."""

    async def start(self) -> None:  # noqa: B027
        """Raises StopRun if the target cannot start."""

    @abstractmethod
    async def answer(self, case: Case, number: int) -> Answer:
        """A crash or outage is part of the answer. Raises StopRun when no further call can succeed."""

    def samples_of(self, case: Case) -> int:
        return case.repeats

    async def close(self) -> None:  # noqa: B027
        pass

    def note_files(self, returned: Returned) -> None:
        for path in returned.read:
            self.files.setdefault(path, True)
        for path in returned.written:
            self.files[path] = False
