"""A run, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from evaldesk.records.errors import StopRun
from evaldesk.records.scorecards import RATED, Scorecard, count
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import dollars
from evaldesk.records.values import Json, new_id, now

Status = Literal["running", "complete", "interrupted"]
RunKind = Literal["candidate", "production"]
OF_SCORERS = "!"
"""Before the name of a local setting that a Python judge or check read."""


@dataclass(slots=True)
class Provenance:
    corpus: str = ""
    """A hash of the suite's cases and of what scores them."""
    target: dict[str, str] = field(default_factory=dict)
    """The hash of each of the target's settings. The ledger keeps the text under that hash."""
    files: dict[str, str] = field(default_factory=dict)
    """Likewise for each source file, by its path from the suite's folder."""
    has_sources: bool = False
    """Whether the suite lists the target's `sources`."""
    scoring_files: dict[str, str] = field(default_factory=dict)
    """The hash of each file that a Python judge or check read, and that no scorer's version covers."""
    local: dict[str, str] = field(default_factory=dict)
    """The hash of each untracked hidden file and $VARIABLE that the target read or that its settings name.

    Also whether each ?FILE that it only looked for was there, the hash of each =FILE that it is presumed to
    read, and, by absolute path, that of each private file beyond the project that users' code read.
    The judge's and the checks' have OF_SCORERS before them.
    """
    tree: dict[str, str] = field(default_factory=dict)
    """Where the target's reads cannot be seen: all that git would track. It only tells whether the run is stale."""
    private: str = ""
    """The key under which the ledger keeps what came from files that git ignores, if anything did."""
    models: list[str] = field(default_factory=list)
    """The models that answered."""
    judge: str | None = None
    rubrics: dict[str, str] = field(default_factory=dict)
    metrics: list[Json] = field(default_factory=list)
    """As the suite writes them."""
    git_commit: str | None = None
    git_dirty: bool = False
    ci_run: str | None = None
    packages: dict[str, str] = field(default_factory=dict)

    @property
    def file_names(self) -> list[str]:
        return [*self.files, *self.scoring_files, *map(local_title, self.local)]

    @property
    def local_of_target(self) -> dict[str, str]:
        return {name: key for name, key in self.local.items() if not name.startswith(OF_SCORERS)}

    def renamed(self, names: Mapping[str, str]) -> "Provenance":
        """With these files under other names."""
        if not names:
            return self
        files, scoring = (
            {names.get(n, n): key for n, key in each.items()} for each in (self.files, self.scoring_files)
        )
        return replace(self, files=files, scoring_files=scoring)


def local_title(name: str) -> str:
    """Of an entry in a provenance's `local`: its variable or its file."""
    name = name.removeprefix(OF_SCORERS)
    return name[1:] if name.startswith(("?", "=")) else name


@dataclass(slots=True)
class Progress:
    planned: int = 0
    """Samples wanted so far, extra ones included."""
    done: int = 0
    failed: int = 0
    errored: int = 0
    target_calls: int = 0
    judge_calls: int = 0
    cost: float = 0.0
    """Of the calls whose price is known."""
    unpriced: int = 0
    """Model calls of unknown price."""
    input_tokens: int = 0
    output_tokens: int = 0
    costs: dict[str, float | None] = field(default_factory=dict)
    """By the role that made the calls, such as "target" and "judge". None where any call's price is unknown."""

    def charge(self, role: str, cost: float | None) -> None:
        self.cost += cost or 0
        self.unpriced += cost is None
        before = self.costs.get(role, 0.0)
        self.costs = self.costs | {role: None if before is None or cost is None else before + cost}

    @property
    def known_cost(self) -> float | None:
        unreported = self.target_calls and not (self.cost or self.input_tokens)
        return None if self.unpriced or unreported else self.cost

    @property
    def spent(self) -> str:
        """The cost for people to read; nothing where no call reported any usage."""
        return dollars(self.known_cost) if self.cost or self.unpriced or self.input_tokens else ""

    @property
    def spent_by_role(self) -> str:
        """Verdicts are cached, so only the target's cost can be compared between runs."""
        if self.costs.keys() <= {"target"}:
            return self.spent
        return " + ".join(f"{role} {dollars(cost)}" for role, cost in self.costs.items())


