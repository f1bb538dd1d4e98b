"""What it takes to carry a run, or some of its cases, between ledgers."""

from evaldesk.ledger.connection import Ledger


def positions(ledger: Ledger, run_id: str) -> dict[str, int]:
    """Each case's place in its run, in order."""
    return dict(ledger.rows("select id, position from cases where run = ? order by position", [run_id]))


def case_ids(ledger: Ledger, run_id: str) -> set[str]:
    return set(positions(ledger, run_id))


def is_finished(ledger: Ledger, run_id: str) -> bool:
    """Whether every sample has its scores, and every case that was begun has all its planned samples."""
    return not ledger.value(
        """select 1 from samples where run = ?1 and scorecard is null
           union all select 1 from cases where run = ?1 and scorecards is not null and repeats >
               (select count(*) from samples where run = ?1 and case_id = id and purpose = 'planned') limit 1""",
        [run_id],
    )
