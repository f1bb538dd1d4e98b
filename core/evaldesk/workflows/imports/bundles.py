"""Carrying runs, with what people said of them, from one ledger to another."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evaldesk.bundles.merging import Merged, Suites
from evaldesk.bundles.reading import merge_bundle, merge_run_file, starts_a_bundle
from evaldesk.bundles.writing import RunPart, bundle_lines, compressed
from evaldesk.files.disk import require_replaceable, write_file
from evaldesk.ledger.runs import get_run
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.text import listed
from evaldesk.redaction.outlet import Outlet
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.outlets import outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.replacing import replacing
from evaldesk.workflows.review.baseline_outputs import kept_outputs, load_outputs, missing_outputs

SUFFIX = ".evaldesk"


def require_bundle_path(path: Path) -> None:
    require_replaceable(path, "bundle", starts_a_bundle)


def export_bundle(project: Project, runs: Sequence[Run], path: Path, with_text: bool = False) -> list[str]:
    """Write the runs, and the outputs that their suites' baselines rest on. Says what it could not include."""
    require_bundle_path(path)
    notes, needed = [], defaultdict[str, set[str]](set)
    for suite in dict.fromkeys(run.suite for run in runs):
        try:
            folder = project.folder_of(suite)
            if baseline := read_baseline(folder):
                for source, ids in kept_outputs(baseline).items():
                    needed[source] |= ids
                load_outputs(project, folder, baseline)
                if missing := missing_outputs(project, baseline.cases):
                    notes.append(f"Without the baseline's outputs, since this ledger lacks run {listed(missing)}.")
        except EvaldeskError as error:
            notes.append(f"Without the baseline's outputs: {error}")
    wanted = {**needed, **dict.fromkeys(run.id for run in runs)}
    parts: list[RunPart] = [(run, ids) for id, ids in wanted.items() if (run := get_run(project.ledger, id))]
    with suppress(OSError):  # writing the file explains it
        path.parent.mkdir(parents=True, exist_ok=True)

    def outlet_of(run: Run) -> Outlet:
        outlet = outlet_for(project, run, with_text)
        outlet.withholding.on_withheld = notes.append
        return outlet

    with replacing(project, path):
        write_file(path, compressed(bundle_lines(project.ledger, parts, outlet_of)))
    return list(dict.fromkeys(notes))


def import_bundle(project: Project, path: Path) -> Merged:
    """All or nothing, and twice without harm. This runs no code and writes only to the ledger."""
    return merge_bundle(project.ledger, path, _Suites(project))


def import_run_file(project: Project, path: Path, suite: str | None = None) -> Run:
    """What `run --json` wrote."""
    return merge_run_file(project.ledger, path, _Suites(project), suite)


class _Suites(Suites):
    def __init__(self, project: Project) -> None:
        self._project = project

    def corpus(self, suite: str) -> str | None:
        with suppress(EvaldeskError):
            return self._project.load_suite(self._project.folder_of(suite)).corpus
        return None

    def folder(self, suite: str) -> Path | None:
        return self._project.find_folder(suite)