@dataclass(slots=True)
class GroupTotal:
    cases: int = 0
    rated: int = 0
    """Cases with a rated sample that passed or failed."""
    rate_sum: float = 0.0

    @property
    def rate(self) -> float | None:
        return round(self.rate_sum / self.rated, 12) if self.rated else None

    def add(self, rate: float | None, cases: int) -> None:
        self.cases += cases
        if rate is not None:
            self.rated += cases
            self.rate_sum += rate * cases


@dataclass(slots=True)
class Summary:
    groups: dict[str, GroupTotal] = field(default_factory=dict)
    latency: float | None = None
    """The target's mean for a sample, like `cost`. Samples that only some cases were given are left out."""
    cost: float | None = None
    gaps: list[str] = field(default_factory=list)
    """Which of the two some answers lack."""

    def of_all(self, what: str) -> float | None:
        """For a limit, which must not miss the answers that cost most."""
        return None if what in self.gaps else getattr(self, what)

    @property
    def total(self) -> GroupTotal:
        groups = self.groups.values()
        return GroupTotal(sum(g.cases for g in groups), sum(g.rated for g in groups), sum(g.rate_sum for g in groups))


@dataclass(slots=True)
class Run:
    suite: str
    name: str = ""
    id: str = field(default_factory=lambda: new_id(10))
    kind: RunKind = "candidate"
    status: Status = "running"
    started_at: str = field(default_factory=now)
    finished_at: str | None = None
    stop_reason: str | None = None
    over_budget: bool = False
    """Its budget is what stopped it."""
    only: str | None = None
    """The filter that chose the cases, if it left any out."""
    excerpt: bool = False
    """It came from another ledger with only the cases, or the samples, that a baseline shows."""
    judged: bool = True
    """False when rubrics were left out on purpose."""
    baseline: str | None = None
    """The hash of the suite's baseline when the run began."""
    guards: frozenset[ScorerId] = frozenset()
    """The invariant checks and safety rubrics."""
    options: dict[str, Json] = field(default_factory=dict)
    """What a resume needs in order to carry on alike."""
    provenance: Provenance = field(default_factory=Provenance)
    progress: Progress = field(default_factory=Progress)
    summary: Summary = field(default_factory=Summary)

    def __post_init__(self) -> None:
        self.name = self.name or self.id

    @property
    def is_partial(self) -> bool:
        return bool(self.only) or self.excerpt

    @property
    def shown_status(self) -> str:
        return "excerpt" if self.excerpt else self.status

    @property
    def is_imported(self) -> bool:
        """Its outputs were recorded elsewhere, so there is no target to sample."""
        return not self.provenance.target

    @property
    def budget_to_resume(self) -> float | None:
        """Its own, unless that is what stopped it: to resume then is to decide to spend more."""
        return None if self.over_budget else self.options.get("budget")

    @property
    def pass_rate(self) -> float | None:
        """An excerpt has none: its samples were picked for passing."""
        return None if self.excerpt else self.summary.total.rate

    @property
    def is_scored(self) -> bool:
        """False for traces that no check or rubric applied to. Some may still have crashed."""
        progress = self.progress
        return bool(self.kind == "candidate" or self.summary.total.rated or progress.done == progress.errored)

    def tally(self, group: str, scorecards: tuple[Scorecard, ...], scorers: frozenset[ScorerId], cases: int) -> None:
        """Add so many cases that scored alike to its rates and counts, or with a negative number take them out."""
        rate = count(scorecards, scorers, *RATED).rate if scorers else None
        self.summary.groups.setdefault(group, GroupTotal()).add(rate, cases)
        counts = count(scorecards, scorers)
        self.progress.done += cases * len(scorecards)
        self.progress.failed += cases * counts.failed
        self.progress.errored += cases * counts.errored


class NotStarted(StopRun):
    """The run was never saved, so only this says which files its reason may quote."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.stop_reason)
        self.run = run
