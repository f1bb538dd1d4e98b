"""A rubric, as users write it in rubrics/NAME.yaml."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from evaldesk.files.disk import read_text
from evaldesk.files.specs import BadKey, Many, Spec, Text
from evaldesk.files.yaml_text import line_of, parse_yaml
from evaldesk.records.annotations import PassFail
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.material import Material, Sees, material_of
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import EXTERNAL, Scorer, ScorerId
from evaldesk.records.text import suggestion
from evaldesk.records.values import Json, digest

_BUILT_IN = Path(__file__).with_name("built_in_rubrics")


class Example(Spec):
    """An output with the grade that it deserves, for the judge to go by."""

    input: Json = None
    context: Json = None
    expected: Json = None
    tool_calls: list[dict[str, Json]] | None = None
    messages: list[dict[str, Json]] | None = None
    retrieved: Json = None
    output: Json
    verdict: PassFail | None = None
    score: float | None = None
    note: Text = ""
    pinned: Text | None = None
    """The output hash of the labelled output that it was made from, which no longer measures the judge."""

    @model_validator(mode="after")
    def _graded(self) -> Self:
        if (self.verdict is None) == (self.score is None):
            raise ValueError('an example needs either a "verdict" or a "score".')
        return self

    @classmethod
    def of(cls, seen: Material, **grade: Json) -> Self:
        parts = {name: value for name, value in seen._asdict().items() if name in cls.model_fields}
        return cls.model_validate(parts | {"tool_calls": seen.tool_calls or None} | grade)

    def material(self) -> Material:
        return Material(**{name: value for name, value in self if name in Material._fields})


class Wording(NamedTuple):
    question: str
    scale: dict[int, str]
    """Empty where there is none."""


class Rubric(Spec):
    question: Text = ""
    scale: dict[int, Text] | None = Field(None, min_length=2)
    pass_at: float | None = None
    sees: Sees = "transcript"
    examples: Many[Example] = []
    safety: bool = False
    min_agreement: float | None = Field(None, ge=0, le=1)
    """The least kappa with reviewers' labels at which the gate trusts the judge."""
    external: str | None = None
    """The field of imported rows that holds the judge's verdict."""
    turn: int | None = Field(None, ge=1)
    """The turn that it is asked of. Loading fills it in for a rubric that a turn lists."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.question.strip() and not self.external:
            raise ValueError('a rubric needs a "question".')
        if self.scale and self.pass_at is None:
            raise BadKey("scale", 'a scale needs "pass_at", the lowest score that passes.')
        if self.pass_at is not None and not self.scale and not self.external:
            raise BadKey("pass_at", '"pass_at" needs a "scale".')
        if self.scale and self.pass_at is not None and not min(self.scale) < self.pass_at <= max(self.scale):
            raise BadKey("pass_at", f'"pass_at" must be above {min(self.scale)} and at most {max(self.scale)}.')
        for number, example in enumerate(self.examples, 1):
            try:
                if example.score is not None:
                    self.verdict_for(example.score)
            except ValueError as error:
                raise BadKey("examples", f"example {number} has a score, but {error}.") from None
        return self

    @classmethod
    def recorded(cls, definition: dict[str, Json]) -> Self:
        """A version from the ledger."""
        written = {key: value for key, value in definition.items() if key in cls.model_fields}
        return cls.model_validate(written) if written else cls.model_construct()

    @property
    def wording(self) -> Wording:
        return Wording(self.question, dict(sorted((self.scale or {}).items())))

    @property
    def pinned(self) -> set[str]:
        return {example.pinned for example in self.examples if example.pinned}

    @property
    def near_bar(self) -> tuple[float, float] | None:
        """The highest step that fails and the lowest that passes."""
        if self.pass_at is None or not (steps := self.scale):
            return None
        return max(step for step in steps if step < self.pass_at), min(step for step in steps if step >= self.pass_at)

    def verdict_for(self, score: float) -> PassFail:
        """Raises ValueError for a score that is off the scale."""
        if self.pass_at is None:
            raise ValueError("the rubric has no scale, so a verdict is pass or fail")
        if self.scale and not min(self.scale) <= score <= max(self.scale):
            raise ValueError(f"{score:g} is off the scale of {min(self.scale)} to {max(self.scale)}")
        return "pass" if score >= self.pass_at else "fail"

    def material(self, case: Case, answer: Answer) -> Material:
        """Raises ValueError if the conversation did not reach its turn."""
        return material_of(case, answer, self.sees, self.turn)

    def definition(self) -> dict[str, Json]:
        """What shapes a verdict, without what only the gate reads."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"safety", "min_agreement"})

    def scorer(self, name: str, judge: dict[str, Json] | None) -> Scorer:
        """The version covers the judge, since two judges' verdicts are no more alike than two questions'."""
        if self.external:
            return Scorer(ScorerId("rubric", name, EXTERNAL), name, self.definition())
        definition = self.definition() | {"judge": judge}
        return Scorer(ScorerId("rubric", name, digest(definition, 8)), name, definition)


def rubric_path(folder: Path, name: str) -> Path:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise EvaldeskError(f'"{name}" cannot name a rubric. Use letters, digits, spaces, dots, "_" and "-".')
    return folder / "rubrics" / f"{name}.yaml"


def parse_rubric(text: str, source: Path | str) -> Rubric:
    rubric = Rubric.read(parse_yaml(text, source) or {}, lambda at: f"{source}, line {line_of(text, at)}")
    if rubric.turn:
        raise EvaldeskError(f'{source}: remove "turn", and list the rubric under that turn of the case.')
    return rubric


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def built_in_text(name: str) -> str:
    if name not in built_in_names():
        raise EvaldeskError(f'No rubric "{name}" is built in. {suggestion(name, built_in_names())}')
    return (_BUILT_IN / f"{name}.yaml").read_text("utf-8")


def rubric_text(folder: Path, name: str) -> str:
    path = rubric_path(folder, name)
    if not path.is_file():
        if name in built_in_names():
            return built_in_text(name)
        known = [file.stem for file in path.parent.glob("*.yaml")]
        raise EvaldeskError(f"There is no rubrics/{path.name}. {suggestion(name, known)}")
    return read_text(path)
