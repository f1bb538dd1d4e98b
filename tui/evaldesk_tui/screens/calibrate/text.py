"""The Calibrate screen's outputs, rubric and verdicts, as lines."""

import json
from collections.abc import Iterable, Sequence

from evaldesk.calibration.measures import is_held_out
from evaldesk.calibration.pool import Pool
from evaldesk.calibration.ranking import reasons
from evaldesk.records.annotations import Annotation, PassFail
from evaldesk.records.outputs import Output
from evaldesk.records.text import counted
from evaldesk.records.values import Json, as_text, dump, encodable
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.review.labelling import JudgedOutput
from evaldesk.workflows.rubrics.calibration import Queue
from evaldesk_tui.lines import fit, fit_line, spread, width_of, wrap
from evaldesk_tui.looks import SIGNS, Line, Span
from evaldesk_tui.screens.calibrate.sheet import AHEAD, LISTS, TITLES, Sheet
from evaldesk_tui.screens.calibrate.sitting import Sitting
from evaldesk_tui.widgets.facts import bullet

_SHORT_TITLES = {"ranked": "Likely", "random": "Random", "disagreements": "Disagree", "second": "Second"}


def exhibit_lines(exhibit: JudgedOutput, width: int, compact: bool) -> list[Line]:
    """All that the judge saw, and nothing that it or a check said."""
    case, answer = exhibit.case, exhibit.sample.answer
    calls = [f"{call.name}({dump(call.arguments)})" for call in answer.transcript.calls or ()]
    parts = {
        "Input": case.input,
        "Output": "(no text was recorded)" if answer.output is None else answer.output,
        "Calls": "\n".join(calls) or None,
        "Expected": case.expected,
        "Context": case.context,
    }
    shown = {title: [(_readable(value) or "(empty)", "")] for title, value in parts.items() if value is not None}
    if compact:
        margin = max(map(len, shown))
        return [line for title, body in shown.items() for line in bullet((fit(title, margin), "heading"), body, width)]
    return [line for title, body in shown.items() for line in ([], [(title, "heading")], *wrap(body, width))][1:]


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
    return lines + [[(f"The judge also sees {counted(len(rubric.examples), 'example')}.", "dim")]] * bool(
        rubric.examples
    )


def _abridged(question: list[Line], steps: list[tuple[Span, str]], rubric: Rubric, width: int) -> list[Line]:
    """Two lines of the question, and one of the scale that spells out only the steps on either side of the bar."""
    lines = question if len(question) <= 2 else [question[0], fit_line([*question[1], *question[2]], width)]
    room = (width - sum(width_of([sign]) + 1 for sign, _ in steps)) // 2 - 1
    scale: Line = []
    for step, (sign, meaning) in zip(sorted(rubric.scale or ()), steps, strict=True):
        scale += [sign, (f" {fit(meaning, room).rstrip()} " if step in (rubric.near_bar or ()) else " ", "")]
    return [*lines, scale] if scale else lines


def heading(sitting: Sitting) -> str:
    output = sitting.current
    if output is None:
        return TITLES[sitting.queue]
    # Extra samples are drawn where the judge failed a case, so a sample's number would hint at its verdict.
    numbered = bool(output.sample) and sitting.queue in LISTS
    return " · ".join([output.case, output.group, *[f"sample {output.sample + 1}"] * numbered])


def prompt(sitting: Sitting, scoring: bool) -> str:
    """How to score, and the place in the queue."""
    sheet, queue = sitting.sheet, sitting.queue
    if sitting.current is None:
        return ""
    done = sum(step.queue == queue and bool(step.verdict) for step in sitting.steps)
    place = f"{done:,} labelled, {max(1, sheet.left.get(queue, 0) - len(sitting.skipped)):,} left"
    place = f"{sitting.at + 1:,} of {len(sitting.outputs):,}" if queue in LISTS else place
    digits = "digits give scores; esc stops" if scoring else "d to score with digits"
    noted = "✎ note" * bool(sitting.notes.get(sitting.current.output_hash))
    return " · ".join(filter(None, [noted, digits * (sheet.calibration.subject.rubric.pass_at is not None), place]))


def when_empty(sitting: Sitting) -> str:
    sheet = sitting.sheet
    if sitting.current or sheet.queue != sitting.queue or len(sheet.outputs) >= AHEAD:
        return "…"
    if sitting.skipped and sitting.queue not in LISTS:
        return f"Only the {len(sitting.skipped):,} that you skipped are left. Press ] and [ to go round again."
    return f"Nothing is waiting here. {sheet.advice[1]} Press ] for the next queue."


