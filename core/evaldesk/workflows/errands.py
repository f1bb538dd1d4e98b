"""Whole pieces of work for a background process, which loads the suite itself."""

from pathlib import Path

from evaldesk.records.runs import Run
from evaldesk.workflows.gate import gate_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.run import RunOptions, run_suite


def run_folder(project: Project, folder: Path, options: RunOptions) -> Run:
    return run_suite(project, project.load_suite(folder), options)


def write_html_report(project: Project, run: Run, path: Path) -> None:
    from evaldesk.workflows.reports import ReportFiles, write_reports  # which a run need not wait for

    write_reports(project, gate_run(project, project.suite_of(run), run), ReportFiles(html=path))
