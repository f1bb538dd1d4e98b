"""Runs, comparisons and verdicts as the commands print them."""

from evaldesk.exchange.run_file import run_json
from evaldesk.records.cases import name_of
from evaldesk.records.runs import Run
from evaldesk.records.text import counted, dollars, listed, percent
from evaldesk.workflows.history import reread, rulings
from evaldesk.workflows.project import Project
from evaldesk.workflows.review import Review
from evaldesk_cli.output import coloured, print_json_pieces, print_table, say

MOST_CASES = 20


def print_run(project: Project, run: Run, as_json: bool) -> None:
    ruled = rulings(project, run.suite)
    run = reread(project, run, ruled)
    if as_json:
        print_json_pieces(run_json(project.ledger, run, ruled))
        return
    total, progress = run.summary.total, run.progress
    say((run.name, "bold"), f"  {run.suite}  {run.id}  ", coloured(run.status))
    say(
        f"{percent(run.pass_rate)} pass, over {total.rated:,} of {counted(total.cases, 'case')}; ",
        f"{counted(progress.done, 'sample')}, {counted(progress.errored, 'error')}; {dollars(progress.known_cost)}",
    )
    if run.stop_reason:
        say(run.stop_reason)


def print_comparison(review: Review, most: int | None = MOST_CASES) -> None:
    comparison, total = review.comparison, review.comparison.total
    say(f"{percent(total.baseline_rate)} -> {percent(total.candidate_rate)}")
    say("  ".join(f"{count:,} {state}" for state, count in comparison.counts.items() if count))
    if review.differences:
        say(f"changed: {listed([each.name for each in review.differences])}")
    moved = comparison.where(lambda move: move.state != "unchanged")
    print_table(
        ("state", "case", "group", "baseline", "candidate", "cause"),
        (
            (
                coloured(c.move.state),
                c.id,
                c.group,
                str(c.move.before),
                str(c.move.after),
                listed([*map(name_of, c.move.causes)]),
            )
            for c in moved[:most]
        ),
    )
