"""The three lines that say whether the run can ship, why not, and what changed."""

from collections import Counter

from evaldesk.comparison.scopes import describe_rates
from evaldesk.records.baselines import Baseline
from evaldesk.records.text import listed, percent
from evaldesk.workflows.review.comparing import Review
from evaldesk_tui.lines import fit, fit_line, spread, width_of
from evaldesk_tui.looks import Line, badge
from evaldesk_tui.screens.compare.signs import sign_for, state_of
from evaldesk_tui.screens.compare.sitting import Sitting

_WIDE = 110
_GAP: Line = [("   ", "")]


def header_lines(sitting: Sitting, width: int) -> list[Line]:
    review = sitting.review
    if review is None:
        return [[], [], []]
    verdict, baseline = _verdict(sitting, review, width), review.reference.baseline
    if baseline and baseline.run == review.run.id and not sitting.choices.wanting:
        return [verdict, *_approval(sitting, review, baseline, width)]
    return [verdict, _results(sitting, review, width), _changes(sitting, review, width)]


def _approval(sitting: Sitting, review: Review, baseline: Baseline, width: int) -> list[Line]:
    """A run cannot be said to have moved against the baseline that it became."""
    rate = percent(review.comparison.total.candidate_rate)
    name: Line = [(review.run.name, "bold"), (" is the baseline", "good"), *_GAP, ("pass ", "dim"), (rate, "bold")]
    given: Line = [(f"approved by {baseline.approved_by}: ", "dim"), (baseline.reason, "")]
    return [spread(name, _key("b", "compare with another run"), width), spread(given, _newer(sitting), width)]


def _key(key: str, meaning: str) -> Line:
    return [(f"  {key}", "accent bold"), (f" {meaning}", "dim")]


def _verdict(sitting: Sitting, review: Review, width: int) -> Line:
    run, verdict = review.run, sitting.verdict
    if run.kind == "production":
        return [(" PRODUCTION ", "accent bold reverse"), (" Traces, failures first. They are never gated.", "")]
    if run.status == "running":
        done = f" {run.progress.done:,} of {run.progress.planned:,} samples. The verdict comes when it has finished."
        return [(" RUNNING ", "accent bold reverse"), (done, "")]
    if verdict is None:
        return [(" CHECKING ", "dim bold reverse"), (" Reading the suite for the gate's verdict…", "dim")]
    message = "Nothing stands in the way." if verdict.passed else verdict.reasons[0].message
    if verdict.passed and verdict.reasons:
        message += f" {verdict.reasons[0].message}"
    gated: Line = [(" Against the approved baseline:", "dim")] * bool(sitting.opened and sitting.opened.picked)
    more = f"{len(verdict.reasons)} reasons" if verdict.reasons[1:] else "why"
    left = [badge(verdict.outcome), *gated, (f" {message}", "dim" if sitting.checking else "")]
    return spread(left, _key("w", more), width)


def _results(sitting: Sitting, review: Review, width: int) -> Line:
    """As much as fits: the interval goes first, then the states' names."""
    against, total = review.reference, review.comparison.total
    names: Line = [(review.run.name, "bold")]
    rates = percent(total.candidate_rate)
    if against:
        names = [(against.name, ""), (" → ", "dim"), *names]
        rates = f"{percent(total.baseline_rate)} → {rates}"
    if against.run and sitting.opened and not sitting.opened.picked:
        names.insert(0, ("no baseline, so the run before: " if width > _WIDE else "run before: ", "warn"))
    wanting, undecided = len(sitting.choices.wanting), len(sitting.choices.undecided)
    decided = f"  decided {wanting - undecided:,}/{wanting:,}"
    right: Line = [(decided, "warn bold" if undecided else "good")] * bool(wanting)

    states: Counter[str] = Counter()
    for move, changes in review.comparison.by_move.items():
        states["regressed" if move.suspect else state_of(move, not against)] += len(changes)
    del states["unchanged"]
    worded: Line = [(f"{sign_for(state)[0]} {n:,} {state}  ", sign_for(state)[1]) for state, n in states.items()]
    brief: Line = [(f"{sign_for(state)[0]}{n:,} ", sign_for(state)[1]) for state, n in states.items()]
    start = [*names, *_GAP, ("pass ", "dim"), (rates, "bold"), *_GAP]
    interval: Line = [(" " + describe_rates(total).partition(" (")[2].rstrip(")"), "dim")]
    for left in (start + worded + interval, start + worded, start + brief):
        if width_of(left + right) <= width:
            return spread(left, right, width)
    return spread(names, [(f"  {rates}  ", "bold"), *brief, *right], width)


def _changes(sitting: Sitting, review: Review, width: int) -> Line:
    run = review.run
    changed = [each.title for each in review.differences]
    left: Line = [("no change of prompt, model or rubric is recorded", "dim")] * bool(review.reference)
    if changed:
        left = [("changed ", "dim"), (fit(listed(changed, 4), width // 2).rstrip(), ""), *_key("d", "diff")]
    judge: Line = [("  judge ", "dim"), (run.provenance.judge, "")] if run.provenance.judge else []
    right: Line = [(f"  {run.progress.spent}", "dim")] * bool(run.progress.spent and width > _WIDE)
    right = _newer(sitting) or right
    room = max(0, width - width_of(left + right))
    return spread(left, fit_line(judge, min(room, width_of(judge))) + right, width)


def _newer(sitting: Sitting) -> Line:
    if not sitting.newer:
        return []
    state = "is running" if sitting.newer.status == "running" else "is newer"
    return [(f"  {fit(sitting.newer.name, 16).rstrip()} {state}", "warn"), *_key("L", "open")]
