"""Cases whose regressions are excused for a while. Guards, rejects, floors and errors still count."""

from collections.abc import Iterator
from dataclasses import replace

from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.verdict import Reason


def without_excused(facts: Facts) -> Facts:
    excused = {id for id in facts.policy.quarantine if not _obstacle(facts, id)}
    if not excused:
        return facts
    kept = [change for change in facts.comparison.changes if change.id not in excused]
    before = {change.id: change.baseline for change in kept if change.baseline}
    after = {change.id: change.candidate for change in kept if change.candidate}
    return replace(facts, comparison=compare_cases(before, after))


def reasons(facts: Facts) -> Iterator[Reason]:
    for id, entry in facts.policy.quarantine.items():
        change = facts.comparison.by_id.get(id)
        if not (change and change.candidate):
            continue
        if obstacle := _obstacle(facts, id):
            yield Reason("pass", "quarantine_void", f"{id} counts as usual: its quarantine {obstacle}.")
        else:
            finding = f"{id} passed {change.move.after}, and is in quarantine until {entry.until}: {entry.reason}"
            yield Reason("pass", "quarantined", finding)


def _obstacle(facts: Facts, id: str) -> str | None:
    entry, change = facts.policy.quarantine[id], facts.comparison.by_id.get(id)
    if entry.has_expired:
        return f"ended on {entry.until}"
    if not facts.baseline or facts.baseline.gate.get("quarantine", {}).get(id) != entry.written():
        return "has not been approved"
    if not (change and change.baseline and change.candidate) or change.move.state == "edited":
        return "is of a case that differs from the one approved"
    return "cannot excuse a critical case" if change.critical else None
