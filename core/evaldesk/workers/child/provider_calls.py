"""Sees how a job's calls to model APIs end, since its code may catch a provider's error and hide it.

Only a request's limit on tokens and its reply's status and body are kept, or the class of an exception: its message
may quote an address or a header.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from contextvars import ContextVar
from functools import partial, wraps
from itertools import count
from time import monotonic
from weakref import WeakKeyDictionary

from .channel import CURRENT
from .imports import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OF_A_MODEL = (
    r"(/chat/completions|:(stream)?(generateContent|rawPredict|(batch)?embedContents?)"
    r"|/model/.+/(invoke|converse)[\w-]*|/responses/resp_\w+"
    r"|/v\d/moderations|/guardrail/.+/apply|/(text|comments):(analyze|shieldPrompt))$"
)
_MAYBE_OF_A_MODEL = r"/(v\d/(messages|chat|rerank)|responses|completions|embeddings|api/(chat|generate|embed))$"
"""Any service may have such a path, so the request must name a model too."""
_TEXTLESS = r"(embed[^/]*(/invoke)?|/moderations|/rerank|/apply|:analyze|:shieldPrompt)$"
_LIMIT = r'(?i)"(?:max_?(?:completion|output|new)?_?tokens|num_predict)":\s*(\d{1,9})'
_KEPT_BYTES = 1 << 20
_KEPT_LINES = 60
"""Of a stream, whose last events say how it ended."""

_SUBMITTER: ContextVar[Any] = ContextVar("evaldesk_submitter", default=None)
"""The job for which a thread of a pool is working."""
_IN_HTTPX: ContextVar[bool] = ContextVar("evaldesk_in_httpx", default=False)
"""It may send through aiohttp, and the call counts once."""
_clock = count()
_unread: WeakKeyDictionary[Any, _Call] = WeakKeyDictionary()
"""By their responses, the calls whose body is still to come."""
_watched: dict[Any, dict[_Call, None]] = {}
"""Each job that is in a call of the user's function, with its provider calls that no later one has replaced."""
_judging: set[Any] = set()
"""The jobs whose verdict may rest on any of their calls, so that only a retry of the same request replaces one."""


class _Call:
    def __init__(self, is_textless: bool, sent: str) -> None:
        own = _watched.get(job := CURRENT.get() or _SUBMITTER.get())
        # A thread that the agent started may work for any job.
        self._lists = [*_watched.values()] if own is None else [own]
        self.is_shared, self.is_textless = len(self._lists) > 1, is_textless
        self.began = self.heard = next(_clock)
        self._limit = int(limit[1]) if (limit := re.search(_LIMIT, sent)) else None
        self.question = hash(sent) if job in _judging or (own is None and _judging) else None
        self._status: int | None = None
        self._raised: str | None = None
        self._body = bytearray()
        self._is_whole = self._is_clipped = False
        self._note()

    def answered(self, response: Any) -> None:
        self._status = _status_of(response)
        self._replace_earlier()
        if self.is_textless and self._status == 200:
            for calls in self._lists:
                calls.pop(self, None)
            return
        self._note()
        if isinstance(body := getattr(response, "_content", None), bytes):
            self.hear(body)
            self.stopped(StopIteration())
        elif type(response).__name__ == "AWSResponse":
            with suppress(AttributeError):
                response.raw.read = partial(self._read_raw, response.raw.read)
        elif hasattr(response, "status_code"):
            _unread[response] = self
        elif hasattr(response, "content"):
            response.content = _Stream(response.content, self)

    def hear(self, chunk: bytes | str) -> None:
        self._body += chunk.encode("utf-8", "replace") if isinstance(chunk, str) else chunk
        if len(self._body) > 2 * _KEPT_BYTES:
            del self._body[:-_KEPT_BYTES]
            self._is_clipped = True
        if chunk.strip() and chunk.lstrip()[:1] not in (b":", ":"):  # a busy server keeps a request alive with those
            self._note()

    def stopped(self, error: Exception) -> None:
        if isinstance(error, (StopIteration, StopAsyncIteration)):
            self._is_whole = True
        else:
            self._raised = type(error).__name__
        self._note()

    def failed(self, error: Exception) -> None:
        response = getattr(error, "response", error)  # a client's hook may raise for a status
        if _status_of(response):
            self.answered(response)
        else:
            self._replace_earlier()
            self.stopped(error)

    def report(self) -> dict[str, Any]:
        body = bytes(self._body)
        if self._is_clipped or re.match(rb"\s*(event|data|id)?:|\{.*\}\r?\n\{", body):
            lines = body.splitlines(keepends=True)[1 if self._is_clipped else 0 :][-_KEPT_LINES:]
            body = b"".join(lines if self._is_whole else [line for line in lines if line.endswith(b"\n")])
        said: dict[str, Any] = {"status": self._status, "raised": self._raised, "body": body.decode("utf-8", "replace")}
        is_whole = self._is_whole and not self._is_clipped
        said["quiet"] = 0 if self._is_whole or self._raised else monotonic() - self._heard_at
        return {**said, "limit": self._limit, "is_whole": is_whole, "is_shared": self.is_shared}

    def _read_raw(self, read: Any, amt: int | None = None, *more: Any, **options: Any) -> Any:
        """botocore hands its caller the connection's own body."""
        try:
            chunk = read(amt, *more, **options)
        except Exception as error:
            self.stopped(error)
            raise
        self.hear(chunk or b"")
        if amt is None or (amt and not chunk):
            self.stopped(StopIteration())
        return chunk

    def _note(self) -> None:
        self.heard, self._heard_at = next(_clock), monotonic()
        for calls in self._lists:
            calls[self] = None

    def _replace_earlier(self) -> None:
        """It is a retry or a fallback only of those that were over when it began. A textless call is no answer."""
        for calls in () if self.is_shared else self._lists:
            for other in [*calls]:
                is_alike = other.question == self.question and (other.is_textless or not self.is_textless)
                if other.heard < self.began and not other.is_shared and is_alike:
                    calls.pop(other, None)


