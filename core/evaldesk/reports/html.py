"""The report as one page, which loads nothing and runs no script but its own."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from itertools import chain, islice

from minijinja import Environment, Markup

from evaldesk.comparison.differences import Difference
from evaldesk.comparison.pairing import Change
from evaldesk.comparison.scopes import Scope, describe_repeats
from evaldesk.diffing.words import Piece, diff_words
from evaldesk.records.runs import Run
from evaldesk.records.text import local_time, percent, visible
from evaldesk.records.values import Json, as_text, map_texts
from evaldesk.reports.contents import (
    CaseTexts,
    HtmlExtras,
    Report,
    ReportedSample,
    coverage,
    failing,
    noteworthy,
    score_cells,
)

MOST_CASES = 2000
MOST_GROUPS = 200
MOST_TEXTS = 500
"""So many of the listed cases come with their outputs, while these stay within TEXT_BUDGET characters."""
TEXT_BUDGET = 8_000_000
LONGEST_TEXT = 30_000
_CONTEXT = 400
_OPEN_AT_FIRST = 3
_TREND_WIDTH, _TREND_HEIGHT = 400, 100


def html_report(report: Report, texts_of: Callable[[Change], CaseTexts], extras: HtmlExtras) -> str:
    run, baseline, comparison = report.run, report.baseline, report.comparison
    first = noteworthy(report)
    ids = {change.id for change in first}
    changes = list(islice(chain(first, (c for c in comparison.changes if c.id not in ids)), MOST_CASES))
    groups = sorted(comparison.groups, key=lambda scope: scope.p_drop)
    return _page(
        outcome=report.verdict.outcome,
        meaning=report.verdict.sentence,
        caveat=report.verdict.caveat,
        scores=list(map(score_cells, comparison.scores[:MOST_GROUPS])),
        suite=run.suite,
        reasons=[
            {"outcome": r.outcome, "message": r.message, "detail": r.detail[:2000]} for r in report.verdict.reasons
        ],
        run={"name": run.name, "facts": _facts(run)},
        baseline=baseline
        and {
            "name": baseline.run_name,
            "by": baseline.approved_by,
            "at": baseline.approved_at[:10],
            "why": baseline.reason,
        },
        total=_scope(comparison.total),
        coverage=coverage(report),
        repeats=describe_repeats(comparison.total),
        counts=[{"state": state, "cases": f"{cases:,}"} for state, cases in comparison.counts.items() if cases],
        differences=[_difference(each, extras) for each in report.differences[:MOST_GROUPS]],
        groups=list(map(_scope, groups[:MOST_GROUPS])),
        more_groups=max(0, len(groups) - MOST_GROUPS),
        trend=_trend(extras.trend, report),
        cases=list(_cases(changes, report, texts_of)),
        listed_groups=sorted({change.group for change in changes}),
        listed_states=list(dict.fromkeys(change.move.state for change in changes)),
        all_cases=f"{len(comparison.changes):,}" if len(comparison.changes) > len(changes) else None,
    )


def html_failure(problem: str) -> str:
    return _page(outcome="undecided", suite="evaldesk", meaning=problem)


def _page(**context: Json) -> str:
    folder = files("evaldesk.reports")
    page, style, script = ((folder / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    environment = Environment(templates={"page.html": page}, trim_blocks=True, lstrip_blocks=True)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    own = {"style": Markup(style), "script": Markup(script), "script_hash": Markup(script_hash)}
    return environment.render_template("page.html", **map_texts(context, visible), **own)


def _facts(run: Run) -> list[tuple[str, str]]:
    source = run.provenance
    edits = " with local edits" if source.git_dirty else ""
    facts = {
        "run": run.id,
        "started": f"{run.started_at[:16].replace('T', ' ')} UTC",
        "samples": f"{run.progress.done:,}",
        "cost": run.progress.spent_by_role,
        "model": ", ".join(source.models),
        "judge": source.judge,
        "commit": source.git_commit and source.git_commit[:12] + edits,
        "CI run": source.ci_run,
    }
    return [(name, value) for name, value in facts.items() if value]


def _scope(scope: Scope) -> Json:
    difference = scope.difference
    return {
        "name": scope.name,
        "cases": f"{scope.cases:,}",
        "before": percent(scope.baseline_rate),
        "after": percent(scope.candidate_rate),
        "bars": [round(100 * (rate or 0), 1) for rate in (scope.baseline_rate, scope.candidate_rate)],
        "change": f"{100 * difference.estimate:+.1f}" if difference and abs(difference.estimate) > 5e-4 else "",
        "regressed": sum(cases for move, cases in scope.moves.items() if move.state == "regressed"),
        "dropped": scope.dropped,
    }


def _difference(difference: Difference, extras: HtmlExtras) -> Json:
    kind, name, before, after = difference
    texts = [extras.sources.get(key) if key else "" for key in (before, after)]
    shown = {"kind": kind, "name": name, "before": before or "none", "after": after or "none"}
    if kind in ("target", "file") and texts[0] is not None and texts[1] is not None:
        return shown | {"sides": [_shortened(side, 0) for side in diff_words(texts[0], texts[1])]}
    if kind == "commit":
        return shown | {"before": (before or "none")[:12], "after": (after or "none")[:12]}
    return shown | {"hashed": kind in ("target", "file", "cases")}


def _trend(runs: Sequence[Run], report: Report) -> Json:
    rated = [(run, run.pass_rate) for run in runs if run.pass_rate is not None]
    if len(rated) < 2:
        return None
    approved = report.comparison.total.baseline_rate
    low = max(0, int(10 * min(approved if approved is not None else 1, *(rate for _, rate in rated)) - 0.01)) / 10

    def height(rate: float) -> float:
        return round(_TREND_HEIGHT * (1 - rate) / (1 - low), 1)

    points = [
        {
            "x": round(_TREND_WIDTH * index / (len(rated) - 1), 1),
            "y": height(rate),
            "title": f"{run.name}, {local_time(run.started_at)}: {percent(rate)}",
            "current": run.id == report.run.id,
        }
        for index, (run, rate) in enumerate(rated)
    ]
    return {"points": points, "low": f"{low:.0%}", "baseline": None if approved is None else height(approved)}


def _cases(changes: list[Change], report: Report, texts_of: Callable[[Change], CaseTexts]) -> Iterator[Json]:
    budget = TEXT_BUDGET
    for index, change in enumerate(changes):
        move = change.move
        texts = _texts(change, texts_of(change)) if index < MOST_TEXTS and budget > 0 else None
        budget -= len(json.dumps(texts, ensure_ascii=False))
        yield {
            "id": change.id,
            "group": change.group,
            "state": move.state,
            "word": change.move.shown_state,
            "critical": change.critical,
            "before": str(move.before) if change.baseline else "",
            "after": str(move.after) if change.candidate else "",
            "failing": ", ".join(failing(change)),
            "decision": report.choices.get(change.id, ""),
            "open": index < _OPEN_AT_FIRST and move.state == "regressed",
            "texts": texts,
        }


def _texts(change: Change, texts: CaseTexts) -> Json:
    before, after = (_output(shown) if shown else "" for shown in (texts.before, texts.after))
    both = texts.before and texts.after
    pieces = diff_words(before, after) if both else ([Piece(before, False)], [Piece(after, False)])
    given = {name: getattr(texts.case, name, None) for name in ("input", "context", "expected")}
    sides = zip(
        ("baseline", "candidate"), (change.baseline, change.candidate), (texts.before, texts.after), pieces, strict=True
    )
    return {
        "given": [(name, _cut(_laid_out(value))) for name, value in given.items() if value is not None],
        "sides": [_side(name, result.run, shown, side) for name, result, shown, side in sides if result],
    }


def _side(name: str, run: str, shown: ReportedSample | None, pieces: list[Piece]) -> Json:
    if shown is None:
        missing = f"The output is in run {run}, which was not at hand." if name == "baseline" else "It was not sampled."
        return {"name": name, "missing": missing}
    scores = [
        {
            **score._asdict(),
            "value": "" if score.value is None else f"{score.value:g}",
            "reason": _cut(score.reason, 3000),
        }
        for score in shown.scores
    ]
    return {
        "name": name,
        "number": shown.sample.number + 1,
        "pieces": _shortened(pieces, LONGEST_TEXT),
        "scores": scores,
    }


def _output(shown: ReportedSample) -> str:
    answer = shown.sample.answer
    calls = [f"→ {call.name}({as_text(call.arguments)})" for call in answer.transcript.calls or ()]
    return "\n".join(filter(None, [_laid_out(answer.output), *calls]))


def _laid_out(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)


def _cut(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[:length]}… ({len(text) - length:,} more characters)"


def _shortened(pieces: list[Piece], whole_up_to: int) -> list[tuple[str, str]]:
    """Each text with its kind: same, changed or gap. A long side keeps its changes, and what is near them."""
    left = sum(len(piece.text) for piece in pieces)
    if left <= whole_up_to:
        return [(text, "changed" if changed else "same") for text, changed, _ in pieces]
    shown: list[tuple[str, str]] = []
    room = LONGEST_TEXT
    for text, changed, _ in pieces:
        if room <= 0:
            return [*shown, (f"{left:,} more characters", "gap")]
        kind = "changed" if changed else "same"
        ends = LONGEST_TEXT // 3 if changed or len(pieces) == 1 else _CONTEXT
        if len(text) > 3 * ends:
            shown += [(text[:ends], kind), (f"{len(text) - 2 * ends:,} characters", "gap"), (text[-ends:], kind)]
        else:
            shown.append((text, kind))
        room, left = room - min(len(text), 3 * ends), left - len(text)
    return shown
