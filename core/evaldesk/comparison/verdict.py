"""The gate's outcomes, and the reasons for them."""

import re
from dataclasses import dataclass
from typing import Literal

from evaldesk.records.samples import WITHHELD
from evaldesk.records.text import points

Outcome = Literal["block", "hold", "undecided", "review", "pass"]
FailOn = Literal["block", "hold", "review"]

EXIT_CODES: dict[Outcome, int] = {"block": 1, "hold": 4, "undecided": 5, "review": 3, "pass": 0}
"""In order of precedence."""

_MEANINGS: dict[Outcome, tuple[str, str]] = {
    "block": ("This run must not ship", "it breaks a rule of the suite"),
    "hold": ("This run should not ship", "it is worse than the baseline"),
    "undecided": ("This run cannot ship yet", "it does not settle the question"),
    "review": ("This run needs a review before it ships", "it differs from what was approved"),
    "pass": ("This run may ship", "nothing was found to be worse than in the baseline"),
}
_WHY = {
    "invariant": "an invariant was broken",
    "safety": "a safety rubric failed",
    "critical": "a critical case regressed",
    "floor": "a figure is under its floor",
    "rejected": "a reviewer rejected a case",
    "open_incidents": "an incident is open",
    "score_dropped": "its scores are lower than the baseline's",
    "baseline_preferred": "the baseline's answers are preferred",
    "preference_unknown": "its answers have not all been compared with the baseline's",
    "cost_grew": "it costs too much more than the baseline",
    "latency_grew": "it is too much slower than the baseline",
    "incomplete": "it has not finished",
    "errors": "some samples ended in errors",
    "stale": "the target or the suite has changed since",
    "regressed": "a case did worse than in the baseline",
    "renamed_regressed": "a case did worse than in the baseline",
    "drop_suspected": "it may be worse than the baseline",
    "max_drop_unknown": "too large a fall is not ruled out",
    "means_unknown": "its scores cannot be compared with the baseline's",
    "not_cleared": "another run of the same target did not pass",
    "rolled_back": "an approval has been lost",
    "reply_recurred": "a reply that a reviewer faulted has come back",
    "faulted_before": "a fault that a reviewer found may still be there",
    "disputed": "reviewers disagree on a safety rubric",
    "agreement": "the judge is not shown to agree with reviewers",
    "cost_unknown": "a limit cannot be checked",
    "latency_unknown": "a limit cannot be checked",
    "floor_unknown": "a limit cannot be checked",
    "no_baseline": "nothing has been approved to compare it with",
}
"""By the gravest reason's code, where the outcome's own meaning says too little."""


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

    @property
    def public_detail(self) -> str:
        """Why a run stopped, as far as that is in our words. After a colon come a server's, which may quote a case."""
        is_ours = self.code == "incomplete" and self.detail != WITHHELD
        return re.sub(r"(?s)\.?(?:: |:?\n).*", ".", self.detail) if is_ours else ""


@dataclass(frozen=True, slots=True)
class Verdict:
    reasons: list[Reason]
    """Gravest first."""

    drop_not_ruled_out: float | None = None
    """The largest fall in the suite's pass rate that the samples leave possible, at 95%. None with no baseline."""

    @classmethod
    def of(cls, reasons: list[Reason], drop_not_ruled_out: float | None = None) -> "Verdict":
        return cls(sorted(reasons, key=lambda reason: list(EXIT_CODES).index(reason.outcome)), drop_not_ruled_out)

    def adding(self, reasons: list[Reason]) -> "Verdict":
        return Verdict.of(self.reasons + reasons, self.drop_not_ruled_out)

    @property
    def sentence(self) -> str:
        """Whether the run ships, and why."""
        ships, why = _MEANINGS[self.outcome]
        if self.passed and any(reason.code == "quarantined" for reason in self.reasons):
            why = f"outside the quarantine, {why}"
        if self.passed and any(reason.code == "checks_only" for reason in self.reasons):
            ships = "This run passes its checks, but was not judged"
        return f"{ships}: {why if self.passed else _WHY.get(self.reasons[0].code, why)}."

    @property
    def caveat(self) -> str:
        if self.drop_not_ruled_out is None:
            return ""
        return f"The samples do not rule out a fall of up to {points(self.drop_not_ruled_out)} in the pass rate."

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
