"""What is private in some runs of a suite, by the ledger and by git. Nothing is looked up until it is asked for."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evaldesk.files.git import private_among
from evaldesk.files.private_names import hashed_name, is_hashed
from evaldesk.files.remarks import remark, remark_either
from evaldesk.ledger.cases import case_ids
from evaldesk.ledger.outputs import rubric_versions
from evaldesk.ledger.privacy import get_private, get_secret_hashes, has_output_of, ids_and_groups, sample_with_hash
from evaldesk.ledger.reviews import get_incidents, get_rubric_edits
from evaldesk.ledger.runs import get_run, list_runs, suite_folders
from evaldesk.ledger.samples import get_samples
from evaldesk.provenance.hidden_since import with_hidden_since
from evaldesk.provenance.imported_text import imported_quotations, remember_quoted_imports
from evaldesk.provenance.migrations import presumed_private
from evaldesk.provenance.own_files import left_by_earlier_runs
from evaldesk.provenance.personal_ids import refuse_personal_ids
from evaldesk.provenance.privacy import as_written, data_read, private_now, private_texts_now, scorers_of_data
from evaldesk.provenance.private_text import (
    has_private_text,
    once_private,
    private_answers,
    private_quotations,
    unsearchable_files,
)
from evaldesk.provenance.pruned_text import remember_pruned
from evaldesk.provenance.record_texts import answer_texts, texts_by_privacy
from evaldesk.records.annotations import Annotation
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.privacy import IMPORTED, READ_DATA, SCORED_BY_DATA, UNSEARCHED, Private
from evaldesk.records.reviews import Decision, Incident
from evaldesk.records.runs import Provenance, Run
from evaldesk.records.samples import Sample
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import listed
from evaldesk.redaction.former_secrets import FormerSecrets, find_former
from evaldesk.redaction.withholding import Privacy
from evaldesk.suite.secret_files import is_published
from evaldesk.workflows.project import Project

if TYPE_CHECKING:
    from evaldesk.redaction.quotations import Quotations

_QUOTED = (
    "Text that is also in {} is withheld, with the whole of any answer that holds it. "
    "If that file is not private, track it with `git add -f`, or pass --with-text."
)
_UNNAMED = "a file that git ignores and that a run of this suite could read (a terminal names it)"
_NEWEST = 3
"""Of the runs that were made here, so many have their private answers looked for. Each must be read whole."""
_OF_WHOLE_RUNS = {
    READ_DATA: (data_read, "The agent read these private files: {}."),
    UNSEARCHED: (unsearchable_files, "Git ignores these files, and they cannot be searched: {}."),
}


class RunsPrivacy(Privacy):
    def __init__(self, project: Project, suite: str, folder: Path | None, sides: Sequence[Run | Baseline]) -> None:
        self._project, self._ledger = project, project.ledger
        self._suite, self._folder, self._sides = suite, folder, sides
        self._has_checked_ids = False

    @cached_property
    def _of_suite(self) -> Private:
        """What came from the suite's own private files. Only that is searched for in other text."""
        private = get_private(self._ledger, (run.provenance for run in self._runs))
        if private.unrecorded:
            presumed = presumed_private(self._ledger, self._project.root, self._folder, self._runs)
            private = replace(private, unrecorded=False) | presumed
        for overrides in {(), *(tuple(run.options.get("overrides", ())) for run in self._runs)}:
            private |= self._private_now(overrides)
        return private

    def _private_now(self, overrides: Sequence[str]) -> Private:
        return private_now(self._folder, overrides) if self._folder else Private()

    def _unrun_texts(self) -> list[str]:
        return private_texts_now(self._folder) if self._folder else []

    @cached_property
    def found(self) -> Private:
        private = self._of_suite
        for cause, (files_of, sentence) in _OF_WHOLE_RUNS.items():
            for run_id, names in files_of(self._ledger, self._folder, self._runs).items():
                remark("", sentence.format(listed([*map(self._shown, names)])))
                private |= Private(frozenset(case_ids(self._ledger, run_id)), causes=frozenset([cause]))
        if scorers := frozenset(key for run in self._runs for key in scorers_of_data(self._ledger, self._folder, run)):
            private |= Private(scorers=scorers, causes=frozenset([SCORED_BY_DATA]))
        imported = self._imported() - private.cases if IMPORTED in private.causes else frozenset[str]()
        none = frozenset[str]()
        private = replace(private, data=none, scoring_data=none, files=none, drafts=self._drafts(private))
        return private | Private(imported, imported=imported)

    def _imported(self) -> frozenset[str]:
        runs = (run for run in self._runs if IMPORTED in get_private(self._ledger, [run.provenance]).causes)
        return frozenset(id for run in runs for id in case_ids(self._ledger, run.id))

    def samples_of(self, said: Annotation | Decision | Incident) -> list[Sample]:
        if isinstance(said, Decision):
            return get_samples(self._ledger, said.run, [said.case_id])[said.case_id]
        hashes = (said.output_hash, said.other_hash if isinstance(said, Annotation) else None)
        return [sample for each in hashes if each and (sample := sample_with_hash(self._ledger, each))]

    def has_output(self, output_hash: str, cases: Collection[str]) -> bool:
        return has_output_of(self._ledger, output_hash, cases)

    @cached_property
    def incidents(self) -> dict[str, str]:
        return {each.id: each.case_id for each in get_incidents(self._ledger, self._suite)}

    @cached_property
    def has_files(self) -> bool:
        names = {name for side in self._sides for name in side.provenance.files}
        return bool(
            private_names(self._folder, names, self.once_private) if self._folder else any(map(is_hashed, names))
        )

    @cached_property
    def once_private(self) -> Collection[str]:
        return once_private(self._ledger, self._folder, self._provenances) if self._folder else ()

    @cached_property
    def quotations(self) -> "Quotations | None":
        own = {run.id for run in self._runs}
        others = [run for run in self._all_runs if run.id not in own]
        private = replace(self._of_suite, drafts=self.found.drafts)
        return private_quotations(
            self._ledger,
            self._suite,
            self._folder,
            self._runs,
            self._provenances,
            private,
            others,
            self._tell_quoted,
            self._own_files,
        )

    def _own_files(self) -> Collection[str]:
        return left_by_earlier_runs(self._ledger, self._suite, self._folder) if self._folder else ()

    @cached_property
    def retold(self) -> list["Quotations"]:
        others = (found for other in self._other_suites() for found in (other.quotations, other._answers))
        return [found for found in (self._answers, *others) if found]

    @cached_property
    def imported(self) -> "Quotations | None":
        return imported_quotations(self._ledger, _imports_as_now(self._project), self._public_texts)

    def _public_texts(self) -> set[str]:
        """One agent says much the same in production as in its tests, and a note quotes the answer that it is on."""
        ledger, private = self._ledger, self.found
        made = sorted((run for run in self._runs if not run.is_imported), key=lambda run: run.started_at)[-_NEWEST:]
        answers = answer_texts(ledger, {run.id: {*case_ids(ledger, run.id)} - private.cases for run in made})
        return answers | texts_by_privacy(ledger, made, private)[False]

    def _other_suites(self) -> Iterator["RunsPrivacy"]:
        by_suite: dict[str, list[Run]] = {suite: [] for suite in suite_folders(self._ledger)}
        for run in list_runs(self._ledger):
            by_suite.setdefault(run.suite, []).append(run)
        for suite, runs in by_suite.items():
            if suite != self._suite and has_private_text(self._ledger, suite, runs):
                yield _OtherSuite(self._project, suite, self._project.find_folder(suite), runs)

    @cached_property
    def _answers(self) -> "Quotations | None":
        newest = sorted(self._runs, key=lambda run: run.started_at)[-_NEWEST:]
        cases_of = {run.id: self.found.without_imports().cases for run in newest} | self._arrived(self._all_runs)
        return private_answers(self._ledger, self._suite, newest, cases_of, self._unrun_texts())

    def _arrived(self, runs: Sequence[Run]) -> dict[str, frozenset[str]]:
        """The private cases of those that came from another ledger, whose files this checkout may lack."""
        arrived = [run for run in runs if not run.provenance.local]  # which never leaves a ledger
        return {run.id: get_private(self._ledger, [run.provenance]).cases for run in arrived}

    def outlive_runs(self) -> None:
        """Before they are pruned."""
        gone = {run.id for run in self._runs}
        staying = [run for run in self._all_runs if run.id not in gone]
        remember_pruned(self._ledger, self._folder, self._runs, staying, self._of_suite, self._arrived(self._runs))
        remember_quoted_imports(self._ledger, self._runs)

    def refuse_personal_ids(self) -> None:
        if not self._has_checked_ids and (private := self._of_suite.cases | self.found.imported):
            pairs = (pair for run in self._runs for pair in ids_and_groups(self._ledger, run.id))
            refuse_personal_ids(self._folder, (pair for pair in pairs if pair[0] in private))
        self._has_checked_ids = True

    def _tell_quoted(self, name: str) -> None:
        remark_either(_QUOTED.format(_UNNAMED), _QUOTED.format(self._shown(name)))

    def _shown(self, name: str) -> str:
        return os.path.relpath((self._folder or Path()) / name)

    def former_secrets(self, present: Collection[str]) -> FormerSecrets | None:
        @cache
        def is_public(value: str) -> bool:
            loaded = {name for each in self._provenances for name in each.file_names}
            return bool(self._folder and is_published(self._folder, loaded, value))

        return find_former(get_secret_hashes(self._ledger), present, is_public)

    @cached_property
    def _runs(self) -> list[Run]:
        """A baseline's counts may come from several."""
        ids = {case.run for side in self._sides if isinstance(side, Baseline) for case in side.cases.values()}
        ids |= {side.id if isinstance(side, Run) else side.run for side in self._sides}
        runs = [run for id in ids if (run := get_run(self._ledger, id))]
        return self._as_now(runs)

    @cached_property
    def _all_runs(self) -> list[Run]:
        own = {run.id: run for run in self._runs}
        runs = list_runs(self._ledger, self._suite)
        others = self._as_now([run for run in runs if run.id not in own])
        now = own | {run.id: run for run in others}
        return [now[run.id] for run in runs]

    def _as_now(self, runs: Sequence[Run]) -> list[Run]:
        """The suite's own folder may be what has gone."""
        return with_hidden_since(self._ledger, self._folder or self._project.known_folders().get(self._suite), runs)

    @cached_property
    def _provenances(self) -> list[Provenance]:
        return [each.provenance for each in (*self._sides, *self._runs)]

    def _drafts(self, private: Private) -> frozenset[ScorerId]:
        """A model drafts from the labelled cases of any run, and may quote them. So may whoever edits its draft."""
        ledger, suite = self._ledger, self._suite
        edits = get_rubric_edits(ledger, suite)
        if not (names := {each.rubric for each in edits if each.by_model}):
            return frozenset()
        provenances = [run.provenance for run in self._all_runs]
        recorded = get_private(ledger, provenances)
        if not (private.cases or recorded.cases or IMPORTED in recorded.causes):
            return frozenset()
        tried = {ScorerId("rubric", each.rubric, each.version) for each in edits if each.rubric in names}
        tried |= {each.id for name in names for _, each in rubric_versions(ledger, suite, name) if each.id.has_hash}
        saved = {ScorerId("rubric", each.rubric, each.version) for each in edits if not each.draft}
        in_force = {ScorerId("rubric", *rubric) for each in provenances for rubric in each.rubrics.items()}
        return frozenset(tried - saved - in_force)


class _OtherSuite(RunsPrivacy):
    """None of its records leave, so a mistake in it stops nothing. Its private files are then taken as plain text."""

    def _private_now(self, overrides: Sequence[str]) -> Private:
        with suppress(EvaldeskError):
            return super()._private_now(overrides)
        return Private()

    def _unrun_texts(self) -> list[str]:
        with suppress(EvaldeskError):
            return super()._unrun_texts()
        assert self._folder
        return as_written(self._folder)


def _imports_as_now(project: Project) -> list[Run]:
    by_suite = defaultdict(list)
    for run in list_runs(project.ledger):
        if run.is_imported:
            by_suite[run.suite].append(run)
    folders = project.known_folders()
    return [
        run for suite, its in by_suite.items() for run in with_hidden_since(project.ledger, folders.get(suite), its)
    ]


def private_names(folder: Path, names: Collection[str], once: Collection[str]) -> dict[str, str]:
    """Each with the hashes that stand for it."""
    private = private_among(folder, names)
    return {name: hashed_name(name) for name in names if name in private or name in once or is_hashed(name)}
