"""Checking the ledger's file, and freeing space in it."""

import time
from collections.abc import Collection

from evaldesk.ledger.answers import TEXT_COLUMNS
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.holds import ARRIVED, IN_SHEET
from evaldesk.ledger.judge_cache import expiry
from evaldesk.ledger.locks import lock_path
from evaldesk.ledger.origins import ORIGINS
from evaldesk.ledger.privacy import OWN, PHRASES, PRUNED, SECRET
from evaldesk.ledger.runs import FINAL
from evaldesk.records.values import dump

_LOCK_GRACE_SECONDS = 3600
_PACKED = {
    "samples": TEXT_COLUMNS,
    "inputs": ("input", "expected", "context", "details"),
    "cases": ("fields",),
    "sources": ("text",),
}
_GONE = "(select value from json_each(?1))"
_LEFTOVERS = {
    "inputs": f"inputs where fingerprint not in (select fingerprint from cases where run not in {_GONE})",
    "texts": f"""sources where hash not glob '{SECRET}*' and hash not glob '{IN_SHEET}*'
        and hash not glob '{PRUNED}*' and hash not glob '{OWN}*' and hash not glob '{ORIGINS}*'
        and hash not glob '{ARRIVED}*' and replace(hash, '{PHRASES}', '') not in (
        select value from json_each(?2) union
        select '{FINAL}' || id from runs where id not in {_GONE} union
        select value from runs, json_each(provenance, '$.target') where runs.id not in {_GONE} union
        select value from runs, json_each(provenance, '$.private') where runs.id not in {_GONE} union
        select value from runs, json_each(provenance, '$.scoring_files') where runs.id not in {_GONE} union
        select value from runs, json_each(provenance, '$.local') where runs.id not in {_GONE} union
        select value from runs, json_each(provenance, '$.files') where runs.id not in {_GONE})""",
    "verdicts": "judge_cache where at <= ?3",
}

_KEPT = "kind != 'read' and not (kind = 'preference' and by_model)"


def damage(ledger: Ledger) -> list[str]:
    """SQLite's own findings."""
    return [finding for (finding,) in ledger.rows("pragma quick_check(5)") if finding != "ok"]


def reviewed_runs(ledger: Ledger) -> set[str]:
    """The runs that an annotation, decision, incident or approval names. Only to have read a run does not keep it."""
    tables = (f"annotations where {_KEPT}", "decisions", "incidents", "approvals")
    return {run for (run,) in ledger.rows(" union ".join(f"select run from {table}" for table in tables))}


def labelled_elsewhere(ledger: Ledger) -> set[str]:
    """For each annotation whose own run lacks its output, as in a pair or a bundle, a run that has it."""
    rows = ledger.rows(
        f"""select (select min(run) from samples where output_hash = annotations.other_hash) from annotations
           where {_KEPT} and other_hash is not null union
           select (select min(run) from samples where output_hash = annotations.output_hash) from annotations
           where {_KEPT} and not exists (
               select 1 from samples where output_hash = annotations.output_hash and run = annotations.run)"""
    )
    return {run for (run,) in rows if run}


def remove_runs(ledger: Ledger, run_ids: Collection[str], kept_texts: Collection[str], really: bool) -> dict[str, int]:
    """Remove runs with all that only they needed, and expired verdicts. Says how many of each leftover that is."""
    parameters = [dump(list(run_ids)), dump(list(kept_texts)), expiry()]
    counts = {}
    with ledger.transaction():
        if really:
            ledger.write(f"delete from runs where id in {_GONE}", [parameters[:1]])
            ledger.write(
                "delete from sources where hash = ?", [(kind + id,) for id in run_ids for kind in (ARRIVED, OWN)]
            )
            of_run = "hash > ?1 || ':' and hash < ?1 || ';'"
            ledger.write(f"delete from sources where {of_run}", [(ORIGINS + id,) for id in run_ids])
        for used, (name, rows) in enumerate(_LEFTOVERS.items(), 1):
            counts[name] = ledger.value(f"select count(*) from {rows}", parameters[:used])
            if really:
                ledger.write(f"delete from {rows}", [parameters[:used]])
        if really:
            ledger.write(f"delete from texts where id not in ({_texts_in_use()})", [()])
    return counts


def remove_locks(ledger: Ledger, staying: Collection[str], really: bool) -> int:
    """The lock files of runs that are gone. A young one may be of a run that has yet to save itself."""
    needed = {lock_path(ledger, run_id) for run_id in staying}
    files = set(lock_path(ledger, "").parent.glob("*")) - needed
    stale = [path for path in files if path.stat().st_mtime < time.time() - _LOCK_GRACE_SECONDS]
    for path in stale if really else ():
        path.unlink(missing_ok=True)
    return len(stale)


def kept_baselines(ledger: Ledger) -> list[str]:
    return [text for (text,) in ledger.rows("select text from baselines")]


def size(ledger: Ledger) -> int:
    return int(ledger.value("pragma page_count") * ledger.value("pragma page_size"))


def compact(ledger: Ledger) -> None:
    ledger.rows("vacuum")
    ledger.rows("pragma wal_checkpoint(truncate)")


def _texts_in_use() -> str:
    return " union ".join(
        f"select {column} from {table} where typeof({column}) = 'integer'"
        for table, columns in _PACKED.items()
        for column in columns
    )
