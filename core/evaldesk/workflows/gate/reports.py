"""Writing a gated run's reports."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evaldesk.comparison.verdict import Verdict
from evaldesk.files.disk import require_replaceable
from evaldesk.ledger.reviews import get_decisions
from evaldesk.ledger.runs import get_run
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Provenance, Run
from evaldesk.records.values import Json
from evaldesk.redaction.outlet import Outlet
from evaldesk.reports.contents import HtmlExtras, Report
from evaldesk.reports.documents import gate_document
from evaldesk.reports.html import html_failure, html_report
from evaldesk.reports.junit import junit_failure, junit_report
from evaldesk.reports.markdown import markdown_failure, markdown_report
from evaldesk.suite.identity import declared_files
from evaldesk.workflows.gate.report_texts import case_texts, incident_texts, plain_texts
from evaldesk.workflows.gate.verdict import Gated, gate_to_report
from evaldesk.workflows.outlets import outlet_at, outlet_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.replacing import replacing
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.diffs import changed_text
from evaldesk.workflows.review.metrics import metric_changes
from evaldesk.workflows.review.results import recent_runs

TREND_RUNS = 30
MOST_INCIDENTS = 20
_UNFINISHED = "The gate did not finish. Its log says why."
_STARTS = {
    "HTML": rb'(?s)\s*<!doctype html>.*<p class="eyebrow">evaldesk gate</p>',
    "Markdown": rb"## \S+ .*: (PASS|REVIEW|HOLD|BLOCK|UNDECIDED)\r?\n",
    "JUnit": rb'<\?xml .*\?>\s*<testsuites name="evaldesk"',
}
"""How each kind of report has begun, in every release."""


@dataclass(frozen=True, slots=True)
class ReportFiles:
    html: Path | None = None
    markdown: Path | None = None
    junit: Path | None = None
    with_text: bool = False
    """Put inputs and outputs in the Markdown and JUnit too, and withhold none."""

    @property
    def by_kind(self) -> dict[str, Path]:
        paths = {"HTML": self.html, "Markdown": self.markdown, "JUnit": self.junit}
        return {kind: path for kind, path in paths.items() if path}


def write_unfinished(project: Project, files: ReportFiles) -> None:
    """Should the gate never get to its verdict, no earlier green report may be left in its place."""
    failures, refusals = {"HTML": html_failure, "Markdown": markdown_failure, "JUnit": junit_failure}, []
    for kind, path in files.by_kind.items():
        try:
            _write(project, path, kind, failures[kind](_UNFINISHED))
        except EvaldeskError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]


def write_reports(project: Project, gated: Gated, files: ReportFiles) -> None:
    if files.markdown:
        _write(project, files.markdown, "Markdown", markdown_of(project, gated, files.with_text))
    if not (files.junit or files.html):
        return
    if files.with_text or files.html:
        _load_outputs(project, gated)
    outlet = _outlet(project, gated, files.with_text)
    report, texts_of = _report(gated, outlet), partial(case_texts, project, gated.review, outlet)
    if files.junit:
        _write(project, files.junit, "JUnit", outlet.page(junit_report(report, texts_of if files.with_text else None)))
    if files.html:
        report = _with_metrics(project, gated, report, outlet)
        _write(project, files.html, "HTML", html_report(report, _extras(project, gated, report, outlet), outlet.page))


def markdown_of(project: Project, gated: Gated, with_text: bool = False) -> str:
    if with_text:
        _load_outputs(project, gated)
    outlet = _outlet(project, gated, with_text)
    texts_of = partial(case_texts, project, gated.review, outlet) if with_text else None
    return outlet.page(markdown_report(_with_metrics(project, gated, _report(gated, outlet), outlet), texts_of))


def json_of(project: Project, gated: Gated) -> dict[str, Json]:
    report, reference = _report(gated, _outlet(project, gated)), gated.review.reference
    reference = replace(reference, baseline=report.baseline) if reference.baseline else reference
    return gate_document(report.verdict, reference, report.run, report.comparison)


def logged_verdict(project: Project, gated: Gated, with_text: bool) -> Verdict:
    """As a CI job's log may have it."""
    return shareable_verdict(gated.verdict, _outlet(project, gated, with_text))


