"""Which outputs stand rejected."""

from collections import defaultdict
from collections.abc import Sequence

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.reviews import DecidedOutput, decisions_on, outputs_of_rejects
from evaldesk.records.reviews import Reject


def standing_rejects(
    ledger: Ledger, suite: str, inherited: Sequence[Reject], before: str | None = None
) -> list[Reject]:
    """The ledger's and those of baseline.json. Each stands until its reviewer decides again on the same output."""
    by_decision = defaultdict(list)
    for each in outputs_of_rejects(ledger, suite):
        by_decision[each.decision].append(each)
    rejects = [Reject(each.output_hash, each.reviewer, each.at) for its in by_decision.values() for each in _meant(its)]
    rejects = [each for each in [*rejects, *inherited] if not before or each.at < before]
    latest = {(each.output_hash, each.reviewer): each for each in sorted(rejects, key=lambda each: each.at)}
    for said in decisions_on(ledger, suite, {each.output_hash for each in rejects}) if rejects else ():
        reject = latest.get((said.output_hash, said.reviewer))
        if reject and said.choice != "reject" and reject.at < said.at and (not before or said.at < before):
            del latest[said.output_hash, said.reviewer]
    return sorted(latest.values())


def _meant(outputs: list[DecidedOutput]) -> list[DecidedOutput]:
    """A reject is of a case, and a fix must not be blocked for the good outputs among its samples."""
    return [each for each in outputs if each.failed] or [each for each in outputs if not each.approved] or outputs
