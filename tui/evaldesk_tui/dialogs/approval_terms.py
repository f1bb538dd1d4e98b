"""What an approval would accept, and what stands in its way, as lines."""

from collections.abc import Iterator

from evaldesk.comparison.pairing import Change
from evaldesk.comparison.scopes import describe_rates
from evaldesk.records.scorers import names_of
from evaldesk.records.text import counted, listed, local_time, percent
from evaldesk.workflows.baselines.approve import ApprovalPlan
from evaldesk.workflows.review.comparing import Review
from evaldesk_tui.lines import fit, fit_line
from evaldesk_tui.styles import SIGNS, Line, badge
from evaldesk_tui.widgets.facts import bullet, fact

_MOST_CASES = 1000


def term_lines(plan: ApprovalPlan, with_outputs: bool, width: int) -> Iterator[Line]:
    review, baseline = plan.gated.review, plan.gated.facts.baseline
    comparison = review.comparison
    for title, sign, style, sentences in (
        ("In the way", "✗", "bad", [obstacle.message for obstacle in plan.obstacles]),
        ("Needs a waiver", "!", "warn", plan.waived),
    ):
        if sentences:
            yield [(title, f"{style} bold")]
            for sentence in sentences:
                yield from bullet((sign, style), [(sentence, "")], width)
            yield []
    yield from fact("Gate now", [badge(plan.gated.verdict.outcome)], width)
    if baseline:
        given = f"  {baseline.approved_by}, {local_time(baseline.approved_at)}"
        yield from fact("Replaces", [(baseline.run_name, "bold"), (given, "dim")], width)
        yield from fact("Rates", [(describe_rates(comparison.total, "→"), "")], width)
        counts = [(f"{SIGNS[s][0]} {n:,} {s}  ", SIGNS[s][1]) for s, n in comparison.counts.items() if n]
        yield from fact("Cases", counts, width)
        for group in comparison.groups if len(comparison.groups) > 1 else ():
            if group.dropped:
                rates = f"{percent(group.baseline_rate)} → {percent(group.candidate_rate)}"
                yield from fact("Dropped", [(f"{group.name}  ", "bad"), (rates, "")], width)
        changed = [*(each.title for each in review.differences), *plan.gated.facts.suite_changes]
        yield from fact("Changed", [(listed(changed, 30) or "nothing", "")], width)
    else:
        yield from fact("Replaces", [("nothing: this is the suite's first baseline", "")], width)
        rate = f"pass {percent(comparison.total.candidate_rate)}, over {counted(len(plan.cases), 'case')}"
        yield from fact("Rates", [(rate, "")], width)
    for warning in plan.warnings_for(with_outputs):
        yield from fact("Warning", [(warning.finding, "warn")], width)
    if changes := [comparison.by_id[id] for id in review.to_decide]:
        yield from ([], [(f"Accepts {counted(len(changes), 'regression')}", "heading")])
        changes.sort(key=lambda change: review.choices.get(change.id) == "accept")
        id_width = min(width // 3, max(len(change.id) for change in changes[:_MOST_CASES]))
        yield from (_case_row(c, review, id_width, width) for c in changes[:_MOST_CASES])
        if len(changes) > _MOST_CASES:
            yield [(f"  and {len(changes) - _MOST_CASES:,} more, which Compare lists", "dim")]


def _case_row(change: Change, review: Review, id_width: int, width: int) -> Line:
    move, choice = change.move, review.choices.get(change.id)
    sign, style = SIGNS[move.shown_state]
    decided = (f"{SIGNS[choice][0]} {choice}ed", SIGNS[choice][1]) if choice else ("? undecided", "warn")
    row = [
        (f"{sign} ", style),
        (fit(change.id, id_width), "bold"),
        (f" {move.before!s:>6} → {move.after!s:<6} ", ""),
        (fit(decided[0], 13), decided[1]),
        ("critical  " if change.critical else "", "bad bold"),
        (listed(names_of(move.causes)) or review.earlier_faults.get(change.id, ""), "dim"),
    ]
    return fit_line(row, width)
