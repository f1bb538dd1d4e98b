"""What the samples are too few to show."""

from collections.abc import Iterator

from evaldesk.comparison.differences import target_differences
from evaldesk.comparison.moves import Move
from evaldesk.comparison.rules.facts import Facts, about
from evaldesk.comparison.tallies import DEEP_ENOUGH
from evaldesk.comparison.verdict import Reason
from evaldesk.comparison.weighing import SAG
from evaldesk.records.baselines import Baseline
from evaldesk.records.scorers import names_of
from evaldesk.records.text import counted, listed, points
from evaldesk.suite.policy import DEEP

_WORTH_SAYING = 0.15


def reasons(facts: Facts) -> Iterator[Reason]:
    if facts.baseline is None:
        return
    comparison, least = facts.comparison, min(facts.policy.depth, DEEP_ENOUGH)
    if facts.policy.max_drop and facts.baseline.run != facts.run.id:
        yield from _max_drop(facts, facts.policy.max_drop)
    if thin := comparison.where(lambda move: move.tally and move.before.scored < least):
        finding = f"The baseline is thin: it holds fewer than {least} samples of {counted(len(thin), 'case')}"
        if any(change.move.suspect for change in thin):
            finding += ", so a case that had passed by luck looks like one that broke."
        else:
            finding += ", so it shows little of the agent's noise."
        yield Reason("pass", "thin_baseline", finding, _cure(facts, DEEP))
    elif sagged := comparison.where(_outruns_baseline):
        samples = min(change.move.after.scored for change in sagged)
        what = "passed less often, which the baseline has too few samples to tell from luck"
        yield about(
            "pass",
            "thin_baseline",
            sagged,
            what,
            f"To find out: evaldesk baseline deepen {facts.folder} --samples {samples}",
        )
    yield from _means_unknown(facts, facts.baseline)


def _outruns_baseline(move: Move) -> bool:
    """It has many samples, and more of them would tell no more. Those drawn because it looked bad tend to be low."""
    least = _WORTH_SAYING if move.planned.scored >= 2 * move.before.scored else SAG
    return move.state == "flaky" and move.after.scored >= 2 * move.before.scored and move.drop >= least


def _means_unknown(facts: Facts, baseline: Baseline) -> Iterator[Reason]:
    tallies = [move.tally for move in facts.comparison.by_move if move.tally and move.tally.lacks_numbers]
    if not tallies:
        return
    lacking = names_of(id for tally in tallies for id in tally.lacks_numbers)
    finding = f"The baseline holds no numbers for {listed(lacking)}, so a fall in the mean score would not show."
    # A case that always failed may have had no number to give.
    had_numbers = any(tally.whole.before[0] for tally in tallies)
    if had_numbers and baseline.provenance.target and target_differences(baseline.provenance, facts.run.provenance):
        advice = f"Sample the approved target again, then gate again: evaldesk baseline deepen {facts.folder}"
        yield Reason("review", "means_unknown", finding, advice)
    else:
        yield Reason("pass", "means_unknown", finding, _cure(facts, DEEP))


def _max_drop(facts: Facts, limit: float) -> Iterator[Reason]:
    drop, allowed = facts.comparison.total.drop, f"max_drop allows {points(limit)}"
    if drop is None:
        finding = f"No case can be compared with the baseline, and {allowed}."
        yield Reason("review", "max_drop_unknown", finding, "Review and approve the run.")
    elif drop.low > limit:
        finding = f"The pass rate fell by at least {points(drop.low)}, and {allowed}."
        yield Reason("hold", "max_drop", finding, "Fix it, or review and approve the run.")
    elif drop.high > limit:
        samples = drop.samples_to_rule_out(limit)
        finding = f"A fall of more than {points(limit)}, which max_drop forbids, is neither ruled out nor shown."
        finding += f" For an unchanged agent that takes about {counted(samples, 'sample')} a case on each side."
        depth = min(sum(move.tally.whole.before) for move in facts.comparison.by_move if move.tally)
        cure = _cure(facts, samples) if depth < samples else f"Run: evaldesk gate {facts.folder} --repeats {samples}"
        yield Reason("review", "max_drop_unknown", finding, cure)


def _cure(facts: Facts, samples: int) -> str:
    """Only the approved target can add to its own counts."""
    assert facts.baseline
    if all(move.planned.scored >= samples for move in facts.comparison.by_move if move.tally):
        return f"This run is deep enough. Review it, then: evaldesk approve {facts.run.id} --reason TEXT"
    if facts.baseline.provenance.target and not facts.approved_has_changed:
        option = "" if samples == DEEP else f" --samples {samples}"
        return f"Deepen it: evaldesk baseline deepen {facts.folder}{option}"
    if facts.run.is_imported:
        return f"Approve a run that has {samples} samples a case."
    return f"Approve a deeper run: evaldesk gate {facts.folder} --repeats {samples}"
