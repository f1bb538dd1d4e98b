"""A run as commands and the Python API name it, where a run file may stand for one."""

import os
from pathlib import Path

from evaldesk.ledger.cases import case_ids, get_cases
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.text import suggestion
from evaldesk.workflows.project import Project, UnknownRun


def find_or_import_run(project: Project, reference: str, suite: str | None = None) -> Run:
    """A file that `run --json` wrote is merged into the ledger."""
    try:
        return project.run(reference, suite)
    except UnknownRun:
        if reference == "latest" or not os.path.isfile(reference):  # noqa: PTH113
            raise
    from evaldesk.workflows.imports.bundles import import_run_file  # slow to import, and seldom needed

    return import_run_file(project, Path(reference), suite)


def find_run_with(project: Project, reference: str, *typed: str) -> Run:
    """As `find_or_import_run`, for a command that also names some of its cases."""
    run = find_or_import_run(project, reference)
    if unknown := set(typed) - {case.id for case in get_cases(project.ledger, run.id, typed)}:
        meant = suggestion(min(unknown), sorted(case_ids(project.ledger, run.id)))
        raise EvaldeskError(f'Run {run.name} has no case "{min(unknown)}". {meant}')
    return run
