"""When a logged request happened."""

from contextlib import suppress
from datetime import UTC, datetime

from evaldesk.files.fields import number_in
from evaldesk.records.values import Json, as_text

TIME_NAMES = ("time", "timestamp", "start_time", "started_at", "created_at", "created", "date")
_EARLIEST, _LATEST = 1e9, 1e10
"""The years 2001 and 2286, in seconds. A count past the latter is in a finer unit."""


def time_of(row: dict[str, Json]) -> float | None:
    return next(filter(None, (seconds_in(row[name]) for name in TIME_NAMES if name in row)), None)


def seconds_in(time: Json) -> float | None:
    """Since 1970, from ISO 8601 or from a count of seconds, or of their thousandths down to nanoseconds."""
    if (count := number_in(time)) is not None:
        return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if _EARLIEST <= count / unit < _LATEST), None)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(as_text(time).strip().removesuffix(" UTC").replace("/", "-"))
        return seconds_in(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def as_time(seconds: float) -> str:
    """As the ledger writes it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
