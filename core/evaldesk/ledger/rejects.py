"""Which outputs stand rejected."""

from collections import defaultdict
from collections.abc import Sequence

from evaldesk.ledger.connection import Ledger
from evaldesk.records.reviews import Choice, Decision, Reject
from evaldesk.records.values import dump

_History = list[tuple[str, Choice | None]]
"""One reviewer's decisions on one case of one run, with their times, oldest first."""


def standing_rejects(
    ledger: Ledger, suite: str, inherited: Sequence[Reject], before: str | None = None
) -> list[Reject]:
    """The ledger's and those of baseline.json. Each stands until its reviewer decides again on the same output."""
    own = [
        Reject(output_hash, each.reviewer, each.at)
        for each in ledger.records(Decision, "decisions where suite = ? and choice = 'reject'", [suite])
        for output_hash in _outputs_of(ledger, each)
    ]
    rejects = [each for each in [*own, *inherited] if not before or each.at < before]
    latest = {(each.output_hash, each.reviewer): each for each in sorted(rejects, key=lambda each: each.at)}
    for (output_hash, reviewer, _, _), history in _decisions_on(ledger, suite, rejects, before).items():
        if (reject := latest.get((output_hash, reviewer))) and _lifts(history, reject):
            del latest[output_hash, reviewer]
    return sorted(latest.values())


def _decisions_on(
    ledger: Ledger, suite: str, rejects: Sequence[Reject], before: str | None
) -> dict[tuple[str, ...], _History]:
    """By output, reviewer, run and case."""
    sql = """select distinct output_hash, reviewer, run, case_id, at, choice
             from decisions cross join samples using (run, case_id)
             where suite = ?1 and output_hash in (select value from json_each(?2)) and (?3 is null or at < ?3)
             order by at"""
    hashes, histories = dump([each.output_hash for each in rejects]), defaultdict(list)
    for *key, at, choice in ledger.rows(sql, [suite, hashes, before]) if rejects else ():
        histories[tuple(key)].append((at, choice))
    return histories


def _lifts(history: _History, reject: Reject) -> bool:
    """A later accept does while it stands. So does a withdrawal, unless all that it takes back is an accept."""
    (at, choice), made = history[-1], [each for _, each in history if each]
    if at <= reject.at or choice == "reject":
        return False
    return choice == "accept" or made[-1:] != ["accept"] or (reject.at, "reject") in history


def _outputs_of(ledger: Ledger, reject: Decision) -> set[str]:
    """They are worked out again if the case has none of them, as after a rescore that corrects `expected`."""
    sql = "select output_hash from samples where run = ? and case_id = ?"
    recorded = set(reject.outputs.split())
    present = (output_hash for (output_hash,) in ledger.rows(sql, [reject.run, reject.case_id]))
    return recorded.union(outputs_to_reject(ledger, reject)) if recorded.isdisjoint(present) else recorded


def outputs_to_reject(ledger: Ledger, reject: Decision) -> list[str]:
    """A reject is of a case, and a fix must not be blocked for the good outputs among its samples."""
    outputs = ledger.rows(
        """select distinct output_hash,
               exists (select 1 from scores where run = ?2 and case_id = ?3 and sample = s.number and verdict = 'fail')
               or exists (select 1 from labels
                          where output_hash = s.output_hash and suite = ?1 and verdict = 'fail' and at < ?4),
               exists (select 1 from samples where output_hash = s.output_hash
                       and run in (select run from approvals where suite = ?1 and at < ?4))
           from samples s where run = ?2 and case_id = ?3""",
        [reject.suite, reject.run, reject.case_id, reject.at],
    )
    failing = {output_hash for output_hash, has_failed, _ in outputs if has_failed}
    new = {output_hash for output_hash, _, was_approved in outputs if not was_approved}
    # A failure that was approved before does not show what the reviewer meant.
    meant = failing if failing & new else failing | new
    return sorted(meant or {output_hash for output_hash, _, _ in outputs})
