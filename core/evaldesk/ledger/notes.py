"""Where the outputs that notes are about can be found."""

from collections.abc import Collection

from evaldesk.ledger.connection import Ledger
from evaldesk.records.values import dump


def output_hashes(ledger: Ledger, run_id: str) -> list[tuple[str, str]]:
    """Each sample's case and output hash."""
    return [(id, hash) for id, hash in ledger.rows("select case_id, output_hash from samples where run = ?", [run_id])]


def newest_samples(ledger: Ledger, suite: str, hashes: Collection[str]) -> dict[str, tuple[str, str, int]]:
    """The run, case and number of each output that the ledger has, in the newest run that has it."""
    rows = ledger.rows(
        """select output_hash, runs.id, case_id, number from samples cross join runs on runs.id = samples.run
           where output_hash in (select value from json_each(?)) and suite = ? order by started_at, number desc""",
        [dump(list(hashes)), suite],
    )
    return {hash: (run, case_id, number) for hash, run, case_id, number in rows}