def verdict(sitting: Sitting) -> tuple[str, Line]:
    """The title and text of the box under the output."""
    calibration, exhibit, last = sitting.sheet.calibration, sitting.exhibit, sitting.last_label
    if sitting.queue in LISTS and exhibit and (labelled := calibration.labelled.get(exhibit.output.output_hash)):
        if sitting.queue == "disputes":
            return "a tie: one more label settles it", _votes(exhibit, labelled.labels)
        return "people and the judge", _votes(exhibit, labelled.labels) + _judge(exhibit)
    if last and last.verdict:
        title = f"your last label: {last.exhibit.output.case}"
        return title, _reveal(last.exhibit, last.verdict, last.score, calibration.subject.pool)
    return "the judge", [("Its verdict stays hidden until you have answered.", "dim")]


def _reveal(exhibit: JudgedOutput, verdict: PassFail, score: float | None, pool: Pool) -> Line:
    """The judge's verdict beside the one that was just given."""
    output = exhibit.output
    if output.verdict is None:
        head = "! The judge gave no verdict. ", "odd bold"
    elif output.verdict == verdict:
        head = "✓ The judge agreed. ", "good bold"
    else:
        head = f"✗ The judge disagreed: a false {output.verdict}. ", "bad bold"
    spans = [head, ("You ", "dim"), *_said(verdict, score), ("  ", ""), *_judge(exhibit)]
    if hints := reasons(pool.kind_of(output)):
        spans.append((f"\nSigns: {'; '.join(hints)}.", "dim"))
    return spans


def _votes(exhibit: JudgedOutput, labels: Iterable[Annotation]) -> Line:
    spans: Line = []
    for label in labels:
        earlier = label.rubric_version != exhibit.output.scorer.version
        spans += [(f"{label.author} ", "dim"), *_said(label.verdict, label.score)]
        spans += [
            (f" under @{label.rubric_version}" * earlier, "dim"),
            (f' "{label.note}"' * bool(label.note), "italic"),
        ]
        spans.append(("  ", ""))
    return spans


def _tab_line(sheet: Sheet, showing: Queue, width: int) -> Line:
    def tabs(titles: dict[str, str]) -> Line:
        spans: Line = [(" ", "")]
        for queue in sheet.left:
            title = " ".join(filter(None, [titles.get(queue, TITLES[queue]), sheet.tab(queue)]))
            mark = "▸" if queue == sheet.advice[0] != showing else " "
            spans.append((f"{mark}{title} ", "cursor" if queue == showing else "warn" if mark == "▸" else "dim"))
        return spans

    return tabs({}) if width_of(tabs({})) <= width else tabs(_SHORT_TITLES)


def header_lines(sheet: Sheet, showing: Queue, headline: Line, width: int) -> Sequence[Line]:
    tabs, advice = (
        _tab_line(sheet, showing, width),
        (f" {sheet.advice[1]} ", "dim" if sheet.advice[0] == showing else "warn"),
    )
    if width_of([*tabs, advice]) <= width:
        return [headline, spread(tabs, [advice], width)]
    return [headline, tabs] if sheet.advice[0] == showing else [headline, tabs, [advice]]


def output_row(output: Output, width: int) -> Line:
    return spread(
        [(f" {output.case}", "")], [(f" false {output.verdict} ", "bad" if output.verdict == "pass" else "warn")], width
    )


def _judge(exhibit: JudgedOutput) -> Line:
    output, explanation = exhibit.output, exhibit.explanation().strip()
    held_out = "  held out" * is_held_out(output.case), "odd"
    return [
        ("Judge ", "dim"),
        *_said(output.verdict, output.score),
        held_out,
        (f"\n{explanation}" * bool(explanation), ""),
    ]


def _said(verdict: PassFail | None, score: float | None) -> Line:
    return [((verdict or "error") + ("" if score is None else f" {score:g}"), f"{SIGNS[verdict or 'error'][1]} bold")]


def _readable(value: Json) -> str:
    if isinstance(value, str):
        return value.strip()
    messages = value.get("messages") if isinstance(value, dict) and len(value) == 1 else None
    if isinstance(messages, list) and all(isinstance(m, dict) and m.keys() == {"role", "content"} for m in messages):
        return "\n".join(f"{message['role']}: {as_text(message['content'])}" for message in messages)
    return encodable(json.dumps(value, indent=2, ensure_ascii=False))
