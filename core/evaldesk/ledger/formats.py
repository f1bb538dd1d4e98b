"""A ledger that creates its tables, or migrates them, when it is first used."""

import sqlite3
from pathlib import Path

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.schema import FORMAT, create_tables


def ledger_at(path: Path, worktree: str = "") -> Ledger:
    return Ledger(path, _bring_up_to_date, worktree)


def _bring_up_to_date(ledger: Ledger, connection: sqlite3.Connection) -> None:
    # Another process may have done it while this one waited for the lock.
    found = ledger.value("pragma user_version")
    if found == 0:
        create_tables(connection)
    elif found < FORMAT:
        # sqlite-utils imports pandas and numpy where it finds them, which most commands cannot wait for.
        from evaldesk.ledger.migrations import migrate

        migrate(ledger, connection)
    connection.execute(f"pragma user_version = {max(found, FORMAT)}")
