"""What people found earlier, and what the two sides could not be compared on."""

from collections.abc import Iterator
from shlex import quote

from evaldesk.comparison.differences import target_differences
from evaldesk.comparison.pairing import Change
from evaldesk.comparison.renewal import labelled_in_place_of_numbers
from evaldesk.comparison.rules.facts import Facts, about
from evaldesk.comparison.verdict import Reason
from evaldesk.records.scorers import TARGET, ScorerId, without_turn
from evaldesk.records.text import counted, listed


def reasons(facts: Facts) -> Iterator[Reason]:
    if excused := facts.comparison.where(lambda move: move.tally and move.tally.is_excused):
        has_no_number = labelled_in_place_of_numbers(facts.comparison)
        advice = "A label without a score is left out of the mean." if has_no_number else ""
        yield about("pass", "judge_overruled", excused, "took a reviewer's label in place of the judge's score", advice)
    superseded = facts.comparison.where(lambda move: move.tally and move.tally.is_superseded)
    if unlike := [change for change in superseded if change.move.state == "regressed"]:
        what = "regressed on the judge's own scores, against a baseline that reviewers labelled"
        yield about("pass", "judge_overruled", unlike, what, "If the judge is wrong again, label these outputs too.")
    if open_ids := [incident.id for incident in facts.incidents]:
        finding = f"{counted(len(open_ids), 'incident')} open, from other outputs than this run's: {listed(open_ids)}."
        advice = "Resolve each (evaldesk incident resolve ID --note TEXT), or label its output as a pass."
        yield Reason("block", "open_incidents", finding, advice)
    if changes := _not_compared(facts):
        advice = f"Score the baseline's outputs again (evaldesk rescore {facts.run.id}), or review and approve the run."
        yield about("undecided", "not_compared", changes, "cannot be compared, since a check or rubric changed", advice)
    elif edited := _edited_with_the_target(facts):
        finding = f"The target changed along with {listed(edited)}, so a fall in those scores would not show."
        yield Reason("review", "means_unknown", finding, f"To compare them first: evaldesk rescore {facts.run.id}")
    for rubric, ids in facts.unconfirmed.items():
        finding = f"People passed {counted(len(ids), 'case')} under another wording of {rubric.name}: {listed(ids)}."
        confirm = f"If that still holds: evaldesk rubric confirm {facts.folder} {quote(without_turn(rubric.name))}"
        advice = "Label them again." if rubric.is_inline else confirm
        yield Reason("pass", "labels_unconfirmed", finding, advice, tuple(ids))
    for rubric, ids in facts.disputed.items():
        finding = f"Reviewers tie on {counted(len(ids), 'case')} that {rubric.name} passed: {listed(ids)}."
        advice = f"One more label settles each: evaldesk queue {facts.folder} {quote(rubric.name)} --disputes"
        yield Reason("review" if rubric in facts.run.guards else "pass", "disputed", finding, advice, tuple(ids))


def _not_compared(facts: Facts) -> list[Change]:
    """The cases that fail a scorer which took another's place, or all of them if no scorer at all is shared."""
    edited = facts.comparison.where(lambda move: move.state == "edited")
    unlike, unshared = [], []
    for change in edited:
        before, after = change.baseline, change.candidate
        if before and after and before.fingerprint == after.fingerprint and before.scorers and after.scorers:
            then, now = (set(map(_identity, side.scorers)) for side in (before, after))
            if then - now and any(id != TARGET and _identity(id) not in then for id in change.move.failing):
                unlike.append(change)
            if then.isdisjoint(now):
                unshared.append(change)
    paired = sum(1 for change in facts.comparison.changes if change.baseline and change.candidate) if unshared else 0
    return unshared if unshared and len(unshared) == paired else unlike


def _edited_with_the_target(facts: Facts) -> list[str]:
    """The scorers that give numbers, whose new version has not read the baseline's outputs."""
    if not (facts.baseline and target_differences(facts.baseline.provenance, facts.run.provenance)):
        return []
    names = set()
    for change in facts.comparison.where(lambda move: move.state == "edited"):
        before, after = change.baseline, change.candidate
        if before and after and before.fingerprint == after.fingerprint:
            graded = {id for each in before.scorecards for id, _ in each.values} - after.scorers
            names |= {id.name for id in graded} & {id.name for id in after.scorers}
    return sorted(names)


def _identity(scorer: ScorerId) -> object:
    return scorer.version if scorer.has_hash else scorer
