"""What `evaldesk queue` listed, so that a later `evaldesk label` knows which sample is meant and how it was drawn."""

from collections.abc import Sequence
from pathlib import Path

from evaldesk.files.disk import make_folder, write_file
from evaldesk.ledger.reviews import get_labels
from evaldesk.ledger.samples import get_samples
from evaldesk.records.annotations import Drawn
from evaldesk.records.labels import latest_labels
from evaldesk.records.outputs import Output
from evaldesk.records.runs import Run
from evaldesk.records.values import digest, dump, parse
from evaldesk.workflows.project import Project

Listing = dict[str, list[tuple[int, Drawn]]]
"""By case: samples' numbers with how each was drawn, those of the latest list first."""


def remember_listing(project: Project, rubric: str, outputs: Sequence[Output], drawn: Drawn) -> None:
    for run_id in {output.run for output in outputs}:
        path = _path(project, run_id, rubric)
        listing = _read(path)
        for output in reversed(outputs):
            if output.run == run_id:
                others = [each for each in listing.get(output.case, []) if each[0] != output.sample]
                listing[output.case] = [(output.sample, drawn), *others]
        make_folder(path.parent)
        write_file(path, dump(listing))


def listed_sample(
    project: Project, run: Run, rubric: str, case_id: str, number: int | None, reviewer: str
) -> tuple[int, Drawn]:
    """With no number given, the case's first listed sample that the reviewer has yet to label, or else its first."""
    listing = dict(_read(_path(project, run.id, rubric)).get(case_id, []))
    if number is None and len(listing) > 1:
        votes = latest_labels(label for label in get_labels(project.ledger, run.suite) if label.author == reviewer)
        samples = get_samples(project.ledger, run.id, [case_id])[case_id]
        done = {sample.number for sample in samples if votes.get((sample.output_hash, rubric))}
        number = next((each for each in listing if each not in done), None)
    number = next(iter(listing), 0) if number is None else number
    return number, listing.get(number, "picked")


def _read(path: Path) -> Listing:
    return parse(path.read_text("utf-8")) if path.exists() else {}


def _path(project: Project, run_id: str, rubric: str) -> Path:
    ledger = project.ledger.path
    return ledger.with_name(f"{ledger.name}-queues") / f"{digest([run_id, rubric], 16)}.json"
