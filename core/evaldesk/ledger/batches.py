"""Message Batches that a run has paid for and not yet used."""

from dataclasses import dataclass

from evaldesk.ledger.connection import Ledger


@dataclass(frozen=True, slots=True)
class BatchBook:
    """The batches of one run's target, or of its judge."""

    ledger: Ledger
    run: str
    role: str

    def entries(self) -> list[tuple[str, int, str | None]]:
        sql = "select at, requests, id from batches where run = ? and role = ? order by at"
        return self.ledger.rows(sql, [self.run, self.role])

    def note(self, at: str, requests: int, id: str | None) -> None:
        row = self.run, self.role, at, requests, id
        self.ledger.write("insert or replace into batches values (?, ?, ?, ?, ?)", [row], durable=True)

    def clear(self) -> None:
        self.ledger.write("delete from batches where run = ? and role = ?", [(self.run, self.role)])
