import sys
from dataclasses import asdict
from pathlib import Path

import click

from evaldesk.comparison.tallies import DEEP_ENOUGH
from evaldesk.files.disk import as_typed
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.records.text import clip, counted, listed, local_time, percent
from evaldesk.reports.documents import baseline_document
from evaldesk.suite.baseline_file import BASELINE_FILE
from evaldesk.suite.policy import DEEP
from evaldesk.workflows.baselines.approve import warnings_of_outputs
from evaldesk.workflows.baselines.restore import present_baseline, restore_baseline
from evaldesk.workflows.gate.lost_approvals import behind_ledger
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.outlets import outlet_for_baseline
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import OUTPUTS_FILE
from evaldesk_cli.approve import print_approved, with_outputs_option
from evaldesk_cli.options import by_option, json_option, suite_argument
from evaldesk_cli.output import STOPPED, print_json, print_table, say, shows_private
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_run, print_verdict


@click.group("baseline")
def command() -> None:
    """Show, deepen or restore a suite's baseline.

    \b
    Examples:
      evaldesk baseline show suites/booking
      evaldesk baseline deepen suites/booking --samples 10
      evaldesk baseline restore suites/booking previous --reason "The release was rolled back"
    """


@command.command()
@suite_argument
@json_option
def show(folder: Path, as_json: bool) -> None:
    """Show who approved the baseline and why, how deep it is, and the ledger's earlier approvals.

    \b
    Examples:
      evaldesk baseline show suites/booking
    """
    project = Project.find().holding(folder)
    with progress_bar("reading the baseline"):
        suite = project.load_suite(folder)
        baseline, approvals = present_baseline(project, suite)
    if behind := behind_ledger(project, suite.name, suite.folder, baseline):
        say(("Warning: ", "yellow"), behind.message, err=True)
    if baseline is None:
        raise EvaldeskError(f"{suite.name} has no baseline. Run it, then: evaldesk approve latest --reason TEXT")
    if as_json or not shows_private():
        baseline, approvals = outlet_for_baseline(project, suite.folder, baseline).clean((baseline, approvals))
    facts = baseline_document(baseline)
    if as_json:
        print_json(facts | {"approvals": list(map(asdict, approvals))})
        return
    depths = sorted(case.depth for case in baseline.cases.values()) or [0]
    depth = f"{depths[0]}" if depths[0] == depths[-1] else f"{depths[0]} to {depths[-1]}"
    say((baseline.run_name, "bold"), f"  {suite.name}  ", (baseline.hash[:12], "dim"))
    say(f"Approved by {baseline.approved_by} on {local_time(baseline.approved_at)}: {baseline.reason}")
    if baseline.unattended:
        say("No one was at a terminal.")
    rate = f"{percent(facts['pass_rate'])} pass by the judge's own verdicts"
    say(f"{rate}; {counted(len(baseline.cases), 'case')}; samples a case: {depth}")
    for title, items in (("Accepted", baseline.accepted), ("Waived", baseline.waived)):
        if items:
            say(f"{title}: {listed(items)}")
    if depths[0] < DEEP_ENOUGH and baseline.provenance.target:
        say(f"That is too few to confirm a regression. Sample more: evaldesk baseline deepen {as_typed(suite.folder)}")
    if approvals:
        say()
        rows = [_approval_row(each, baseline.hash) for each in approvals]
        print_table(("baseline", "approved", "run", "by", "reason"), rows)


def _approval_row(approval: Approval, present: str) -> list[str]:
    mark = " *" if approval.baseline == present else ""
    return [
        approval.baseline[:12] + mark,
        local_time(approval.at),
        approval.run,
        approval.reviewer,
        clip(approval.reason),
    ]


@command.command()
@suite_argument
@click.option(
    "--samples", "--repeats", type=click.IntRange(2, 1000), default=DEEP, metavar="N", help=f"Samples a case ({DEEP})."
)
@click.option("--run", "reference", metavar="RUN", help="Deepen this run instead, before you approve it.")
@by_option
@json_option
def deepen(folder: Path, samples: int, reference: str | None, by: str | None, as_json: bool) -> None:
    """Run the approved target afresh, with enough samples of each case, and record the deeper counts.

    If the target has changed since, its approved version runs in a scratch copy.
    If the new samples do not pass the gate, baseline.json stays as it is, the run waits for your review, and
    the exit code is the gate's.

    \b
    Examples:
      evaldesk baseline deepen suites/booking
      evaldesk baseline deepen suites/booking --run latest --samples 20
    """
    from evaldesk.workflows.baselines.deepen import deepen_baseline
    from evaldesk.workflows.runs.sampling import deepen_run

    project = Project.find().holding(folder)
    with progress_bar("reading the suite"):
        suite = project.load_suite(folder)
        run = find_or_import_run(project, reference, suite.name) if reference else None
    if run:
        with progress_bar() as on_progress:
            run = deepen_run(project, run, samples, on_progress=on_progress)
        print_run(project, run, as_json)
        sys.exit(0 if run.status == "complete" else STOPPED)
    with progress_bar() as on_progress:
        plan, approval = deepen_baseline(project, suite, samples, by, on_progress)
    run, verdict = plan.gated.review.run, plan.gated.verdict
    if as_json:
        print_json({"run": run.id, "outcome": verdict.outcome, "approval": approval and asdict(approval)})
    elif approval:
        print_approved(plan, approval.reviewer, plan.has_outputs)
    else:
        print_verdict(project, plan.gated)
        for obstacle in plan.obstacles:
            say(obstacle.message)
        say(f"{BASELINE_FILE} is unchanged. Review the run, then: evaldesk approve {run.id} --reason TEXT")
    sys.exit(0 if approval else verdict.exit_code() or STOPPED)


@command.command()
@suite_argument
@click.argument("reference", metavar="[BASELINE]", required=False)
@click.option("--reason", default="", metavar="TEXT", help="Why. Needed, except to recover the newest approval.")
@by_option
@with_outputs_option
@json_option
def restore(
    folder: Path, reference: str | None, reason: str, by: str | None, with_outputs: bool | None, as_json: bool
) -> None:
    """Put an earlier baseline back, as a new approval.

    BASELINE is the start of its hash, its run, `previous`, or a git branch or commit. Without one, this recovers
    the ledger's newest approval, as when baseline.json was lost, edited by hand or left with a merge conflict.

    \b
    Examples:
      evaldesk baseline restore suites/booking previous --reason "The release was rolled back"
      evaldesk baseline restore suites/booking
    """
    project = Project.find().holding(folder)
    with progress_bar("restoring"):
        suite = project.load_suite(folder)
        approval = restore_baseline(project, suite, reference, reason, by, with_outputs)
    for warning in warnings_of_outputs(suite, (suite.folder / OUTPUTS_FILE).exists()):
        say(("Warning: ", "yellow"), warning.message, err=True)
    if as_json:
        print_json(asdict(approval))
    else:
        path = as_typed(suite.folder / BASELINE_FILE)
        say(("Restored", "green"), f" the baseline of run {approval.run}. Commit {path}")
