"""Sees how a job's calls to model APIs end, since its code may catch a provider's error and hide it.

Only a request's limit on tokens and its reply's status and body are kept, or the class of an exception: its message
may quote an address or a header.
"""

from __future__ import annotations

import json
import re
from contextvars import ContextVar
from functools import partial
from itertools import count, islice
from time import monotonic

from .aws_events import CONTENT_TYPE, AwsEvents
from .channel import CURRENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OF_A_MODEL = (
    r"(/chat/completions|:(stream)?(generateContent|rawPredict|(batch)?embedContents?)"
    r"|/model/.+/(invoke|converse)[\w-]*|endpoints/[^/]+/invocations|/responses/resp_\w+"
    r"|/vector_stores/[^/]+/search|/v\d/(audio/(speech|trans\w+)|images/(generations|edits))"
    r"|/v\d/moderations|/guardrail/.+/apply|/(text|comments):(analyze|shieldPrompt))$"
)
_MAYBE_OF_A_MODEL = r"/(v\d/(messages|chat|rerank)|responses|completions|embeddings|api/(chat|generate|embed))$"
"""Any service may have such a path, so the request must name a model too."""
_TEXTLESS = r"(embed[^/]*(/invoke)?|/moderations|/rerank|/apply|/search|/(audio|images)/\w+|:analyze|:shieldPrompt)$"
_LIMIT = r'(?i)"(?:max_?(?:completion|output|new)?_?tokens|num_predict)":\s*(\d{1,9})'
_SDK = r"(Async)?((Azure)?OpenAI|Anthropic\w*|Agents)/Python"
_METADATA = r'"metadata":\s*\{[^{}]*\}'
_NO_KEY = r"Could not resolve authentication|Missing credentials|api_key client option must be set"
_KEPT_BYTES = 1 << 20
_KEPT_LINES = 60
"""Of a stream, whose last events say how it ended. So many of its first with words show whether the model declined."""
_HAS_WORDS = rb'"(content|text|response|error_code)":\s*"[^"]'
_PATIENCE_SECONDS = 1
"""A caller that cancels a call sooner has changed its mind, and was not kept waiting."""

_SUBMITTER: ContextVar[Any] = ContextVar("evaldesk_submitter", default=None)
"""The job for which a thread of a pool is working."""
_clock = count()
_watched: dict[Any, dict[ProviderCall, None]] = {}
"""Each job that is in a call of the user's function, with its provider calls that no retry has replaced."""
_failed_on_import: list[dict[str, Any]] = []
"""Every job of this process lacks what they should have brought, such as an index."""
_keyless_on_import: list[dict[str, Any]] = []
"""The client may be one that the code never uses, so these count only for a job that calls no model."""


class NoKey(Exception):
    pass


class ProviderCall:
    def __init__(self, is_textless: bool, sent: str) -> None:
        own = _watched.get(CURRENT.get() or _SUBMITTER.get())
        # A thread that the agent started may work for any job.
        self._lists = [*_watched.values()] if own is None else [own]
        self.is_shared, self.is_textless = len(self._lists) > 1, is_textless
        self.began = self.heard = next(_clock)
        self._limit = int(limit[1]) if (limit := re.search(_LIMIT, sent)) else None
        self.question = hash(sent)
        self.began_at = monotonic()
        self.harmless: tuple[int, ...] = (200,)
        """The statuses with which a textless call is forgotten."""
        self.is_last, self.has_rival, self.is_awaited = True, False, True
        self._events: AwsEvents | None = None
        self._status: int | None = None
        self._raised: str | None = None
        self._body = bytearray()
        self._is_whole = self._is_clipped = False
        self._note()

    def answered(self, status: int | None, content_type: str) -> bool:
        """Whether its body matters."""
        self.is_awaited = False
        self._status, self._events = status, AwsEvents() if content_type == CONTENT_TYPE else None
        self._replace_earlier()
        if self.is_textless and status in self.harmless:
            for calls in self._lists:
                calls.pop(self, None)
            return False
        self._note()
        return True

    def hear(self, chunk: bytes | str) -> None:
        self.is_awaited = False
        if self._events and isinstance(chunk, bytes):
            chunk = self._events.feed(chunk)
        self._body += chunk.encode("utf-8", "replace") if isinstance(chunk, str) else chunk
        if len(self._body) > 2 * _KEPT_BYTES:
            del self._body[:-_KEPT_BYTES]
            self._is_clipped = True
        if chunk.strip() and chunk.lstrip()[:1] not in (b":", ":"):  # a busy server keeps a request alive with those
            self._note()
        if self._body[-20:].rstrip().endswith(b"[DONE]"):  # OpenAI's SDK reads no further
            self._is_whole = True

    def stopped(self, error: Exception) -> None:
        self.is_awaited = False
        if isinstance(error, (StopIteration, StopAsyncIteration)):
            self._is_whole = True
        else:
            self._raised = type(error).__name__
        self._note()

    def failed(self, error: Exception) -> None:
        """With no reply."""
        self._replace_earlier()
        self.stopped(error)

    def cancelled(self) -> None:
        if self.is_overdue:
            self.failed(TimeoutError())
        self.is_awaited = False

    @property
    def is_overdue(self) -> bool:
        """If its caller stops waiting now, then its own time-out has run out. A call that lost a race is not."""
        return self.is_awaited and not self.has_rival and monotonic() - self.began_at >= _PATIENCE_SECONDS

    def report(self) -> dict[str, Any]:
        body = bytes(self._body)
        if self._is_clipped or re.match(rb"\s*(event|data|id)?:|\{.*\}\r?\n\{", body):
            lines = body.splitlines(keepends=True)[1 if self._is_clipped else 0 :]
            first = islice((line for line in lines[:-_KEPT_LINES] if re.search(_HAS_WORDS, line)), _KEPT_LINES)
            lines = [*(line + b"\n" for line in first), *lines[-_KEPT_LINES:]]
            body = b"".join(lines if self._is_whole else [line for line in lines if line.endswith(b"\n")])
        said: dict[str, Any] = {"status": self._status, "raised": self._raised, "body": body.decode("utf-8", "replace")}
        is_whole = self._is_whole and not self._is_clipped
        # A caller may leave a reply half read, and go on to its next call.
        is_over = self._is_whole or self._raised or (self._status and not self.is_last)
        said["quiet"], said["is_last"] = 0 if is_over else monotonic() - self._heard_at, self.is_last
        return {**said, "limit": self._limit, "is_whole": is_whole, "is_shared": self.is_shared}

    def _note(self) -> None:
        self.heard, self._heard_at = next(_clock), monotonic()
        for calls in self._lists:
            calls[self] = None

    def _replace_earlier(self) -> None:
        """It follows only those that were over when it began. A textless call is no answer."""
        for calls in self._lists:
            for other in [*calls]:
                if other is self:
                    continue
                # One that began much later is a fallback.
                other.has_rival |= other.is_shared or self.began_at - other.began_at < _PATIENCE_SECONDS
                if other.heard > self.began or other.is_shared or self.is_shared:
                    continue
                if other.question == self.question:
                    calls.pop(other, None)
                elif other.is_textless or not self.is_textless:
                    other.is_last = False


