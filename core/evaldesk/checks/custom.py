"""Checks that are decided elsewhere: by a user's function, or in imported rows."""

import os
from typing import Annotated, Self

from pydantic import Field, model_validator

from evaldesk.checks.answers import Arguments
from evaldesk.checks.assertions import is_assertion, only_asserts
from evaldesk.checks.references import tried_with
from evaldesk.checks.spec import Check
from evaldesk.checks.values import shown
from evaldesk.files.specs import BadKey, Many
from evaldesk.records.endings import Raised
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer, Score, ScoreVerdict
from evaldesk.records.scorers import EXTERNAL, Scorer, ScorerId
from evaldesk.records.values import Json, as_text


def _try_function(name: str) -> None:
    module, _, function = name.rpartition(":")
    if not (module and function.isidentifier()):
        raise ValueError(f'"{name}" must name a file or module and a function, as in checks.py:is_valid.')


class PythonCheck(Check):
    verbatim = ("python",)
    python: Annotated[str, tried_with(_try_function)]
    arguments: Arguments = None
    sources: Many[str] | None = None
    timeout: float = Field(60, gt=0)
    pass_at: float | None = Field(None, ge=0, le=1)
    _asserts: bool = False

    @model_validator(mode="after")
    def _is_not_negated(self) -> Self:
        if self.negate and self.pass_at is not None:
            raise BadKey("pass_at", '"not" cannot turn a number around. Have the function return 1 minus it.')
        return self

    @property
    def module(self) -> str:
        return self.python.rpartition(":")[0]

    def default_name(self) -> str:
        return self.python.rpartition(":")[2]

    def score(self, scorer: ScorerId, returned: Json, answer: Answer) -> Score:
        """From what the function returned."""
        grade, reason = _grade_in(True if returned is None and self._asserts else returned)
        if grade is None:
            wanted = "True, False or a number from 0 to 1, alone or with a reason"
            return Score(scorer, "error", f"Not checked: {self.python} must return {wanted}, not {shown(returned)}.")
        number = None if self.negate else _number_beside(returned)
        if self.pass_at is not None:
            if number is not None and (grade or number < self.pass_at):  # no number passes what the function failed
                grade = number
            verdict: ScoreVerdict = "pass" if grade >= self.pass_at else "fail"
            # The reason leaves out the bar, which may move.
            return Score(scorer, verdict, reason or f"{self.python} gave {grade:g}.", float(grade))
        if not isinstance(grade, bool):
            advice = 'Give the check "pass_at", the lowest number that passes.'
            return Score(scorer, "error", f"Not checked: {self.python} returned a number. {advice}")
        if grade != self.negate:
            return Score(scorer, "pass", reason, number)
        said = f"Expected {self.python} to return {not grade}; got {grade} for {shown(answer.output)}."
        return Score(scorer, "fail", reason or said, number)

    def is_verdict(self, raised: Raised) -> bool:
        """Whether an exception says "false". A function's own sanity check must not pass a negated check."""
        return is_assertion(raised) and (self._asserts or not self.negate)

    def read_source(self, source: bytes) -> None:
        if b"assert" in source and os.environ.get("PYTHONOPTIMIZE", "0") not in ("", "0"):
            raise EvaldeskError(f"PYTHONOPTIMIZE would skip each assert in {self.module}. Unset it.")
        self._asserts = only_asserts(source, self.default_name())


def _grade_in(returned: Json) -> tuple[float | None, str]:
    match returned:
        case {"pass": grade} | {"score": grade}:
            reason = returned.get("reason")
        case [grade, reason] if isinstance(grade, bool) or isinstance(reason, str):
            pass
        case _:
            grade, reason = returned, None
    return (grade if isinstance(grade, int | float) and 0 <= grade <= 1 else None), as_text(reason)


def _number_beside(returned: Json) -> float | None:
    match returned:
        case {"pass": bool(), "score": int(number) | float(number)} if 0 <= number <= 1:
            return float(number)
    return None


class ExternalCheck(Check):
    external: str
    """The field of imported rows that holds this check's verdict."""

    def scorer(self) -> Scorer:
        name = self.name or self.external
        return Scorer(ScorerId("check", name, EXTERNAL), name, super().scorer().definition)
