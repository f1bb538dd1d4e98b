"""Runs, comparisons and verdicts as the commands print them."""

from evaldesk.bundles.run_file import run_json
from evaldesk.comparison.pairing import Change
from evaldesk.comparison.scopes import Scope, describe_rates, describe_repeats
from evaldesk.comparison.verdict import Verdict
from evaldesk.ledger.overview import latest_failures
from evaldesk.ledger.samples import error_reasons
from evaldesk.records.runs import Run
from evaldesk.records.scorers import TARGET, names_of
from evaldesk.records.text import clip, counted, listed, percent
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.results import labels_of, reread, run_results
from evaldesk_cli.output import COLOURS, Cell, coloured, print_json_pieces, print_table, say

MOST_CASES = 20


def print_run(project: Project, run: Run, as_json: bool) -> None:
    if as_json:
        print_json_pieces(run_json(project.ledger, run_results(project, run, labels_of(project, run.suite))))
        return
    run = reread(project, run)
    total, progress = run.summary.total, run.progress
    say((run.name, "bold"), f"  {run.suite}  ", f"{run.id}  " * (run.id != run.name), coloured(run.status))
    rate = f"{percent(run.pass_rate)} pass" if total.rated else "No pass rate"
    say(f"{rate}, over {total.rated:,} of {counted(total.cases, 'case')}")
    facts = [counted(progress.done, "sample"), f"{progress.failed:,} failed", counted(progress.errored, "error")]
    if (run.summary.latency or 0) >= 0.005:
        facts.append(f"{run.summary.latency:.2f} s each")
    tokens = {"in": progress.input_tokens, "out": progress.output_tokens}
    facts += [f"{count:,} tokens {way}" for way, count in tokens.items() if count]
    say(", ".join(filter(None, [*facts, progress.spent])))
    for scorer, reason, times in (
        error_reasons(project.ledger, run.id)[:1] if progress.errored or progress.failed else ()
    ):
        say((f"{counted(times, 'error')} from {scorer.name}: ", COLOURS["error"]), clip(reason, 400))
    failures = latest_failures(project.ledger, run.id, min(progress.failed, MOST_CASES)) if progress.failed else ()
    for case_id, _, _, trace in [each for each in failures if each[1:3] == ("fail", TARGET)][:1]:
        say((f"The agent crashed on {case_id}: ", COLOURS["fail"]), clip(trace.strip().rpartition("\n")[2], 400))
    if run.stop_reason:
        say(run.stop_reason)


def print_comparison(review: Review, most: int | None = MOST_CASES) -> None:
    comparison, against = review.comparison, review.reference
    if not against:
        say((review.run.name, "bold"), f"  {percent(comparison.total.candidate_rate)} pass")
        return
    say((against.name, "bold"), " -> ", (review.run.name, "bold"))
    say(describe_rates(comparison.total))
    say(*((f"{cases:,} {state}  ", COLOURS.get(state, "")) for state, cases in comparison.counts.items() if cases))
    if repeats := describe_repeats(comparison.total):
        say(repeats)
    if review.differences:
        say(f"changed: {listed([each.title for each in review.differences])}")
    if len(comparison.groups) > 1:
        say()
        print_table(("group", "cases", "baseline", "candidate", ""), map(_group_row, comparison.groups))
    if moved := comparison.where(lambda move: move.state != "unchanged"):
        say()
        header = ("state", "case", "group", "baseline", "candidate", "cause", "decision")
        print_table(header, (_case_row(change, review) for change in moved[:most]))
        if most and len(moved) > most:
            say((f"and {len(moved) - most:,} more", "dim"))


def print_verdict(verdict: Verdict) -> None:
    say((verdict.outcome.upper(), f"bold {COLOURS[verdict.outcome]}"))
    for reason in verdict.reasons:
        say(
            ("- note", "dim") if reason.outcome == "pass" else (f"- {reason.outcome}", COLOURS[reason.outcome]),
            f": {reason.message}",
        )
        if reason.detail:
            say((f"  {clip(reason.detail, 400)}", "dim"))


def _group_row(scope: Scope) -> list[Cell]:
    rates = percent(scope.baseline_rate), percent(scope.candidate_rate)
    return [scope.name or "", f"{scope.cases:,}", *rates, ("dropped" if scope.dropped else "", "red")]


def _case_row(change: Change, review: Review) -> list[Cell]:
    move = change.move
    state = ("suspect" if move.suspect else move.state, COLOURS.get(move.state, ""))
    causes, decision = listed(names_of(move.causes)), coloured(review.choices.get(change.id, ""))
    return [state, change.id, change.group, str(move.before), str(move.after), causes, decision]