def watch(job: Any) -> None:
    _watched[job] = {}


def calls_made(job: Any, has_returned: bool = False) -> dict[str, Any]:
    """Ends the watch. The calls come as a part of the job's reply."""
    own = [
        # A thread cannot be cancelled, so a caller with a deadline leaves it waiting.
        {**call.report(), "raised": "TimeoutError"} if has_returned and call.is_overdue else call.report()
        for call in [*_watched.pop(job, ())]
    ]
    calls = _failed_on_import + (own or _keyless_on_import)
    return {"provider_calls": calls} if calls else {}


def end_import(job: Any) -> None:
    for call in [call.report() for call in [*_watched.pop(job)]]:
        if call["raised"] or (call["status"] or 0) >= 400:
            kept = _keyless_on_import if call["raised"] == NoKey.__name__ else _failed_on_import
            kept.append({**call, "is_last": False, "quiet": 0})


def begin(method: str, url: Any, sent: Any, user_agent: str = "") -> ProviderCall | None:
    """None unless a watched job is calling a model, or any other API of its provider through the SDK."""
    call = _of_a_model(method, url, sent)
    if call is None and _watched and re.match(_SDK, user_agent):
        call = ProviderCall(True, f"{method} {url}")
        call.harmless = (200, 201, 202, 204, 404, 409)  # the agent may look for a file that is not there
    return call


def _of_a_model(method: str, url: Any, sent: Any) -> ProviderCall | None:
    path = str(url).partition("?")[0].rstrip("/") if _watched else ""
    is_polling = "/responses/resp_" in path  # for a reply that is written in the background
    if str(method).upper() != ("GET" if is_polling else "POST"):
        return None
    if not re.search(f"{_OF_A_MODEL}|{_MAYBE_OF_A_MODEL}", path, re.IGNORECASE):
        return None
    if isinstance(sent, dict):
        sent = json.dumps(sent, default=str)
    sent = sent.decode("latin-1") if isinstance(sent, bytes) else sent if isinstance(sent, str) else ""
    if '"model"' not in sent and not re.search(_OF_A_MODEL, path, re.IGNORECASE):
        return None
    # Several APIs name the model in the path. Another host may serve the same one.
    asked = path.split("/", 3)[-1] + re.sub(_METADATA, "", sent)
    return ProviderCall(bool(re.search(_TEXTLESS, path, re.IGNORECASE)), asked)


def needing_key(own: Any) -> Any:
    """An SDK that has no key raises before it sends anything, which counts as a call that failed."""

    def checked(*more: Any, **options: Any) -> Any:
        try:
            return own(*more, **options)
        except Exception as error:
            if _watched and re.search(_NO_KEY, str(error)):
                ProviderCall(False, "").failed(NoKey())
            raise

    return checked


def submitting(own: Any) -> Any:
    def submit(pool: Any, function: Any, /, *more: Any, **options: Any) -> Any:
        job = CURRENT.get() or _SUBMITTER.get()
        if job and "Interpreter" not in type(pool).__name__:  # whose work is pickled
            function = partial(_run_for, job, function)
        return own(pool, function, *more, **options)

    return submit


def _run_for(job: Any, function: Any, /, *more: Any, **options: Any) -> Any:
    token = _SUBMITTER.set(job)
    try:
        return function(*more, **options)
    finally:
        _SUBMITTER.reset(token)
