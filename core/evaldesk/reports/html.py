"""The report as one page, which loads nothing and runs no script but its own."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import chain, islice
from urllib.parse import quote

from minijinja import Environment, Markup

from evaldesk.comparison.differences import Difference
from evaldesk.comparison.pairing import Change
from evaldesk.comparison.scopes import Scope, describe_repeats
from evaldesk.diffing.rows import diff_text
from evaldesk.records.runs import Run
from evaldesk.records.text import local_time, percent, visible
from evaldesk.records.values import Json, map_texts
from evaldesk.reports.contents import (
    CaseTexts,
    HtmlExtras,
    Report,
    coverage,
    failing,
    noteworthy,
    score_cells,
)
from evaldesk.reports.html_cases import case_body, cut, prompt_rows

MOST_CASES = 2000
MOST_GROUPS = 200
MOST_TEXTS = 500
"""So many of the listed cases come with their outputs, while these stay within TEXT_BUDGET characters."""
TEXT_BUDGET = 8_000_000
_BRIEF_BUDGET = 6_000_000
_MOST_LINKS = 10
_OPEN_AT_FIRST = 3
_TREND_WIDTH, _TREND_HEIGHT = 400, 100
# Right-to-left text needs these marks. Unlike overrides, they cannot turn a word round.
_BETWEEN_DIRECTION_MARKS = re.compile("[^\u200e\u200f\u061c]+")

TextsOf = Callable[[Change], CaseTexts]
BriefsOf = Callable[[Sequence[str]], dict[str, list[tuple[str, str]]]]


def html_report(report: Report, texts_of: TextsOf, briefs_of: BriefsOf, extras: HtmlExtras) -> str:
    run, baseline, comparison = report.run, report.baseline, report.comparison
    first = noteworthy(report)
    ids = {change.id for change in first}
    changes = list(islice(chain(first, (c for c in comparison.changes if c.id not in ids)), MOST_CASES))
    groups = sorted(comparison.groups, key=lambda scope: scope.p_drop)
    listed = {change.id for change in changes}
    is_baseline = bool(baseline and baseline.run == run.id)
    return _page(
        is_baseline=is_baseline,
        compared=bool(baseline) and not is_baseline,
        outcome=report.verdict.outcome,
        meaning=report.verdict.sentence,
        caveat=report.verdict.caveat,
        scores=[
            score_cells(score._replace(baseline=None) if is_baseline else score)
            for score in comparison.scores[:MOST_GROUPS]
        ],
        suite=run.suite,
        reasons=[
            {
                "outcome": r.outcome,
                "message": r.message,
                "detail": cut(r.detail, 2000),
                "links": [(id, _link(id)) for id in islice(filter(listed.__contains__, r.cases), _MOST_LINKS)],
            }
            for r in report.verdict.reasons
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
        cases=_cases(changes, report, texts_of, briefs_of, extras),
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
    return environment.render_template("page.html", **map_texts(context, _visible), **own)


def _visible(text: str) -> str:
    return text if text.isprintable() else _BETWEEN_DIRECTION_MARKS.sub(lambda found: visible(found[0]), text)


def _link(case_id: str) -> str:
    return f"case={quote(case_id, safe='', errors='surrogatepass')}"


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
        return shown | {"rows": prompt_rows(diff_text(texts[0], texts[1]))}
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


def _cases(
    changes: list[Change], report: Report, texts_of: TextsOf, briefs_of: BriefsOf, extras: HtmlExtras
) -> list[Json]:
    compared = bool(report.baseline and report.baseline.run != report.run.id)
    cases, budget = [_case(change, report, compared) for change in changes], TEXT_BUDGET
    for index, (change, case) in enumerate(zip(changes[:MOST_TEXTS], cases, strict=False)):
        if budget > 0:
            case |= _texts(change, texts_of(change), compared)
            case["open"] = index < _OPEN_AT_FIRST and (change.move.state == "regressed" or _blocks(report, change))
            budget -= len(json.dumps(case, ensure_ascii=False))
    by_id = {case["id"]: case for case in cases}
    briefs = briefs_of([case["id"] for case in cases if "body" not in case])
    parts = sum(map(len, briefs.values()))
    for id, texts in briefs.items():
        by_id[id]["brief"] = [(part, cut(text, _BRIEF_BUDGET // parts)) for part, text in texts]
    for each in extras.decisions:
        if each.case_id in by_id:
            by_id[each.case_id]["decisions"].append({"by": f"{each.reviewer} {each.choice}ed it", "text": each.note})
    return cases


def _blocks(report: Report, change: Change) -> bool:
    return any(reason.outcome == "block" and change.id in reason.cases for reason in report.verdict.reasons)


def _case(change: Change, report: Report, compared: bool) -> Json:
    move = change.move
    return {
        "id": change.id,
        "link": _link(change.id),
        "group": change.group,
        "state": move.state,
        "word": move.shown_state,
        "critical": change.critical,
        "before": str(move.before) if change.baseline and compared else "",
        "after": str(move.after) if change.candidate else "",
        "failing": ", ".join(failing(change)),
        "decision": report.choices.get(change.id, ""),
        "decisions": [],
    }


def _texts(change: Change, texts: CaseTexts, compared: bool) -> Json:
    absent = []
    if compared and change.baseline and not texts.before:
        absent.append(
            f"The output is in run {change.baseline.run}, which was not at hand, so the baseline's is not shown."
        )
    if change.candidate and not texts.after:
        absent.append("It was not sampled.")
    return {"absent": absent, "body": case_body(texts if compared else replace(texts, before=None), compared)}
