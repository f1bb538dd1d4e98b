"""A file of recorded outputs as the target."""

from pathlib import Path

from evaldesk.files.fields import chosen_rows, require_field
from evaldesk.files.tables import read_table
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer
from evaldesk.targets.base import Target
from evaldesk.targets.episodes import Episode
from evaldesk.targets.rows import FIELDS, NO_OUTPUT, RecordedRow, rows_by_case, same_input


class RecordedTarget(Target):
    can_repeat = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: dict[str, list[RecordedRow]] = {}

    async def start(self) -> None:
        table = chosen_rows(read_table(self._path, FIELDS))
        require_field(table, "output", str(self._path))
        self._rows = rows_by_case(table, {})

    async def answer(self, episode: Episode) -> Answer:
        """A row holds the whole of a conversation."""
        episode.on_reply(answer := await self.reply(episode))
        return answer

    async def reply(self, episode: Episode) -> Answer:
        case, number = episode.case, episode.number
        rows = self._rows.get(case.id, [])
        if number >= len(rows):
            return Answer(outage=f"{self._path.name} has no row for it.")
        _, fields, answer = rows[number]
        if not same_input(fields.get("input"), case.input):
            return Answer(outage=f"Its row in {self._path.name} answers another input. Record it again.")
        return answer if answer.has_output or answer.failure or answer.outage else Answer(outage=NO_OUTPUT)

    def samples_of(self, case: Case) -> int:
        return len(self._rows.get(case.id, [])) or 1
