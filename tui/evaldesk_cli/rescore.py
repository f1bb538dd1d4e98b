import click

from evaldesk.records.values import now
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.rescore import rescore, rescore_both
from evaldesk_cli.options import batch_option, json_option, no_cache_option, run_argument
from evaldesk_cli.progress import progress_bar
from evaldesk_cli.views import print_run


@click.command("rescore")
@run_argument
@click.option("--against", metavar="RUN", help="Rescore this run too, in place of the baseline's.")
@click.option("--alone", is_flag=True, help="Leave the baseline's outputs as they are scored.")
@batch_option
@no_cache_option
@json_option
def command(reference: str, against: str | None, alone: bool, batch: bool, no_cache: bool, as_json: bool) -> None:
    """Score a run's saved outputs with the suite's present checks and rubrics. The target is not called.

    The baseline's outputs are scored too, so that both sides of the comparison are judged alike. Only missing and
    errored scores are asked for, and earlier versions' verdicts stay as second opinions. A case whose
    "expected" was corrected is scored anew.

    \b
    Examples:
      evaldesk rescore latest
      evaldesk rescore shorter-prompt --against main
    """
    if against and alone:
        raise click.UsageError("Give only one of --against and --alone.")
    project = Project.find()
    run = find_or_import_run(project, reference)
    other = find_or_import_run(project, against, run.suite) if against else None
    judged_since = now() if no_cache else ""
    with progress_bar() as on_progress:
        if alone:
            run = rescore(project, run, on_progress, batch, judged_since)
        else:
            run = rescore_both(project, run, other, on_progress, batch, judged_since)
    print_run(project, run, as_json)
