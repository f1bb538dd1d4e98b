"""What keeps a run from being pruned, besides people's records. It is kept among the sources, by the run's id."""

from collections.abc import Iterable

from evaldesk.ledger.connection import Ledger
from evaldesk.records.values import now

ARRIVED = "arrived:"
"""The run is older than its place in this ledger, as imported traces are."""
IN_SHEET = "sheet:"
"""Its outputs went out in a sheet, whose labels will need them."""


def add_holds(ledger: Ledger, kind: str, run_ids: Iterable[str]) -> None:
    ledger.write("insert or ignore into sources values (?, ?)", [(kind + id, now()) for id in run_ids])


def held_runs(ledger: Ledger, kind: str, since: str = "") -> set[str]:
    rows = ledger.rows(f"select hash from sources where hash glob '{kind}*' and text >= ?", [since])
    return {key.removeprefix(kind) for (key,) in rows}
