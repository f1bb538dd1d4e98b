"""Errors that reach the user as a sentence."""


class EvaldeskError(Exception):
    """Says what went wrong, where, and what to do next."""

    for_log: str | None = None
    """Its words for a pipe or a log, if it quotes what only a person's own terminal may show."""


class StopRun(EvaldeskError):
    """No further call can succeed, as with a bad key. The run stops and can be resumed."""


class OverBudget(StopRun):
    """The run has spent what it may, or cannot tell what it spends."""


class Unavailable(EvaldeskError):
    """A provider gave no usable reply. This makes an error, never a pass and never the agent's failure."""
