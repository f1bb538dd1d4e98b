"""The three lines that say whether the run can ship, why not, and what changed."""

from collections import Counter

from evaldesk.comparison.scopes import describe_rates
from evaldesk.records.runs import Run
from evaldesk.records.text import dollars, listed, percent
from evaldesk.workflows.review import Review
from evaldesk_tui.lines import spread, width_of
from evaldesk_tui.looks import Line, badge
from evaldesk_tui.screens.compare.signs import sign_of, state_of
from evaldesk_tui.screens.compare.sitting import Sitting

_GAP: Line = [("   ", "")]


def header_lines(sitting: Sitting, width: int) -> list[Line]:
    review = sitting.review
    if review is None:
        return [[], [], []]
    return [_verdict(sitting, review, width), _results(sitting, review, width), _changes(sitting, review, width)]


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
    against, total = review.against, review.comparison.total
    names: Line = [(review.run.name, "bold")]
    rates = percent(total.candidate_rate)
    if against:
        names = [(against.name if isinstance(against, Run) else against.run_name, ""), (" → ", "dim"), *names]
        rates = f"{percent(total.baseline_rate)} → {rates}"
    decided, wanting = len(sitting.wanting & sitting.choices.keys()), len(sitting.wanting)
    right: Line = [(f"  decided {decided:,}/{wanting:,}", "good" if decided == wanting else "warn bold")] * bool(
        wanting
    )

    states: Counter[tuple[str, tuple[str, str]]] = Counter()
    for move, changes in review.comparison.by_move.items():
        states[state_of(move, not against), sign_of(move, not against)] += len(changes)
    moved = [(state, sign, style, cases) for (state, (sign, style)), cases in states.items() if state != "unchanged"]
    worded: Line = [(f"{sign} {cases:,} {state}  ", style) for state, sign, style, cases in moved]
    brief: Line = [(f"{sign}{cases:,} ", style) for _, sign, style, cases in moved]
    interval = describe_rates(total).partition(" (")[2].rstrip(")")
    passing: Line = [("pass ", "dim"), (rates, "bold")]
    options = (
        names + _GAP + passing + _GAP + worded + [(f" {interval}", "dim")],
        names + _GAP + passing + _GAP + worded,
        names + _GAP + passing + _GAP + brief,
    )
    tight: Line = [("  ", ""), (rates, "bold"), ("  ", ""), *brief]
    fitting = next((left for left in options if width_of(left + right) <= width), None)
    return spread(fitting, right, width) if fitting else spread(names, tight + right, width)


def _changes(sitting: Sitting, review: Review, width: int) -> Line:
    run, left = review.run, list[tuple[str, str]]()
    if isinstance(review.against, Run) and sitting.opened and not sitting.opened.picked:
        left.append(("No approved baseline: this is against the run before.  ", "warn"))
    if review.against:
        changed = [each.name for each in review.differences]
        left += (
            [("changed ", "dim"), (listed(changed, 4), ""), *_key("d", "diff")]
            if changed
            else [("nothing changed", "dim")]
        )
    right: Line = [("  judge ", "dim"), (run.provenance.judge, "")] if run.provenance.judge else []
    if sitting.newer:
        state = "is running" if sitting.newer.status == "running" else "is newer"
        right = right * (width > 130) + [(f"  {sitting.newer.name} {state}", "warn"), *_key("L", "open")]
    elif run.progress.cost and width > 100:
        right.append((f"  {dollars(run.progress.known_cost)}", "dim"))
    return spread(left, right, width)
