from typing import TYPE_CHECKING

import click

from evaldesk.records.runs import Run
from evaldesk.records.scorers import TARGET, ScorerId, names_of
from evaldesk.records.text import listed
from evaldesk.records.values import as_text
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.case_detail import CaseDetail, Side, case_alone
from evaldesk.workflows.review.comparing import review_alone
from evaldesk.workflows.review.run_documents import case_json
from evaldesk_cli.options import json_option, run_argument, with_text_option
from evaldesk_cli.output import Cell, coloured, print_json, print_table, say, shows_private
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import MOST_CASES, print_run, print_scores, printing_outlet

if TYPE_CHECKING:
    from evaldesk.redaction.outlet import Outlet


@click.command("show")
@run_argument
@click.argument("case_id", metavar="[CASE]", required=False)
@click.option("--all", "every", is_flag=True, help=f"List every case, not only the worst {MOST_CASES}.")
@with_text_option
@json_option
def command(reference: str, case_id: str | None, every: bool, with_text: bool, as_json: bool) -> None:
    """Show a run's cases, failures first, or one case with all its outputs and scores.

    \b
    Examples:
      evaldesk show latest
      evaldesk show latest cancel-after-shipping
      evaldesk show main --json
    """
    project = Project.find()
    run = find_or_import_run(project, reference)
    if case_id is None:
        print_run(project, run, as_json, with_text)
        if not as_json:
            _print_cases(project, run, None if every else MOST_CASES)
        return
    detail = case_alone(project, run, case_id)
    assert detail.candidate
    if as_json:
        print_json(case_json(project, run, detail, shows_private(with_text)))
    else:
        _print_case(detail, detail.candidate, printing_outlet(project, run, with_text))


def _print_cases(project: Project, run: Run, most: int | None) -> None:
    with progress_bar("reading"):
        comparison = review_alone(project, run).comparison
    print_scores(comparison, most)
    cases = comparison.changes
    rows: list[list[Cell]] = []
    for id, group, move, _, _ in cases[:most]:
        result = "fail" if move.after.failed else "error" if move.has_error else "pass"
        scored = run.is_scored or result != "pass"
        passed = str(move.after) if scored else ""
        rows.append([coloured(result) if scored else "–", id, group, passed, listed(names_of(move.failing))])
    say()
    print_table(("result", "case", "group", "passed", "failing"), rows)
    if len(cases) > len(rows):
        say((f"and {len(cases) - len(rows):,} more; --all lists them", "dim"))


def _print_case(detail: CaseDetail, side: Side, outlet: "Outlet") -> None:
    passed = f"{detail.change.move.after} pass" if side.result.scorers else "not scored"
    say((detail.change.id, "bold"), f"  {detail.change.group}  {passed}")
    _print_parts(outlet.clean(side.case), "input", "context", "expected")
    for index, sample in enumerate(outlet.clean(side.samples)):
        say()
        say((f"sample {sample.number + 1}", "bold"), "  ", coloured(side.verdict(index)) if side.result.scorers else "")
        _print_parts(sample.answer, "failure", "outage", "output", "tool_calls", "messages", "context", "state")
        if sample.answer.printed:
            say(("log: ", "dim"), sample.answer.printed)
        for score in sample.scores:
            if score.scorer == TARGET and not (sample.answer.failure or sample.answer.outage):
                say(coloured(score.verdict), "  the agent", (f"  {score.reason}", "dim"))
            elif score.scorer in side.result.scorers:
                verdict, title = side.verdict_on(index, score.scorer), _title(detail, score.scorer, outlet)
                value = "" if score.value is None else f" {score.value:g}"
                overruled = f" (labelled; the judge said {score.verdict})" if verdict != score.verdict else ""
                reason = f"  {score.reason}" if score.reason else ""
                say(coloured(verdict), f"  {title}{value}{overruled}", (reason, "dim"))


def _title(detail: CaseDetail, scorer: ScorerId, outlet: "Outlet") -> str:
    return scorer.name if outlet.withholding.private.has_scorer(scorer) else outlet.clean(detail.title_of(scorer))


def _print_parts(record: object, *names: str) -> None:
    for name in names:
        if text := as_text(getattr(record, name)):
            say((f"{name.replace('_', ' ')}: ", "dim"), text)
