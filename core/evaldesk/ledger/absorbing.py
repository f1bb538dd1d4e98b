"""Copying into one ledger all that another holds besides its runs. Doing so twice adds nothing."""

from dataclasses import replace

from evaldesk.ledger.approvals import get_approvals, hash_of, next_in_chain
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.runs import save_sources
from evaldesk.ledger.schema import table_names
from evaldesk.ledger.texts import packed, unpack

_OF_RUNS = {"runs", "cases", "inputs", "samples", "scores", "texts"}


def absorb_records(ledger: Ledger, other: Ledger) -> None:
    """The other's runs must be here already."""
    with ledger.transaction(durable=True):
        for key, text in other.stream(f"select hash, {packed('text')} from sources"):
            save_sources(ledger, {key: unpack(text)})
        for table in table_names():
            if table not in (*_OF_RUNS, "sources", "approvals"):
                places = ", ".join("?" for _ in other.rows(f"pragma table_info({table})"))
                ledger.write(f"insert or ignore into {table} values ({places})", other.stream(f"select * from {table}"))
        _absorb_approvals(ledger, other)


def _absorb_approvals(ledger: Ledger, other: Ledger) -> None:
    """They join the end of the chain. One that was altered keeps its wrong hash, so that `verify` still names it."""
    known = {(each.baseline, each.at) for each in get_approvals(ledger)}
    for approval in get_approvals(other):
        if (approval.baseline, approval.at) not in known:
            linked = next_in_chain(ledger, approval)
            is_sound = approval.hash == hash_of(approval)
            ledger.append("approvals", [linked if is_sound else replace(linked, hash=approval.hash)])
