"""The gate's outcomes, and the reasons for them."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["block", "hold", "undecided", "review", "pass"]
FailOn = Literal["block", "hold", "review"]

EXIT_CODES: dict[Outcome, int] = {"block": 1, "hold": 4, "undecided": 5, "review": 3, "pass": 0}
"""In order of precedence."""


@dataclass(frozen=True, slots=True)
class Reason:
    """Only its `detail` may quote an input or an output, so the rest is safe in a pull request."""

    outcome: Outcome
    """A reason for `pass` is a remark."""
    code: str
    finding: str
    advice: str = ""
    cases: tuple[str, ...] = ()
    detail: str = ""
    """The commonest error's own words."""

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}".rstrip()


@dataclass(frozen=True, slots=True)
class Verdict:
    reasons: list[Reason]
    """Gravest first."""

    @classmethod
    def of(cls, reasons: list[Reason]) -> "Verdict":
        return cls(sorted(reasons, key=lambda reason: list(EXIT_CODES).index(reason.outcome)))

    @property
    def outcome(self) -> Outcome:
        return self.reasons[0].outcome if self.reasons else "pass"

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    def exit_code(self, fail_on: FailOn = "review") -> int:
        """An excused outcome still exits 5 if the run is also undecided."""
        excused = {"block": ("hold", "review"), "hold": ("review",), "review": ()}[fail_on]
        return next((EXIT_CODES[reason.outcome] for reason in self.reasons if reason.outcome not in excused), 0)
