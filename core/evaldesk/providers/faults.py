"""A call that failed, and whether trying again can help."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from evaldesk.records.errors import Unavailable
from evaldesk.records.values import Json, as_text

BUSY = (429, 529)
_MONEY_GONE = re.compile(r"spend[_ ]limit|insufficient_quota|billing_|usage limits?\b|credit balance", re.IGNORECASE)


class Fault(Unavailable):
    """Its text may quote a secret, so it is kept whole until it has been masked."""

    def __init__(self, message: str, status: int | None = None, retry: bool = False) -> None:
        super().__init__(message)
        self.status, self.retry = status, retry
        self.wait: float | None = None
        """The seconds that the server asked for."""
        self.code = ""

    @classmethod
    def of_reply(cls, status: int, body: Json, headers: Mapping[str, str]) -> "Fault":
        error = body.get("error", body) if isinstance(body, dict) else body
        said = error.get("message", error) if isinstance(error, dict) else error
        fault = cls(f"HTTP {status}: {as_text(said).strip() or '(no message)'}", status)
        if isinstance(error, dict):
            fault.code = as_text([error.get("type"), error.get("code"), error.get("details")])
        advice = headers.get("x-should-retry")
        transient = advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500))
        fault.retry, fault.wait = transient and not fault.money_gone, _asked_wait(headers)
        return fault

    @property
    def money_gone(self) -> bool:
        """The API says so under several statuses, some of which otherwise mean "wait"."""
        # A passing rate limit may mention usage limits too, so a 429 is told by its code alone.
        said = {400: f"{self.code} {self}", 429: self.code}.get(self.status or 0, "")
        return self.status == 402 or bool(_MONEY_GONE.search(said))


class Unreachable(Fault):
    """No connection was made, so the request was certainly not handled."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(f"No connection: {cause or type(cause).__name__}", retry=True)


class TimedOut(Fault):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No answer within {seconds:g} seconds.")


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * seconds)
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None
