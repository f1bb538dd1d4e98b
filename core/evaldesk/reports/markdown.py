"""The report for a pull request or a job summary."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from evaldesk.comparison.pairing import Change
from evaldesk.comparison.scopes import describe_rates, describe_repeats
from evaldesk.records.text import clip, counted, percent, visible
from evaldesk.reports.contents import CaseTexts, Report, coverage, failing, noteworthy
from evaldesk.reports.tables import GROUP_HEADER, METRIC_HEADER, SCORE_HEADER, group_cells, score_cells

MOST_ROWS = 30
MOST_TEXTS = 10
"""These two keep a report under GitHub's 65,536 characters for a comment."""

_MARKS = {"block": "⛔", "hold": "🛑", "undecided": "❔", "review": "⚠️", "pass": "✅"}
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$!]")
# GitHub finds mentions, issue numbers, emoji and links after escapes are gone, so only a character inside stops it.
_LINKED = re.compile(r"(?<=@)|(?<=#)(?=\d)|(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=GH)(?=-\d)", re.IGNORECASE)


def markdown_report(report: Report, texts_of: Callable[[Change], CaseTexts] | None = None) -> str:
    """Without `texts_of` it holds no input or output text."""
    return "\n".join(_lines(report, texts_of)) + "\n"


def markdown_failure(problem: str) -> str:
    return f"## {_MARKS['undecided']} evaldesk: UNDECIDED\n\n{_plain(problem)}\n"


def _lines(report: Report, texts_of: Callable[[Change], CaseTexts] | None) -> Iterator[str]:
    run, baseline, outcome, comparison = report.run, report.baseline, report.verdict.outcome, report.comparison
    yield f"## {_MARKS[outcome]} {_plain(run.suite)}: {outcome.upper()}\n"
    against = f" against the baseline {_plain(baseline.run_name)}" if baseline else ""
    yield f"{report.verdict.sentence}\n"
    for reason in report.verdict.reasons[:MOST_ROWS]:
        yield f"- **{'note' if reason.outcome == 'pass' else reason.outcome}**: {_plain(reason.message, 700)}"
        if detail := reason.detail if texts_of else reason.public_detail:
            yield f"  Cause: {_plain(detail, 400)}"
    yield from _more(len(report.verdict.reasons), "reason")
    yield f"\nRun {_plain(run.name)}{against}. {report.verdict.caveat}".rstrip()
    total = comparison.total
    rates = describe_rates(total, "→") if baseline else f"pass {percent(total.candidate_rate)}"
    if not run.is_scored:
        yield "\nNothing was scored."
        return
    counts = ", ".join(f"{cases:,} {state}" for state, cases in comparison.counts.items() if cases)
    yield "\n" + " · ".join(filter(None, [rates, coverage(report), counts, describe_repeats(total)]))
    if report.differences:
        yield "\nChanged: " + ", ".join(_plain(each.title) for each in report.differences[:MOST_ROWS])
    if scores := comparison.scores:
        yield from _table(SCORE_HEADER, map(score_cells, scores[:MOST_ROWS]))
        yield from _more(len(scores), "scorer")
    if report.metrics:
        yield from _table(METRIC_HEADER, (each.cells for each in report.metrics[:MOST_ROWS]))
        yield from _more(len(report.metrics), "metric")
    if len(groups := sorted(comparison.groups, key=lambda scope: scope.p_drop)) > 1:
        yield from _table(GROUP_HEADER, map(group_cells, groups[:MOST_ROWS]))
        yield from _more(len(groups), "group")
    changes = [change for change in noteworthy(report) if baseline or change.move.failing or change.move.has_error]
    if changes:
        header = ("state", "case", "group", "baseline", "candidate", "failing", "decision")
        yield from _table(header, (_row(change, report) for change in changes[:MOST_ROWS]))
        yield from _more(len(changes), "case")
    if texts_of:
        for change in changes[:MOST_TEXTS]:
            yield from _texts(change, texts_of(change))


def _row(change: Change, report: Report) -> Sequence[str]:
    counts = str(change.move.before) if change.baseline else "", str(change.move.after) if change.candidate else ""
    decision = report.choices.get(change.id, "")
    return change.move.shown_state, change.id, change.group, *counts, ", ".join(failing(change)), decision


def _texts(change: Change, texts: CaseTexts) -> Iterator[str]:
    yield f"\n### {_plain(change.id)}\n"
    for title, text in texts.titled():
        yield f"- {title}: {_plain(text, 400)}"
    for score in texts.objections()[:3]:
        yield f"- {score.verdict}, {_plain(score.title)}: {_plain(score.reason, 200)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}"
    yield from (f"| {' | '.join(map(_plain, row))} |" for row in rows)


def _more(count: int, noun: str) -> Iterator[str]:
    if count > MOST_ROWS:
        yield f"\nAnd {counted(count - MOST_ROWS, f'more {noun}')}."


def _plain(text: str, length: int = 100) -> str:
    return _LINKED.sub("\u2060", _MARKUP.sub(r"\\\g<0>", visible(clip(text, length))))
