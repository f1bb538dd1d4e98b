"""The report as one page, which loads nothing and runs no script but its own."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import islice

from minijinja import Environment, Markup

from evaldesk.comparison.differences import Difference
from evaldesk.comparison.scopes import Scope, describe_repeats
from evaldesk.comparison.verdict import Reason
from evaldesk.diffing.rows import diff_text
from evaldesk.records.runs import Run
from evaldesk.records.text import local_time, percent, visible
from evaldesk.records.values import Json, map_texts
from evaldesk.reports.contents import HtmlExtras, Report, coverage
from evaldesk.reports.html_cases import case_body, cut, shown_rows
from evaldesk.reports.html_list import link_to, list_cases, packed
from evaldesk.reports.tables import score_cells

MOST_GROUPS = 200
_MOST_LINKS = 10
_TREND_WIDTH, _TREND_HEIGHT = 400, 100
# Right-to-left text needs these marks. Unlike overrides, they cannot turn a word round.
_BETWEEN_DIRECTION_MARKS = re.compile("[^\u200e\u200f\u061c]+")


def html_report(report: Report, extras: HtmlExtras, last_look: Callable[[str], str]) -> str:
    """All its text passes through `last_look`, before any is packed."""
    run, baseline, comparison = report.run, report.baseline, report.comparison
    groups = sorted(comparison.groups, key=lambda scope: scope.p_drop)
    is_baseline = bool(baseline) and not report.is_compared
    safe_text = lru_cache(1000)(lambda text: last_look(_visible(text)))

    def render(body: Json) -> str:
        return last_look(_templates().render_template("case.html", **map_texts(body, _visible)))

    listed = list_cases(report, extras, render, lambda body: map_texts(body, safe_text))
    written, later = listed.rows[: listed.written], listed.rows[listed.written :]
    bodies = [Markup(row.pop("body")) for row in written]
    incidents = [Markup(render(case_body(texts, "the output"))) for _, texts in extras.incidents]
    page = _page(
        {"bodies": bodies, "incident_bodies": incidents},
        is_baseline=is_baseline,
        compared=report.is_compared,
        outcome=report.verdict.outcome,
        meaning=report.verdict.sentence,
        caveat=report.verdict.caveat,
        why_withheld=extras.why_withheld(),
        scores=[
            score_cells(score._replace(baseline=None) if is_baseline else score)
            for score in comparison.scores[:MOST_GROUPS]
        ],
        metrics=[each.cells for each in report.metrics[:MOST_GROUPS]],
        suite=run.suite,
        reasons=[_reason(each, report, extras) for each in report.verdict.reasons],
        run={"name": run.name, "facts": _facts(run)},
        baseline=baseline
        and {
            "name": baseline.run_name,
            "by": baseline.approved_by,
            "at": baseline.approved_at[:10],
            "why": baseline.reason,
        },
        is_scored=run.is_scored,
        total=_scope(comparison.total),
        coverage=coverage(report),
        repeats=describe_repeats(comparison.total),
        counts=[{"state": state, "cases": f"{cases:,}"} for state, cases in comparison.counts.items() if cases],
        differences=[_difference(each, extras) for each in report.differences[:MOST_GROUPS]],
        groups=list(map(_scope, groups[:MOST_GROUPS])),
        more_groups=max(0, len(groups) - MOST_GROUPS),
        trend=_trend(extras.trend, report),
        incidents=[{**asdict(each), "scorer": each.scorer.name} for each, _ in extras.incidents],
        cases=written,
        listed_groups=sorted({row["group"] for row in listed.rows}),
        listed_states=list(dict.fromkeys(row["state"] for row in listed.rows)),
        held={name: f"{getattr(listed, name):,}" for name in ("written", "diffed", "with_text")},
        all_cases=f"{len(listed.rows):,}",
    )
    # Added last, since a run of base64 can look like a key, and would be masked.
    packs = [packed(map_texts(later, safe_text)), *listed.packs] if later else []
    start, end, rest = last_look(page).rpartition("</body>")
    return start + "".join(f'<script type="application/gzip">{each}</script>\n' for each in packs) + end + rest


def html_failure(problem: str) -> str:
    return _page({}, outcome="undecided", suite="evaldesk", meaning=problem)


def _page(markup: dict[str, list[Markup]], /, **context: Json) -> str:
    style, script = _source("page.css"), _source("page.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    own = {"style": Markup(style), "script": Markup(script), "script_hash": Markup(script_hash)}
    return _templates().render_template("page.html", **map_texts(context, _visible), **own, **markup)


@cache
def _templates() -> Environment:
    return Environment(loader=_source, trim_blocks=True, lstrip_blocks=True)


def _source(name: str) -> str:
    return (files("evaldesk.reports") / name).read_text("utf-8")


def _visible(text: str) -> str:
    return text if text.isprintable() else _BETWEEN_DIRECTION_MARKS.sub(lambda found: visible(found[0]), text)


def _reason(reason: Reason, report: Report, extras: HtmlExtras) -> Json:
    return {
        "tag": "note" if reason.outcome == "pass" else reason.outcome,
        "message": reason.message,
        "detail": cut(reason.detail, 2000),
        "links": _links(reason, report, extras),
    }


def _links(reason: Reason, report: Report, extras: HtmlExtras) -> list[tuple[str, str]]:
    if reason.code == "open_incidents":
        return [(each.case_id, f"incident={each.id}") for each, _ in extras.incidents[:_MOST_LINKS]]
    listed = filter(report.comparison.by_id.__contains__, reason.cases)
    return [(id, link_to(id)) for id in islice(listed, _MOST_LINKS)]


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
        return shown | {"rows": shown_rows(diff_text(texts[0], texts[1]), whole_up_to=0)}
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
