"""A file of recorded outputs as the target."""

from collections import defaultdict
from pathlib import Path

from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer
from evaldesk.records.values import as_text
from evaldesk.suite.tables import read_table
from evaldesk.targets.answers import unwrap
from evaldesk.targets.base import Target


class RecordedTarget(Target):
    can_repeat = False

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._answers: dict[str, list[Answer]] = defaultdict(list)

    async def start(self) -> None:
        table = read_table(self._path, ("id", "output"))
        for index, row in enumerate(table.rows):
            try:
                self._answers[as_text(row["id"])].append(unwrap(row))
            except (ValueError, KeyError) as error:
                raise EvaldeskError(f"{table.where([index])}: {error}") from None

    async def answer(self, case: Case, number: int) -> Answer:
        answers = self._answers[case.id]
        return answers[number] if number < len(answers) else Answer(outage=f"{self._path.name} has no row for it.")

    def samples_of(self, case: Case) -> int:
        return len(self._answers[case.id]) or 1
