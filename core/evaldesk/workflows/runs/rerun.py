"""Going back from a review to the suite: running it again, sampling one case again, finding where a case is written.

The imports are late because the workstation names these functions long before another process calls them.
"""

from pathlib import Path

from evaldesk.files.locations import Location
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import CaseResult
from evaldesk.workflows.project import Project


def rerun_suite(project: Project, run: Run) -> Run:
    from evaldesk.workflows.runs.sampling import RunOptions, run_suite

    return run_suite(project, project.suite_of(run), RunOptions(settle=True))


def rerun_case(project: Project, run: Run, case: CaseResult, settle: bool) -> Run:
    """Draw one more sample, or with `settle` as many as it takes to confirm or clear a suspect."""
    from evaldesk.workflows.runs.sampling import sample_again, settle_run

    return settle_run(project, run, [case.id]) if settle else sample_again(project, run, case.id)


def case_location(folder: Path, case_id: str) -> Location:
    from evaldesk.suite.cases import CaseSpec
    from evaldesk.suite.loading import case_tables

    for table in case_tables(folder):
        for index, row in enumerate(table.rows):
            if CaseSpec.read(row, str).id == case_id:
                if not isinstance(found := table.where([index]), Location):
                    raise EvaldeskError(f'The case "{case_id}" is in {found}, which is no text file.')
                return found
    raise EvaldeskError(f'No file in {folder} holds the case "{case_id}": it was imported with its run, or removed.')
