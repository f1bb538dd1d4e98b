import sys

import click

from evaldesk.workflows.preferences.judging import ask_judge, recorded_hearing
from evaldesk.workflows.preferences.reports import judge_s_report, people_s_report
from evaldesk.workflows.project import Project
from evaldesk_cli.contests import contest_between, only_option, two_runs
from evaldesk_cli.options import budget_option, json_option, no_cache_option
from evaldesk_cli.output import print_json, say

INCOMPLETE = 5


@click.command("prefer")
@two_runs
@click.option("--rubric", default="", metavar="NAME", help="What makes an answer better.")
@click.option("--people", is_flag=True, help="Report people's choices, and ask no judge.")
@click.option("--recorded", metavar="JUDGE", help="Report this judge's imported verdicts, and ask no judge.")
@only_option
@budget_option
@no_cache_option
@json_option
def command(
    first: str,
    second: str,
    rubric: str,
    people: bool,
    recorded: str | None,
    only: str,
    budget: float | None,
    no_cache: bool,
    as_json: bool,
) -> None:
    """Ask the judge whether the second run's answers are better than the first's.

    Each pair is asked in both orders, and a verdict that flips is a tie. It changes no result of the gate.
    Exits 0 whichever run wins, and 5 if some pair has no verdict.

    \b
    Examples:
      evaldesk prefer first-prompt latest --rubric helpful
      evaldesk prefer first-prompt latest --people
    """
    if not (rubric or people or recorded) or (people and recorded):
        raise click.UsageError("Give --rubric NAME to ask the judge, or one of --people and --recorded.")
    project = Project.find()
    contest = contest_between(project, first, second, only)
    if people:
        report = people_s_report(project, contest, rubric)
    elif recorded:
        report = judge_s_report(project, contest, rubric, recorded_hearing(project, contest, rubric, recorded))
    else:
        report = judge_s_report(project, contest, rubric, ask_judge(project, contest, rubric, budget, no_cache))
    if as_json:
        print_json(report.document)
    else:
        for line in report.lines:
            say(line)
    sys.exit(0 if report.is_whole else INCOMPLETE)
