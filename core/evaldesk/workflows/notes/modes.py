"""A suite's failure modes: counting, finding, renaming and merging them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evaldesk.ledger.reviews import add_annotations, get_annotations
from evaldesk.ledger.runs import list_runs
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.modes import mode_name, modes_in, notes_that_hold, with_mode_renamed
from evaldesk.records.samples import WITHHELD
from evaldesk.records.values import digest
from evaldesk.workflows.notes.writing import in_place_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.marks import readings


class Mode(NamedTuple):
    name: str
    cases: int
    notes: Sequence[Annotation]
    proposed: bool = False
    """A model's, which counts for nothing until a person accepts it."""


@dataclass(frozen=True)
class Notebook:
    """All that has been read and noted in one suite."""

    suite: str
    notes: Sequence[Annotation]
    """People's."""
    modes: Sequence[Mode]
    """Commonest first."""
    proposals: Sequence[Mode]
    read: int
    """Cases that someone has read, noted or labelled."""

    def mode(self, typed: str, proposed: bool = False) -> Mode:
        known = {mode.name: mode for mode in (self.proposals if proposed else self.modes)}
        if (name := mode_name(typed)) not in known:
            kind = "proposal" if proposed else "mode"
            # It suggests none, since a name may be private and the error may go to a log.
            raise EvaldeskError(f'{self.suite} has no {kind} "{name}". `evaldesk modes` lists them.')
        return known[name]

    def share(self, mode: Mode) -> str:
        return f"{mode.cases:,} of the {self.read:,} read"


def notebook(project: Project, suite: str) -> Notebook:
    said = get_annotations(project.ledger, suite)
    traffic = {run.id for run in list_runs(project.ledger, suite, "production")}

    def cases(annotations: Sequence[Annotation]) -> int:
        # Logs often number their rows afresh each day, so there an id alone is not one case.
        return len({(each.case_id, each.output_hash if each.run in traffic else "") for each in annotations})

    def modes(notes: Sequence[Annotation], proposed: bool) -> list[Mode]:
        by_name = defaultdict(list)
        for note in notes:
            for name in modes_in(note.note):
                by_name[name].append(note)
        found = (Mode(name, cases(its), its, proposed) for name, its in by_name.items())
        return sorted(found, key=lambda mode: (-mode.cases, mode.name))

    notes = notes_that_hold(said)
    people, models = [each for each in notes if not each.by_model], [each for each in notes if each.by_model]
    return Notebook(suite, people, modes(people, False), modes(models, True), cases([*readings(said), *people]))


def cleaned_modes(project: Project, modes: Sequence[Mode], with_text: bool = False) -> list[Mode]:
    """A name is a word of its notes, so it leaves only if it does in one of them. Modes are made to name traces."""
    from evaldesk.workflows.outlets import outlets_by_suite

    notes, found = [note for mode in modes for note in mode.notes], []
    for_notes, for_names = (outlets_by_suite(project, notes, with_text) for _ in range(2))
    for suite, outlet in for_names.items():
        outlet.withholding.privacy = for_notes[suite].withholding.privacy  # it is slow to work out
        outlet.withholding.with_imports = True
    for mode in modes:
        its = [for_notes[each.suite].clean(each) for each in mode.notes]
        leaves = any(mode.name in modes_in(for_names[each.suite].clean(each).note) for each in mode.notes)
        found.append(mode._replace(name=mode.name if leaves else WITHHELD, notes=its))
    return found


def rename_mode(project: Project, suite: str, old: str, new: str) -> Mode:
    """To a name that is in use, this merges the two. Each note keeps its author, and the ledger its earlier words."""
    new = mode_name(new)
    with project.ledger.transaction(durable=True):
        mode = notebook(project, suite).mode(old)
        renamed = [in_place_of(each, with_mode_renamed(each.note, mode.name, new), each.author) for each in mode.notes]
        # The same rename in two ledgers must not double the notes when they meet.
        renamed = [replace(each, id=digest([each.retracts, mode.name, new], 24)) for each in renamed]
        add_annotations(project.ledger, renamed)
    return notebook(project, suite).mode(new)
