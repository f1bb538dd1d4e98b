"""The Calibrate screen's outputs, rubric and verdicts, as lines."""

from collections.abc import Sequence
from dataclasses import replace

from evaldesk.calibration.advice import ENOUGH_AUDIT
from evaldesk.diffing.answers import diff_answers, diff_inputs
from evaldesk.diffing.rows import ABSENT
from evaldesk.records.annotations import PassFail
from evaldesk.records.outputs import Output
from evaldesk.records.text import counted
from evaldesk.records.values import Json
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.review.labelling import JudgedOutput
from evaldesk.workflows.rubrics.calibration import Queue
from evaldesk.workflows.rubrics.queues import LISTS, QueueItem, QueuePage
from evaldesk_tui.lines import fit, fit_line, spread, width_of, wrap
from evaldesk_tui.reading.layout import DiffLayout
from evaldesk_tui.reading.turns import NO_NOTES, add_answers
from evaldesk_tui.screens.calibrate.figures import headline
from evaldesk_tui.screens.calibrate.session import LabellingSession, LabelOrSkip
from evaldesk_tui.styles import SIGNS, Line, Span
from evaldesk_tui.widgets.facts import bullet

TITLES: dict[Queue, str] = {
    "ranked": "Likely mistakes",
    "random": "Random audit",
    "disagreements": "Disagreements",
    "disputes": "Disputes",
    "second": "Second look",
}
_SHORT_TITLES = {"ranked": "Likely", "random": "Random", "disagreements": "Disagree", "second": "Second"}
_ONE_LINE_LEAD = 160
HIDDEN: Line = [("Its verdict stays hidden until you have answered.", "dim")]


def output_page(text: JudgedOutput, width: int, compact: bool, opened: frozenset[int], raw: bool) -> DiffLayout:
    """All that the judge saw, and nothing that it, a check or another person said."""
    case, answer = text.case, text.sample.answer
    page = DiffLayout(width, "after", spacious=not compact, raw=raw)

    def add(title: str, value: Json) -> None:
        if value is not None:
            page.add_rule(title)
            page.add_rows(diff_inputs(ABSENT, value))

    if compact and case.input is not None:
        page.add_rows(diff_inputs(ABSENT, case.input))
    else:
        add("input", case.input)
    add_answers(page, diff_answers(None, replace(answer, log=""), raw=raw), NO_NOTES, opened, marked=False)
    if answer.output in (None, "") and not answer.transcript.is_conversation:
        page.lines.append([("  (no text was recorded)" if answer.output is None else "  (empty)", "dim")])
    add("expected", case.expected)
    add("context", case.context)
    add("retrieved", answer.context)
    return page


def rubric_lines(rubric: Rubric, width: int, compact: bool = False) -> list[Line]:
    question = rubric.question.strip() or 'Its verdicts were imported. To say what they mean, give it a "question".'
    lines = wrap([(question, "bold" if rubric.question else "dim")], width)
    steps = [
        ((f"{step}{SIGNS[rubric.verdict_for(step)][0]}", f"{SIGNS[rubric.verdict_for(step)][1]} bold"), meaning)
        for step, meaning in sorted((rubric.scale or {}).items())
    ]
    if compact:
        return _abridged(lines, steps, rubric, width)
    lines += [line for sign, meaning in steps for line in bullet(sign, [(meaning, "")], width)]
    if rubric.pass_at is not None and not steps:
        lines.append([(f"Scores from {rubric.pass_at:g} pass.", "dim")])
    if rubric.examples:
        lines.append([(f"The judge also sees {counted(len(rubric.examples), 'example')}.", "dim")])
    return lines


def rubric_hints(page: QueuePage) -> str:
    hints = {"e resumes your draft": page.has_draft, "b other rubrics": len(page.rubric_names) > 1, "v in full": True}
    return " · ".join([hint for hint, applies in hints.items() if applies][:2])


def _abridged(question: list[Line], steps: list[tuple[Span, str]], rubric: Rubric, width: int) -> list[Line]:
    """Two lines of the question, and one of the scale that spells out only the steps on either side of the bar."""
    lines = question if len(question) <= 2 else [question[0], fit_line([*question[1], *question[2]], width)]
    room = (width - sum(width_of([sign]) + 1 for sign, _ in steps)) // 2 - 1
    scale: Line = []
    for step, (sign, meaning) in zip(sorted(rubric.scale or ()), steps, strict=True):
        scale += [sign, (f" {fit(meaning, room).rstrip()} " if step in (rubric.near_bar or ()) else " ", "")]
    return [*lines, scale] if scale else lines


def heading(session: LabellingSession) -> str:
    output = session.current
    if output is None:
        return TITLES[session.queue]
    # Extra samples are drawn where the judge failed a case, so a sample's number would hint at its verdict.
    number = f" · sample {output.sample + 1}" if output.sample and session.queue == "disagreements" else ""
    return f"{output.case} · {output.group}{number}"


