import math
from dataclasses import asdict

import click

from evaldesk.records.annotations import PassFail
from evaldesk.workflows.imports.run_files import find_run_with
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.rubrics.queue_listings import listed_sample
from evaldesk_cli.options import by_option, case_argument, json_option, run_argument
from evaldesk_cli.output import coloured, print_json, say

_WORDS: dict[str, PassFail | None] = {"pass": "pass", "fail": "fail", "withdraw": None}


def _answer(context: click.Context, parameter: click.Parameter, text: str) -> PassFail | float | None:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        if math.isfinite(score := float(text)):
            return score
    except ValueError:
        pass
    raise click.BadParameter("give pass, fail, a score on the rubric's scale, or withdraw.")


@click.command("label")
@run_argument
@case_argument
@click.argument("rubric")
@click.argument("answer", metavar="pass|fail|SCORE|withdraw", callback=_answer)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="From 1. Default: the one `queue` listed, or 1.")
@click.option("--note", metavar="TEXT", help="Why. Without it, your earlier note is kept.")
@click.option("--blind", is_flag=True, help="Record that you had not seen the judge's verdict.")
@by_option
@json_option
def command(
    reference: str,
    case_id: str,
    rubric: str,
    answer: PassFail | float | None,
    sample: int | None,
    note: str | None,
    blind: bool,
    by: str | None,
    as_json: bool,
) -> None:
    """Give your own verdict on an output under a rubric, or withdraw it.

    The reviewers' majority overrides the judge, here and wherever the same output appears again.

    \b
    Examples:
      evaldesk label latest torn-tent helpful pass --note "It apologises, then helps"
      evaldesk label latest torn-tent helpful 2 --sample 3
      evaldesk label latest torn-tent helpful withdraw
    """
    project = Project.find()
    run, by = find_run_with(project, reference, case_id), project.signature(by)
    number, drawn = listed_sample(project, run, rubric, case_id, sample and sample - 1, by)
    made = label(project, run, case_id, rubric, answer, sample=number, note=note, by=by, blind=blind, drawn=drawn)
    if as_json:
        print_json(asdict(made) | {"sample": number + 1})
        return
    score = "" if made.score is None else f" ({made.score:g})"
    say(coloured(made.verdict or "withdrawn"), f"{score} {case_id}, sample {number + 1}, under {rubric}, by {by}")
