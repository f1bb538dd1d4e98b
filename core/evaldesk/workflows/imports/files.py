"""Opening a file of traces or results, with no set-up."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path

from evaldesk.files.hashes import file_hash
from evaldesk.importers.foreign import ImportFile, SeveralRuns
from evaldesk.importers.registry import RESULTS_FORMATS
from evaldesk.ledger.runs import list_runs, save_run
from evaldesk.records.errors import EvaldeskError
from evaldesk.targets.rows import FIELDS
from evaldesk.workflows.imports.bundles import SUFFIX, import_bundle
from evaldesk.workflows.imports.runs import Imported, ImportOptions, import_run
from evaldesk.workflows.imports.traces import TraceOptions, import_traces_into
from evaldesk.workflows.project import Project


def open_file(project: Project, path: Path) -> Imported:
    """Into a suite of its own, with no call to any model. A file that was opened before gives the same run."""
    if path.suffix == SUFFIX:
        merged = import_bundle(project, path)
        if not merged.runs:
            raise EvaldeskError(f"{path} holds no run.")
        return Imported(merged.runs[0], [merged.sentence, *merged.notes])
    suites, runs, content = project.suites(), list_runs(project.ledger), file_hash(path)
    opened = [run for run in runs if "opened" in run.options and run.suite in suites and run.status == "complete"]
    if same := next((run for run in opened if run.options["opened"] == content), None):
        return Imported(same)
    earlier = next((run for run in opened if run.options["imported"] == path.name), None)
    folder = (
        suites[earlier.suite]
        if earlier
        else _new_folder(project, path, {"latest", *suites, *(run.suite for run in runs)})
    )
    file = ImportFile(path, FIELDS)
    try:
        if any(format.recognises(file) for format in RESULTS_FORMATS):
            imported = _import_results(project, path, folder)
        else:
            imported = import_traces_into(project, path, folder, TraceOptions(folder.name, judged=False))
    except EvaldeskError as error:
        raise EvaldeskError(f"{error} For options, see: evaldesk import --help") from None
    run = replace(imported.run, options=imported.run.options | {"opened": content})
    save_run(project.ledger, run)
    return Imported(run, imported.notes)


def _import_results(project: Project, path: Path, folder: Path) -> Imported:
    """Each of promptfoo's columns is a run, and the last is shown."""
    try:
        return import_run(project, path, folder, ImportOptions(folder.name))
    except SeveralRuns as found:
        columns = map(str, range(1, found.columns + 1))
    each = [import_run(project, path, folder, ImportOptions(f"{folder.name}-{n}", column=n)) for n in columns]
    return Imported(each[-1].run, [*dict.fromkeys(note for imported in each for note in imported.notes)])


def _new_folder(project: Project, path: Path, taken: set[str]) -> Path:
    stem = re.sub(r"[^\w-]+", "-", path.stem).strip("-")[:60] or "traces"
    folders = (project.root / "suites" / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(folder for folder in folders if folder.name not in taken and not folder.exists())
