"""A file that a run rested on, and what the run took from it."""

from dataclasses import dataclass, field

from evaldesk.records.privacy import Private


@dataclass(frozen=True, slots=True)
class Origin:
    name: str
    """Its path from the suite's folder."""
    gave: Private = field(default_factory=Private)
    """What is private if the file is, besides `cases`."""
    cases: tuple[str, ...] = ()
    """Those that it holds, or is attached to."""
    common: frozenset[str] = frozenset()
    """The scorers of those cases that are not their own."""
    phrases: str = ""
    """The key of its phrases, if it is only to be searched for."""
    size: int = 0
    hash: str = ""
    is_committed: bool = False
    was_ignored: bool = False
    """At some time since the run. Another branch may lack the rule."""
    worktree: str = ""
    """The one that had it."""
