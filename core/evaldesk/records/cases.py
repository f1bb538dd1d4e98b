"""A case: what the agent is asked, and what scores its answer."""

from dataclasses import dataclass, field

from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json, digest

DEFAULT_GROUP = "default"


@dataclass(slots=True)
class Case:
    id: str
    input: Json
    group: str = DEFAULT_GROUP
    expected: Json = None
    context: Json = None
    tags: tuple[str, ...] = ()
    repeats: int = 1
    critical: bool = False
    trace_id: str | None = None
    scorers: frozenset[ScorerId] = frozenset()
    turns: Json = None
    """A conversation to hold: each is {user} or {simulate, max_turns}. `input` is then only what it opens with."""
    fixture: Json = None
    """The state that each sample starts from."""
    fields: dict[str, Json] | None = None
    """The other fields of its row."""
    files: dict[str, str] | None = None
    """The hash of each image or PDF that it names, by its path from the suite's folder."""
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        scenario = [] if self.turns is None and self.fixture is None else [self.turns, self.fixture]
        attached = [self.files] if self.files else []
        self.fingerprint = digest([self.input, self.context, self.expected, *scenario, *attached], 16)
