"""The check of an extractor: which of an object's fields are right."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from evaldesk.checks.references import tried_with
from evaldesk.checks.spec import Check, Observed
from evaldesk.checks.values import NotJson, as_json, same, shown, spelled
from evaldesk.files.specs import Text
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import Scorer
from evaldesk.records.text import listed
from evaldesk.records.values import Json


def _wanted_fields(written: Json) -> dict[str, Json]:
    fields = spelled(written)
    if not (fields and isinstance(fields, dict)):
        raise ValueError('"fields" is a mapping of names to values, as in {total: 120.5}.')
    return fields


class Fields(Check):
    """Its number is the share of the fields that are right."""

    reads_output = True
    fields: Annotated[Json, tried_with(_wanted_fields)]
    field: Text | None = None
    """The only one that counts."""
    ignore_case: bool = False
    pass_at: float = Field(1.0, ge=0, le=1)

    @model_validator(mode="after")
    def _is_not_negated(self) -> Self:
        if self.negate:
            raise ValueError('"fields" gives a number, which "not" cannot turn around.')
        return self

    def scorer(self) -> Scorer:
        self.depends_on["pass_at"] = self.pass_at  # the default too is a bar that can be moved
        return super().scorer()

    def words(self, length: int = 60) -> str:
        if not self.from_expected:
            return super().words(length)
        # Filled in, the whole object would bury the few fields that are wrong.
        return f"{listed(self.names())} as in the case" + (f", in {self.part}" if self.reads else "")

    def names(self) -> list[str]:
        wanted = _wanted_fields(self.fields)
        if self.field is not None and self.field not in wanted:
            raise ValueError(f'"{self.field}" is not among the expected fields.')
        return [*wanted] if self.field is None else [self.field]

    def measure(self, answer: Answer) -> float:
        names = self.names()
        return (len(names) - len(self._wrong(answer.output))) / len(names)

    def test(self, answer: Answer) -> Observed:
        return self.measure(answer) >= self.pass_at, listed([*dict.fromkeys(self._wrong(answer.output))])

    def _wrong(self, output: Json) -> list[str]:
        """What came, for each field that is wrong."""
        wanted = _wanted_fields(self.fields)
        try:
            found = as_json(output)
        except NotJson as fault:
            return [str(fault) for _ in self.names()]
        if not isinstance(found, dict):
            return [f"{shown(output)}, which is no object" for _ in self.names()]
        return [
            f"{name} {shown(found[name])} in place of {shown(wanted[name])}" if name in found else f"no {name}"
            for name in self.names()
            if not same(wanted[name], found.get(name), self.ignore_case, self.from_expected)
        ]