class _Chunks:
    """A reply's chunks, seen as they pass. A generator around them would change when the reply is closed."""

    def __init__(self, chunks: Any, call: _Call) -> None:
        self._chunks, self._call = chunks, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chunks, name)


class _SyncChunks(_Chunks):
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        try:
            chunk = next(self._chunks)
        except Exception as error:
            self._call.stopped(error)
            raise
        self._call.hear(chunk)
        return chunk


class _AsyncChunks(_Chunks):
    def __aiter__(self) -> Any:
        return self

    async def __anext__(self) -> Any:
        try:
            chunk = await self._chunks.__anext__()
        except Exception as error:
            self._call.stopped(error)
            raise
        self._call.hear(chunk)
        return chunk


class _Stream(_Chunks):
    """aiohttp's body of a reply, whichever of its ways to read is used."""

    def __getattr__(self, name: str) -> Any:
        if name in ("read", "readany", "readline", "readuntil", "readexactly", "readchunk"):
            return partial(self._read, getattr(self._chunks, name))
        if name in ("iter_any", "iter_chunked", "iter_chunks"):
            return partial(getattr(type(self._chunks), name), self)
        return getattr(self._chunks, name)

    def __aiter__(self) -> Any:
        return type(self._chunks).__aiter__(self)

    async def _read(self, read: Any, *more: Any, **options: Any) -> Any:
        try:
            chunk = await read(*more, **options)
        except Exception as error:
            self._call.stopped(error)
            raise
        self._call.hear(chunk[0] if isinstance(chunk, tuple) else chunk)
        if self._chunks.at_eof():
            self._call.stopped(StopIteration())
        return chunk


def _status_of(response: Any) -> int | None:
    return getattr(response, "status_code", None) or getattr(response, "status", None)


def watch(job: Any, is_judging: bool) -> None:
    _watched[job] = {}
    if is_judging:
        _judging.add(job)


def last_calls(job: Any) -> dict[str, Any]:
    """Ends the watch. The calls come as a part of the job's reply."""
    _judging.discard(job)
    calls = [call.report() for call in [*_watched.pop(job, ())]]
    return {"provider_calls": calls} if calls else {}


def hook_clients() -> None:
    after_import(
        {
            "httpx": _hook_httpx,
            "httpx2": _hook_httpx,
            "requests": _hook_requests,
            "aiohttp.client": lambda module: _wrap(module.ClientSession, "_request", _requesting),
            "botocore.httpsession": lambda module: _wrap(module.URLLib3Session, "send", _sending),
            "concurrent.futures.thread": lambda module: _wrap(module.ThreadPoolExecutor, "submit", _submitting),
        }
    )


def _hook_httpx(module: Any) -> None:
    _wrap(module.Client, "send", _sending)
    _wrap(module.AsyncClient, "send", _sending_async)
    _wrap(module.Response, "iter_bytes", partial(_reading, _SyncChunks))
    _wrap(module.Response, "aiter_bytes", partial(_reading, _AsyncChunks))


def _hook_requests(module: Any) -> None:
    _wrap(module.Session, "send", _sending)
    _wrap(module.Response, "iter_content", partial(_reading, _SyncChunks))


def _wrap(owner: Any, name: str, around: Any) -> None:
    own = getattr(owner, name)
    if not hasattr(own, "is_watched"):  # one client may be imported under another's name
        setattr(owner, name, wrapper := wraps(own)(around(own)))
        wrapper.is_watched = True  # type: ignore[attr-defined]


def _call_of(request: Any) -> _Call | None:
    sent = getattr(request, "_content", None) or getattr(request, "body", "")
    return _begin(getattr(request, "method", ""), getattr(request, "url", ""), sent)


def _begin(method: str, url: Any, sent: Any) -> _Call | None:
    path = str(url).partition("?")[0] if _watched else ""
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
    return _Call(bool(re.search(_TEXTLESS, path, re.IGNORECASE)), sent or path)


def _sending(own: Any) -> Any:
    def send(client: Any, request: Any, *more: Any, **options: Any) -> Any:
        call = _call_of(request)
        try:
            response = own(client, request, *more, **options)
        except Exception as error:
            if call:
                call.failed(error)
            raise
        if call:
            call.answered(response)
        return response

    return send


def _sending_async(own: Any) -> Any:
    async def send(client: Any, request: Any, *more: Any, **options: Any) -> Any:
        token = _IN_HTTPX.set(True)
        try:
            return await _heard(_call_of(request), own(client, request, *more, **options))
        finally:
            _IN_HTTPX.reset(token)

    return send


def _requesting(own: Any) -> Any:
    async def request(session: Any, method: str, url: Any, *more: Any, **options: Any) -> Any:
        call = None if _IN_HTTPX.get() else _begin(method, url, options.get("json") or options.get("data"))
        return await _heard(call, own(session, method, url, *more, **options))

    return request


async def _heard(call: _Call | None, sending: Any) -> Any:
    try:
        response = await sending
    except Exception as error:
        if call:
            call.failed(error)
        raise
    if call:
        call.answered(response)
    return response


def _reading(kind: type[_Chunks], own: Any) -> Any:
    def read(response: Any, *more: Any, **options: Any) -> Any:
        chunks, call = own(response, *more, **options), _unread.pop(response, None)
        return kind(chunks, call) if call else chunks

    return read


def _submitting(own: Any) -> Any:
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