def prompt(session: LabellingSession, scoring: bool) -> str:
    """How to score, and the place in the queue."""
    page, queue = session.page, session.queue
    if session.current is None:
        return ""
    parts = ["✎ note"] if session.notes.get(session.current.output_hash) else []
    if page.rubric.pass_at is not None:
        parts.append("digits give scores" if scoring else "d to score with digits")
    if queue in LISTS:
        parts.append(f"{session.at + 1:,} of {len(session.outputs):,}")
    else:
        done = sum(each.queue == queue and bool(each.verdict) for each in session.done)
        parts.append(f"{done:,} labelled, {max(1, page.left.get(queue, 0) - len(session.place.skipped)):,} left")
    return " · ".join(parts)


def when_empty(session: LabellingSession) -> str:
    page, skipped = session.page, session.place.skipped
    if session.is_waiting:
        return "…"
    if skipped and session.queue not in LISTS:
        return f"Only the {len(skipped):,} that you skipped are left. Press ] and [ to go round again."
    unlisted = session.queue == "disagreements" and page.figures.trusted.mistakes
    why = (
        "The judge's mistakes so far are on held-out cases, which are not listed."
        if unlisted
        else "Nothing is waiting here."
    )
    return f"{why} {page.figures.advice.sentence} Press ] for the next queue."


def verdict(session: LabellingSession) -> tuple[str, Line]:
    """The title and text of the box under the output."""
    item, last = session.item, session.last_label
    if session.queue in LISTS and item and item.labels:
        if session.queue == "disputes":
            return "a tie: one more label settles it", _votes(item)
        return "people and the judge", _votes(item) + _judge(item.text)
    if last:
        return f"your last label: {last.output.case}", _reveal(last)
    return "the judge", HIDDEN


def _reveal(made: LabelOrSkip) -> Line:
    """The judge's verdict beside the one that was just given."""
    if made.output.verdict is None:
        head = "! The judge gave no verdict. ", "odd bold"
    elif made.output.verdict == made.verdict:
        head = "✓ The judge agreed. ", "good bold"
    else:
        head = f"✗ The judge disagreed: a false {made.output.verdict}. ", "bad bold"
    spans = [head, ("You ", "dim"), _said(made.verdict, made.score), ("  ", ""), *_judge(made.item.text)]
    if made.item.hints:
        spans.append((f"\nSigns: {'; '.join(made.item.hints)}.", "dim"))
    return spans


def _votes(item: QueueItem) -> Line:
    spans: Line = []
    for label in item.labels:
        spans += [(f"{label.author} ", "dim"), _said(label.verdict, label.score)]
        if label.rubric_version != item.text.output.scorer.version:
            spans.append((f" under @{label.rubric_version}", "dim"))
        spans += [(f' "{label.note}"' if label.note else "", "italic"), ("  ", "")]
    return spans


def header_lines(page: QueuePage, showing: Queue, width: int) -> Sequence[Line]:
    advised, sentence = page.figures.advice
    top, tabs = headline(page.judged, page.figures, width), _tabs(page, showing, {})
    if width_of(tabs) > width:
        tabs = _tabs(page, showing, _SHORT_TITLES)
    lead = [(f" {page.figures.summary}", "bold"), (f" {sentence}", "dim" if advised == showing else "warn")]
    # By the width alone, so that the output does not jump as the sentences change.
    rows = [lead] if width >= _ONE_LINE_LEAD else [[span] for span in lead]
    return [*(fit_line(row, width) for row in rows), top, tabs]


def _tabs(page: QueuePage, showing: Queue, titles: dict[str, str]) -> Line:
    audited, goal = len(page.figures.audit.members), min(ENOUGH_AUDIT, len(page.judged.pool.planned))
    counts = {"ranked": "", "random": f" {audited:,}/{goal}" if audited < goal else f" {audited:,}"}
    spans: Line = [(" ", "")]
    for queue, left in page.left.items():
        title = titles.get(queue, TITLES[queue]) + counts.get(queue, f" {left:,}")
        mark = "▸" if queue == page.figures.advice.queue != showing else " "
        spans.append((f"{mark}{title} ", "cursor" if queue == showing else "warn" if mark == "▸" else "dim"))
    return spans


def output_row(output: Output, width: int, queue: Queue) -> Line:
    """Whoever settles a dispute must not lean on the judge."""
    mistake = f" false {output.verdict} " if queue == "disagreements" else ""
    return spread([(f" {output.case}", "")], [(mistake, "bad" if output.verdict == "pass" else "warn")], width)


def _judge(text: JudgedOutput) -> Line:
    output, explanation = text.output, text.explanation().strip()
    said, held_out = _said(output.verdict, output.score), "  held out" if output.is_held_out else ""
    return [("Judge ", "dim"), said, (held_out, "odd"), (f"\n{explanation}" if explanation else "", "")]


def _said(verdict: PassFail | None, score: float | None) -> Span:
    word = verdict or "error"
    return word if score is None else f"{word} {score:g}", f"{SIGNS[word][1]} bold"
