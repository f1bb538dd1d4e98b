"""From a folder to a validated suite. Nothing here runs the suite's code."""

from collections.abc import Sequence
from pathlib import Path

from evaldesk.files.attachments import Attachments, files_in
from evaldesk.files.locations import Where, within
from evaldesk.files.tables import Table
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.scorers import INLINE, ScorerId, with_turn
from evaldesk.records.text import suggestion
from evaldesk.records.values import Json
from evaldesk.suite.case_files import names_a_file, read_cases
from evaldesk.suite.cases import CaseSpec, TurnSpec
from evaldesk.suite.check_reader import CheckReader
from evaldesk.suite.field_scorers import add_field_scorers
from evaldesk.suite.groups import Groups
from evaldesk.suite.rubrics import Rubric, parse_rubric, rubric_path, rubric_text
from evaldesk.suite.suite import Origins, Suite
from evaldesk.suite.suite_file import SUITE_FILE, SuiteSpec, case_files, read_spec, suite_folder
from evaldesk.suite.targets import JudgeSpec


def load_suite(folder: Path, overrides: Sequence[str] = (), may_lack_cases: bool = False) -> Suite:
    """`overrides` are KEY=VALUE, with dots in the key, as `--set` takes them."""
    folder = suite_folder(folder)
    spec, where = read_spec(folder, overrides)
    name, place = spec.name or folder.resolve().name, folder.resolve()
    for each in spec.specs:
        each.place_in(place)
    suite = Suite(name, place, spec.target, spec.judge, spec.gate, spec.concurrency, spec.interpreter, [*overrides])
    suite.metrics, suite.drafter, suite.origins = spec.metrics, spec.drafter, Origins(place, spec.target_file)
    if len({metric.name for metric in spec.metrics}) < len(spec.metrics):
        raise EvaldeskError(f'{where(["metrics"])}: give each metric a "name" of its own.')
    reader = _CaseReader(suite, spec, folder)
    suite.common = reader.scorers(spec.checks, spec.rubrics, where, of_one_case=False)
    for file, table in _case_tables(spec, folder, where, suite.missing_cases if may_lack_cases else None).items():
        reader.read(table, str(file.absolute()))
    add_field_scorers(suite)
    if suite.missing_cases:
        return suite
    if not suite.cases and (spec.target or spec.cases):
        raise EvaldeskError(f"{where(['cases'])}: the suite has no cases. List some, or name a file of them.")
    groups = {case.group for case in suite.cases}
    for group in spec.gate.groups:
        if groups and group not in groups:
            at = where(["gate", "groups", group])
            raise EvaldeskError(f'{at}: no case is in the group "{group}". {suggestion(group, groups)}')
    # It must be one of the suite's, so that an edit of it needs approval.
    judged = {id.name for id, each in suite.rubrics.items() if not (id.is_inline or each.turn or each.external)}
    if (preferred := spec.gate.prefer) is not None and preferred not in judged:
        at, advice = where(["gate", "prefer"]), suggestion(preferred, judged) if judged else 'List it under "rubrics".'
        raise EvaldeskError(f'{at}: the suite\'s judge answers no rubric "{preferred}". {advice}')
    return suite


def case_tables(folder: Path) -> list[Table]:
    """The suite's cases as they are written, with the file and line of each."""
    spec, where = read_spec(folder, ())
    return list(_case_tables(spec, folder, where).values())


def _case_tables(spec: SuiteSpec, folder: Path, where: Where, missing: list[str] | None = None) -> dict[Path, Table]:
    inline = [index for index, entry in enumerate(spec.cases) if not names_a_file(entry)]
    listed = Table([spec.cases[index] for index in inline], lambda at: where(["cases", inline[int(at[0])], *at[1:]]))
    files = case_files(spec, folder, where, missing)
    return {folder / SUITE_FILE: listed} | {path: read_cases(path, entry) for path, entry in files.items()}