def cleaned_json(gated: Gated, document: Json) -> Json:
    """For one whose sentences may name the run's files."""
    outlet = outlet_at(gated.suite.folder, _sides(gated))
    return outlet.clean(outlet.without_names(document, _file_names(gated)))


def _file_names(gated: Gated) -> list[str]:
    suite = gated.suite
    names = [name for side in _sides(gated) for name in side.provenance.file_names]
    return [*names, *(declared_files(suite.target, suite.folder) if suite.target else ())]


def _sides(gated: Gated) -> list[Run | Baseline]:
    return [side for side in (gated.review.run, gated.facts.baseline) if side]


def _outlet(project: Project, gated: Gated, with_text: bool = False) -> Outlet:
    shown = {incident.run for incident in gated.facts.incidents[:MOST_INCIDENTS]}
    folder, sides = gated.suite.folder, [*_sides(gated), *filter(None, (get_run(project.ledger, id) for id in shown))]
    return outlet_of(project, gated.suite.name, sides, with_text, folder)


def shareable_verdict(verdict: Verdict, outlet: Outlet) -> Verdict:
    return replace(verdict, reasons=[replace(each, detail=outlet.free_text(each.detail)) for each in verdict.reasons])


def _report(gated: Gated, outlet: Outlet) -> Report:
    review = gated.review
    verdict = shareable_verdict(gated.verdict, outlet)
    verdict, differences = outlet.without_names((verdict, review.differences), _file_names(gated))
    return outlet.clean(
        Report(review.run, gated.facts.baseline, verdict, review.comparison, differences, review.choices)
    )


def _with_metrics(project: Project, gated: Gated, report: Report, outlet: Outlet) -> Report:
    """A label's name is a case's text, so its figures show only where the suite's gate names them."""
    return replace(report, metrics=outlet.clean(metric_changes(project, gated.review, gated.suite.policy.metrics)))


def _load_outputs(project: Project, gated: Gated) -> None:
    # Without them the report names the run that has them, which is better than no report.
    with suppress(EvaldeskError):
        if gated.facts.baseline:
            load_outputs(project, gated.suite.folder, gated.facts.baseline)


def _extras(project: Project, gated: Gated, report: Report, outlet: Outlet) -> HtmlExtras:
    run = report.run
    earlier = [
        each
        for each in recent_runs(project, run.suite, 10 * TREND_RUNS)
        if each.started_at < run.started_at
        and (each.kind, each.status, each.is_partial, each.judged) == (run.kind, "complete", False, run.judged)
    ]
    text_of = partial(changed_text, project, run.suite, [each for each in report.differences if each.in_target])
    sources: dict[str, str] = {}
    for side in _sides(gated):
        sources |= outlet.sources(side.provenance, text_of)
    latest = {(each.case_id, each.reviewer): each for each in get_decisions(project.ledger, run.id)}
    # The trend shows no provenance, and git would be asked about each run's files.
    trend = [replace(each, provenance=Provenance()) for each in reversed(earlier[: TREND_RUNS - 1])]
    incidents = gated.facts.incidents[:MOST_INCIDENTS]
    return HtmlExtras(
        partial(case_texts, project, gated.review, outlet),
        partial(plain_texts, project, gated.review, outlet),
        [(outlet.clean(each), incident_texts(project, each, outlet)) for each in incidents],
        [*outlet.clean(trend), run],
        sources,
        outlet.clean([each for each in latest.values() if each.choice]),
        lambda: outlet.withholding.explanation,
    )


def _write(project: Project, path: Path, kind: str, text: str) -> None:
    """In place, since CI systems hand out files, such as GITHUB_STEP_SUMMARY, that must not be replaced."""
    require_replaceable(path, f"{kind} report", re.compile(_STARTS[kind]).match)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(project, path):
            path.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise EvaldeskError(f"Cannot write {path}: {error.strerror}.") from error


def write_html_report(project: Project, run: Run, path: Path) -> None:
    write_reports(project, gate_to_report(project, run), ReportFiles(html=path))
