"""suite.yaml as users write it, with any `--set` overrides. Nothing here reads a file of cases."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from evaldesk.checks.metrics import Metric
from evaldesk.files.disk import read_text
from evaldesk.files.fields import reach
from evaldesk.files.locations import KeyPath, Location, Where, within
from evaldesk.files.specs import Many, Spec, Text
from evaldesk.files.yaml_text import line_of, parse_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, as_text
from evaldesk.suite.case_files import CaseFile, names_a_file
from evaldesk.suite.cases import MAX_REPEATS, matching_files
from evaldesk.suite.policy import Policy
from evaldesk.suite.targets import JudgeSpec, TargetSpec

SUITE_FILE = "suite.yaml"
_YAML = (".yaml", ".yml")
_YAML_VALUE = re.compile(r"""[\w.+-]+|\[.*\]|\{(?![{%]).*\}|"[^"]*"|'[^']*'|~""", re.DOTALL)


class SuiteSpec(Spec):
    name: Text | None = None
    description: Text = ""
    target: TargetSpec | None = None
    judge: JudgeSpec | None = None
    simulator: JudgeSpec | None = None
    drafter: JudgeSpec | None = None
    checks: Many[Json] = []
    rubrics: Many[Text] = []
    metrics: Many[Metric] = []
    gate: Policy = Field(default_factory=Policy.model_construct)
    cases: Many[Json] = []
    repeats: int = Field(1, ge=1, le=MAX_REPEATS)
    concurrency: int = Field(8, ge=1, le=1000)
    interpreter: str | None = None
    """The Python that runs the suite's functions, if not the project's virtual environment."""
    _target_file: str = SUITE_FILE

    @property
    def target_file(self) -> str:
        return self._target_file

    @property
    def specs(self) -> list[TargetSpec | JudgeSpec]:
        return [spec for spec in (self.target, self.judge, self.simulator, self.drafter) if spec]


def suite_folder(given: Path) -> Path:
    """People also name a suite by its file."""
    return given.parent if given.name == SUITE_FILE else given


def suite_name(folder: Path) -> str:
    """A suite's name, without the cost of reading its case files."""
    folder = suite_folder(folder)
    return given_name(folder) or folder.resolve().name


def given_name(folder: Path) -> str:
    """Empty if the suite goes by its folder's."""
    data = parse_yaml(read_text(folder / SUITE_FILE), folder / SUITE_FILE)
    return as_text(data.get("name") if isinstance(data, dict) else None)


def read_spec(folder: Path, overrides: Sequence[str]) -> tuple[SuiteSpec, Where]:
    path = folder / SUITE_FILE
    if not path.is_file():
        raise EvaldeskError(f"There is no {SUITE_FILE} in {folder}. Name a suite's folder, or run: evaldesk init")
    text = read_text(path)
    data = parse_yaml(text, path)
    if data is None:
        raise EvaldeskError(f'{path} is empty. Give it a "target" and "cases", as evaldesk init does.')
    # The target's file is chosen first, so that other overrides reach into it.
    choices = [override for override in overrides if override.startswith("target=") and override.endswith(_YAML)]
    target_file = choices[-1].partition("=")[2] if choices else reach(data, "target")
    in_file = isinstance(target_file, str) and target_file.endswith(_YAML) and isinstance(data, dict)
    if in_file:
        data["target"] = parse_yaml(read_text(folder / target_file), folder / target_file)
    overrides = [override for override in overrides if override not in choices]
    for override in overrides:
        _override(data, override)

    def where(at: KeyPath) -> Location | str:
        dotted = ".".join(map(str, at))
        culprit = next((o for o in overrides if f"{o.partition('=')[0]}.".startswith(f"{dotted}.")), None)
        if in_file and not culprit and list(at[:1]) == ["target"]:
            return Location(folder / target_file, line_of(read_text(folder / target_file), at[1:]))
        return f"--set {culprit}" if culprit else Location(path, line_of(text, at))

    spec = SuiteSpec.read(data, where)
    spec._target_file = target_file if in_file else SUITE_FILE
    return spec.model_copy(update={"judge": judge_in_force(spec.judge, spec.simulator)}), where


def judge_in_force(judge: JudgeSpec | None, simulator: JudgeSpec | None) -> JudgeSpec | None:
    return judge or (simulator if simulator and simulator.model else None)


def _override(data: Json, override: str) -> None:
    key, equals, text = override.partition("=")
    *parents, last = key.split(".")
    for parent in parents:
        data = data.setdefault(parent, {}) if isinstance(data, dict) else None
    if not equals or not isinstance(data, dict):
        raise EvaldeskError(f"--set {override} must be KEY=VALUE, as in target.anthropic.model=claude-haiku-5-5.")
    # Prose and templates, such as "Rule: be brief #1", are not YAML: only words and enclosed values are parsed.
    is_yaml = not isinstance(data.get(last), str) and _YAML_VALUE.fullmatch(text)
    data[last] = parse_yaml(text, f"--set {key}") if is_yaml else text


def case_files(spec: SuiteSpec, folder: Path, where: Where, missing: list[str] | None = None) -> dict[Path, CaseFile]:
    """A name that matches no file is an error, unless there is a list of the `missing` to add it to."""
    files: dict[Path, CaseFile] = {}
    for index, written in enumerate(spec.cases):
        if names_a_file(written):
            entry = CaseFile.read(written, within(within(where, "cases"), index))
            try:
                files |= dict.fromkeys(matching_files(folder, entry.file), entry)
            except EvaldeskError as error:
                if missing is None:
                    raise EvaldeskError(f"{where(['cases'])}: {error}") from None
                missing.append(entry.file)
    return files
