"""Where people rejected outputs, failed them or gave them a score."""

from collections import defaultdict

from evaldesk.ledger.connection import Ledger

_FAULTED = """select run, case_id, sample, output_hash from labels
              where suite = ?1 and (verdict = 'fail' or score is not null)
              union select run, case_id, null, null from decisions where suite = ?1 and choice = 'reject'"""


def faulted_cases(ledger: Ledger, suite: str, like_run: str) -> dict[str, dict[str, dict[int, set[str]]]]:
    """By run and case, the hashes under which samples were labelled. A case must have an id or input of `like_run`."""
    found: dict[str, dict[str, dict[int, set[str]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    sql = f"""select faulted.* from ({_FAULTED}) as faulted
              cross join cases on cases.run = faulted.run and id = case_id cross join inputs using (fingerprint)
              where exists (select 1 from cases where run = ?2 and id = case_id)
              or input in (select input from cases cross join inputs using (fingerprint) where run = ?2)"""
    for run_id, case_id, sample, output_hash in ledger.rows(sql, [suite, like_run]):
        found[run_id][case_id][sample].add(output_hash)
    return found


def has_faults(ledger: Ledger, suite: str) -> bool:
    return bool(ledger.rows(f"{_FAULTED} limit 1", [suite]))


def runs_with_several_outputs(ledger: Ledger, suite: str, case_id: str, most: int) -> list[str]:
    """Of that case, newest first."""
    sql = """select id from runs where suite = ?1
             and (select count(distinct output_hash) from samples where run = runs.id and case_id = ?2) > 1
             order by started_at desc limit ?3"""
    return [run_id for (run_id,) in ledger.rows(sql, [suite, case_id, most])]
