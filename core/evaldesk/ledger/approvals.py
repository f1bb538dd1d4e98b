"""The hash chain of approvals, and the baselines that they wrote."""

from dataclasses import asdict, replace

from evaldesk.ledger.connection import Ledger
from evaldesk.records.baselines import Baseline
from evaldesk.records.reviews import Approval
from evaldesk.records.values import digest, encodable


def hash_of(approval: Approval) -> str:
    return digest(asdict(replace(approval, hash="")), 64)


def add_approval(ledger: Ledger, baseline: Baseline, text: str) -> Approval:
    with ledger.transaction(durable=True):
        approval = Approval(
            number=0,
            suite=baseline.suite,
            run=baseline.run,
            reviewer=encodable(baseline.approved_by),
            reason=encodable(baseline.reason),
            at=baseline.approved_at,
            baseline=baseline.hash,
            parent=baseline.parent,
            previous=None,
            hash="",
        )
        approval = next_in_chain(ledger, approval)
        keep_baseline(ledger, baseline.hash, text)
        ledger.append("approvals", [approval])
    return approval


def next_in_chain(ledger: Ledger, approval: Approval) -> Approval:
    previous = ledger.value("select hash from approvals order by number desc limit 1")
    linked = replace(approval, number=approvals_ever(ledger) + 1, previous=previous)
    return replace(linked, hash=hash_of(linked))


def get_approvals(ledger: Ledger, suite: str | None = None) -> list[Approval]:
    """Oldest first, which is not the chain's order where two ledgers were merged."""
    return ledger.records(Approval, "approvals where ?1 is null or suite = ?1 order by at, number", [suite])


def approvals_ever(ledger: Ledger) -> int:
    """SQLite's own counter, which still counts rows that were deleted."""
    return int(ledger.value("select seq from sqlite_sequence where name = 'approvals'") or 0)


def keep_baseline(ledger: Ledger, baseline_hash: str, text: str) -> None:
    ledger.write("insert or ignore into baselines values (?, ?)", [(baseline_hash, text)])


def baseline_texts(ledger: Ledger, hash_start: str) -> list[str]:
    sql = "select text from baselines where hash between ?1 and ?1 || 'g'"
    return [text for (text,) in ledger.rows(sql, [hash_start])]
