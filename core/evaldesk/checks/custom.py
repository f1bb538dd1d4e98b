"""Checks that are decided elsewhere: by a user's function, or in imported rows."""

from typing import Annotated

from pydantic import Field

from evaldesk.checks.answers import Arguments
from evaldesk.checks.references import tried_with
from evaldesk.checks.spec import Check
from evaldesk.checks.values import shown
from evaldesk.files.specs import Many
from evaldesk.records.samples import Answer, Score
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

    @property
    def module(self) -> str:
        return self.python.rpartition(":")[0]

    def default_name(self) -> str:
        return self.python.rpartition(":")[2]

    def score(self, scorer: ScorerId, returned: Json, answer: Answer) -> Score:
        """From what the function returned."""
        match returned:
            case {"pass": bool(holds), "reason": reason} | [bool(holds), reason]:
                pass
            case {"pass": bool(holds)} | bool(holds):
                reason = ""
            case other:
                wanted = "True, False, or one of them with a reason"
                return Score(scorer, "error", f"Not checked: {self.python} must return {wanted}, not {shown(other)}.")
        if holds != self.negate:
            return Score(scorer, "pass", as_text(reason))
        said = f"Expected {self.python} to return {not holds}; got {holds} for {shown(answer.output)}."
        return Score(scorer, "fail", as_text(reason) or said)


class ExternalCheck(Check):
    external: str
    """The field of imported rows that holds this check's verdict."""

    def scorer(self) -> Scorer:
        name = self.name or self.external
        return Scorer(ScorerId("check", name, EXTERNAL), name, super().scorer().definition)
