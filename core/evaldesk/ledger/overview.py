"""Cheap looks at a ledger that is being written to."""

from collections import defaultdict
from typing import Any

from evaldesk.ledger.connection import Ledger
from evaldesk.records.samples import Failure
from evaldesk.records.scorers import read_id

_RECORDS = ("annotations", "decisions", "approvals", "resolutions")


def suite_stamps(ledger: Ledger) -> dict[str, int]:
    """For each suite that has runs, a number that changes with them and their reviews, but not with progress."""
    facts: dict[str, list[Any]] = defaultdict(list)
    settled = "iif(status = 'running', '', provenance || summary || progress)"
    for suite, *run in ledger.rows(f"select suite, id, status, finished_at, {settled} from runs"):
        facts[suite] += run
    for table in _RECORDS:
        for suite, records in ledger.rows(f"select suite, count(*) from {table} group by suite"):
            if suite in facts:
                facts[suite] += table, records
    return {suite: hash(tuple(values)) for suite, values in facts.items()}


def running_ids(ledger: Ledger) -> list[str]:
    """Oldest first. The process of any of them may have died."""
    return [id for (id,) in ledger.rows("select id from runs where status = 'running' order by started_at")]


def latest_failures(ledger: Ledger, run_id: str, most: int) -> list[Failure]:
    """Of the samples that last failed or errored, newest first.

    It reads backwards from the ledger's last sample, so ask for no more than the run has.
    """
    rows = ledger.rows(
        """with bad as (
               select samples.rowid as saved, case_id, number, scorers from samples
               cross join cases on cases.run = ?1 and id = case_id
               where +samples.run = ?1 and scorecard not like '%",[],[]%' order by saved desc limit ?2)
           select bad.case_id, max(verdict), scorer, reason from bad
           cross join scores on run = ?1 and scores.case_id = bad.case_id and sample = number
           where verdict != 'pass' and (scorer = 'target' or scorer in (select value from json_each(scorers)))
           group by saved order by saved desc""",
        [run_id, most],
    )
    return [Failure(case_id, verdict, read_id(scorer), reason) for case_id, verdict, scorer, reason in rows]


def group_means(ledger: Ledger, run_id: str) -> dict[str, tuple[float | None, float | None]]:
    """Each group's mean latency and cost for a planned sample."""
    rows = ledger.rows(
        'select "group", avg(latency), avg(cost) from cases cross join samples on samples.run = cases.run '
        "and case_id = id where cases.run = ? and purpose = 'planned' group by 1",
        [run_id],
    )
    return {group: (latency, cost) for group, latency, cost in rows}