class _CaseReader:
    def __init__(self, suite: Suite, spec: SuiteSpec, folder: Path) -> None:
        self._suite, self._spec, self._folder = suite, spec, folder
        self._seen: dict[str, tuple[Table, int]] = {}
        self._groups = Groups()
        self._rubrics: dict[tuple[str, int | None], ScorerId] = {}
        self._checks = CheckReader(suite, folder)
        self._attachments = Attachments(folder)

    def read(self, table: Table, file: str) -> None:
        for index, row in enumerate(table.rows):
            where = within(table.where, index)
            case = self._case(CaseSpec.read(row, where), where)
            if first := self._seen.get(case.id):
                raise EvaldeskError(f'{where([])}: the id "{case.id}" is already used at {first[0].where(first[1:])}.')
            if (other := self._groups.spelling(case.group)) != case.group:
                # As a group of its own, the case would escape the other's floor.
                raise EvaldeskError(
                    f'{where(["group"])}: the group "{case.group}" is spelled "{other}" elsewhere. Use one spelling.'
                )
            self._seen[case.id] = table, index
            self._suite.cases.append(case)
            for name in (file, *(case.files or ())):
                self._suite.origins.cases[name].append(case.id)
            table.rows[index] = None  # its memory goes to the next cases

    def scorers(
        self, checks: list[Json], rubrics: list[str], where: Where, of_one_case: bool = True, turn: int | None = None
    ) -> frozenset[ScorerId]:
        checked = self._checks.add(checks, within(where, "checks"), of_one_case, turn)
        return frozenset([*checked, *(self._rubric(name, where, turn) for name in rubrics)])

    def _with_own(
        self, scorers: frozenset[ScorerId], spec: CaseSpec | TurnSpec, where: Where, turn: int | None = None
    ) -> frozenset[ScorerId]:
        if spec.checks or spec.rubrics:
            scorers |= self.scorers(spec.checks, spec.rubrics, where, turn=turn)
        if spec.rubric:
            scorers |= {self._judged(INLINE, Rubric.read({"question": spec.rubric}, where), where, turn)}
        return scorers

    def _files(self, spec: CaseSpec, where: Where) -> dict[str, str] | None:
        names = files_in(spec.input) + [name for turn in spec.turns for name in files_in(turn.user)]
        try:
            return self._attachments.hashes(names) if names else None
        except ValueError as error:
            raise EvaldeskError(f"{where(['turns' if spec.turns else 'input'])}: {error}") from None

    def _case(self, spec: CaseSpec, where: Where) -> Case:
        scorers = self._with_own(self._suite.common, spec, where)
        for index, turn in enumerate(spec.turns):
            scorers = self._with_own(scorers, turn, within(within(where, "turns"), index), index + 1)
            if turn.simulate and not self._suite.simulator:
                self._suite.simulator = self._simulator(within(where, "turns"), index)
        if not scorers:
            raise EvaldeskError(f'{where([])}: nothing scores the case "{spec.id}". Give it "checks" or "rubrics".')
        return Case(
            id=spec.id,
            input=spec.opening(),
            turns=[turn.asked() for turn in spec.turns] or None,
            fixture=spec.fixture,
            group=spec.group,
            expected=spec.expected,
            context=spec.context,
            tags=tuple(spec.tags),
            repeats=spec.repeats or self._spec.repeats,
            critical=spec.critical,
            trace_id=spec.trace_id,
            fields=spec.fields,
            scorers=scorers,
            files=self._files(spec, where),
        )

    def _simulator(self, where: Where, index: int) -> JudgeSpec | None:
        target, judge = self._spec.target, self._spec.judge
        if not target or target.recorded:
            return None
        if simulator := self._spec.simulator or (judge if judge and judge.model else None):
            return simulator
        raise EvaldeskError(
            f'{where([index])}: "simulate" needs a "simulator" in {SUITE_FILE}, or a judge that is a model. '
            "For example: simulator: {anthropic: {model: claude-sonnet-5-6}}"
        )

    def _rubric(self, name: str, where: Where, turn: int | None) -> ScorerId:
        if (name, turn) not in self._rubrics:
            try:
                text = rubric_text(self._folder, name)
            except EvaldeskError as error:
                raise EvaldeskError(f"{where(['rubrics'])}: {error}") from None
            rubric = parse_rubric(text, rubric_path(self._folder, name))
            self._rubrics[name, turn] = self._judged(name, rubric, where, turn)
            if (path := rubric_path(self._suite.folder, name)).exists():
                self._suite.origins.scorers[str(path)].append(self._rubrics[name, turn])
        return self._rubrics[name, turn]

    def _judged(self, name: str, rubric: Rubric, where: Where, turn: int | None) -> ScorerId:
        if not self._suite.judge and not rubric.external:
            raise EvaldeskError(f'{where(["rubrics"])}: the rubric "{name}" needs a "judge" in {SUITE_FILE}.')
        return self._suite.add_rubric(with_turn(name, turn), rubric.model_copy(update={"turn": turn}))
