from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import click

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.records.text import clip
from evaldesk.records.values import as_text
from evaldesk.suite.loading import suite_name
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import with_texts
from evaldesk.workflows.rubrics.calibration import DRAWN, Queue, calibrate, run_to_calibrate, runs_judged_by, subject_of
from evaldesk.workflows.rubrics.queue_listings import remember_offers
from evaldesk_cli.options import by_option, json_option, suite_argument
from evaldesk_cli.output import Cell, print_json, print_table, say

USUAL_LIMIT = 20


@click.command("queue")
@suite_argument
@click.argument("rubric")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"List at most so many. Default: {USUAL_LIMIT}; with --json, all.",
)
@click.option("--random", is_flag=True, help="List the random audit, which measures the judge. Label it in order.")
@click.option(
    "--disagreements", is_flag=True, help="List labelled outputs that the judge got wrong, false passes first."
)
@click.option("--disputes", is_flag=True, help="List the outputs on which reviewers are tied.")
@click.option("--second", is_flag=True, help="List what others have labelled and you have not.")
@click.option("--run", "reference", metavar="RUN", help="Default: the newest run that has anything left to label.")
@by_option
@json_option
def command(
    folder: Path, rubric: str, limit: int | None, reference: str | None, by: str | None, as_json: bool, **queues: bool
) -> None:
    """List the unlabelled outputs that the judge most likely got wrong. Its verdicts stay hidden.

    The order learns from every label, so ask again after a few. `evaldesk label` records which list an output
    came from.

    \b
    Examples:
      evaldesk queue suites/support helpful --limit 10
      evaldesk queue suites/support helpful --random --limit 100 --json
    """
    chosen: list[Queue] = [name for name in DRAWN if queues.get(name)] or ["ranked"]
    if len(chosen) > 1:
        raise EvaldeskError(f"Give only one of --{chosen[0]} and --{chosen[1]}.")
    project, suite, which = Project.find(), suite_name(folder), chosen[0]
    first = run_to_calibrate(project, suite, rubric, reference)
    of_labels = which not in ("ranked", "random")
    earlier = () if reference or of_labels else islice(runs_judged_by(project, suite, rubric), 1, None)
    outputs: list[Output] = []
    for run in chain([first], earlier):
        subject = subject_of(project, run, rubric, ranking=which == "ranked")
        calibration = calibrate(project, subject, this_run_only=of_labels and bool(reference))
        waiting = calibration.queue(which, (by or project.reviewer) if which == "second" else "")
        if outputs := list(islice(waiting, limit or (None if as_json else USUAL_LIMIT))):
            break
    remember_offers(project, rubric, outputs, DRAWN[which])
    if as_json:
        print_json([{"run": o.run, "case": o.case, "sample": o.sample + 1, "group": o.group} for o in outputs])
    elif outputs:
        rows: Iterable[list[Cell]] = (
            [
                (o.run, "dim"),
                (o.case, "bold"),
                str(o.sample + 1),
                clip(as_text(c.input), 40),
                clip(as_text(s.answer.output)),
            ]
            for o, c, s in with_texts(project, outputs)
        )
        print_table(("run", "case", "sample", "input", "output"), rows)
    else:
        say("This queue is empty.", err=True)
