"""Writing a gated run's reports."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evaldesk.comparison.pairing import Change
from evaldesk.ledger.runs import get_source
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.scorers import TARGET, Scorer, ScorerId
from evaldesk.reports.contents import CaseTexts, HtmlExtras, Report, ReportedSample, ScoreLine
from evaldesk.reports.html import html_failure, html_report
from evaldesk.reports.junit import junit_failure, junit_report
from evaldesk.reports.markdown import markdown_failure, markdown_report
from evaldesk.workflows.gate.verdict import Gated, gate_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.case_detail import Side, case_detail
from evaldesk.workflows.review.results import recent_runs

TREND_RUNS = 30
_UNFINISHED = "The gate did not finish. Its log says why."


@dataclass(frozen=True, slots=True)
class ReportFiles:
    html: Path | None = None
    markdown: Path | None = None
    junit: Path | None = None
    with_text: bool = False
    """Put inputs and outputs in the Markdown and JUnit too."""


def write_unfinished(files: ReportFiles) -> None:
    """Should the gate never get to its verdict, no earlier green report may be left in its place."""
    for path, failure in ((files.html, html_failure), (files.markdown, markdown_failure), (files.junit, junit_failure)):
        if path:
            _write(path, failure(_UNFINISHED))


def write_reports(project: Project, gated: Gated, files: ReportFiles) -> None:
    if files.markdown:
        _write(files.markdown, markdown_of(project, gated, files.with_text))
    report, texts_of = _report(gated), partial(_texts, project, gated)
    if files.with_text or files.html:
        _load_outputs(project, gated)
    if files.junit:
        _write(files.junit, junit_report(report, texts_of if files.with_text else None))
    if files.html:
        _write(files.html, html_report(report, texts_of, _extras(project, report)))


def markdown_of(project: Project, gated: Gated, with_text: bool = False) -> str:
    if with_text:
        _load_outputs(project, gated)
    return markdown_report(_report(gated), partial(_texts, project, gated) if with_text else None)


def _report(gated: Gated) -> Report:
    review = gated.review
    return Report(
        review.run, gated.facts.baseline, gated.verdict, review.comparison, review.differences, review.choices
    )


def _load_outputs(project: Project, gated: Gated) -> None:
    # Without them the report names the run that has them, which is better than no report.
    with suppress(EvaldeskError):
        if gated.facts.baseline:
            load_outputs(project, gated.suite.folder, gated.facts.baseline)


def _extras(project: Project, report: Report) -> HtmlExtras:
    run = report.run
    earlier = [
        each
        for each in recent_runs(project, run.suite, 10 * TREND_RUNS)
        if each.started_at < run.started_at
        and (each.kind, each.status, each.is_partial, each.judged) == (run.kind, "complete", False, run.judged)
    ]
    hashes = {key for each in report.differences if each.in_target for key in (each.before, each.after) if key}
    sources = {key: text for key in hashes if (text := get_source(project.ledger, key)) is not None}
    return HtmlExtras([*reversed(earlier[: TREND_RUNS - 1]), run], sources)


def _texts(project: Project, gated: Gated, change: Change) -> CaseTexts:
    detail = case_detail(project, gated.suite.name, change, gated.review.labels)
    sides = detail.baseline, detail.candidate
    before, after = (
        _shown(side, index, detail.scorers) for side, index in zip(sides, detail.telling_pair, strict=True)
    )
    return CaseTexts(next((side.case for side in reversed(sides) if side and side.case), None), before, after)


def _shown(side: Side | None, index: int, scorers: dict[ScorerId, Scorer]) -> ReportedSample | None:
    if side is None or not side.samples:
        return None
    sample, scorecard, lines = side.samples[index], side.scorecards[index], []
    for score in sample.scores:
        if (id := score.scorer) == TARGET or id in side.result.scorers:
            title = "the agent" if id == TARGET else scorers[id].title if id in scorers else id.name
            verdict = scorecard.verdict(frozenset([id]))
            lines.append(ScoreLine(title, verdict, score.value, score.reason, verdict != score.verdict))
    return ReportedSample(sample, sorted(lines, key=lambda line: line.verdict == "pass"))


def _write(path: Path, text: str) -> None:
    """In place, since CI systems hand out files, such as GITHUB_STEP_SUMMARY, that must not be replaced."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise EvaldeskError(f"Cannot write {path}: {error.strerror}.") from error


def write_html_report(project: Project, run: Run, path: Path) -> None:

    write_reports(project, gate_run(project, project.suite_of(run), run), ReportFiles(html=path))
