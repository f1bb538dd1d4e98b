"""Hooks in the HTTP clients that users' code imports, which tell a ProviderCall of its reply."""

from __future__ import annotations

from contextlib import suppress
from contextvars import ContextVar
from functools import partial, wraps
from weakref import WeakKeyDictionary

from .imports import after_import
from .provider_calls import ProviderCall, begin, needing_key, submitting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IN_HTTPX: ContextVar[bool] = ContextVar("evaldesk_in_httpx", default=False)
"""It may send through aiohttp, and the call counts once."""
_unread: WeakKeyDictionary[Any, ProviderCall] = WeakKeyDictionary()
"""By their responses, the calls whose body is still to come."""


def hook_clients() -> None:
    after_import(
        {
            "httpx": _hook_httpx,
            "httpx2": _hook_httpx,
            "requests": _hook_requests,
            "anthropic._client": partial(_hook_sdk, "Anthropic", "_validate_headers"),
            "openai._client": partial(_hook_sdk, "OpenAI", "__init__"),
            "openai.lib.azure": partial(_hook_sdk, "AzureOpenAI", "__init__"),
            "aiohttp.client": lambda module: _wrap(module.ClientSession, "_request", _requesting),
            "botocore.httpsession": lambda module: _wrap(module.URLLib3Session, "send", _sending),
            "urllib.request": lambda module: _wrap(module.AbstractHTTPHandler, "do_open", _opening),
            "concurrent.futures.thread": lambda module: _wrap(module.ThreadPoolExecutor, "submit", submitting),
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


def _hook_sdk(client: str, method: str, module: Any) -> None:
    for name in client, f"Async{client}":
        _wrap(getattr(module, name), method, needing_key)


def _wrap(owner: Any, name: str, around: Any) -> None:
    own = getattr(owner, name)
    if not hasattr(own, "is_watched"):  # one client may be imported under another's name
        setattr(owner, name, wrapper := wraps(own)(around(own)))
        wrapper.is_watched = True  # type: ignore[attr-defined]


def _call_of(request: Any) -> ProviderCall | None:
    sent = getattr(request, "_content", None) or getattr(request, "body", "")
    user_agent = str((getattr(request, "headers", None) or {}).get("user-agent", ""))
    return begin(getattr(request, "method", ""), getattr(request, "url", ""), sent, user_agent)


def _sending(own: Any) -> Any:
    def send(client: Any, request: Any, *more: Any, **options: Any) -> Any:
        return _sent(_call_of(request), own, client, request, *more, **options)

    return send


def _opening(own: Any) -> Any:
    def do_open(handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        call = begin(request.get_method(), request.full_url, request.data)
        return _sent(call, own, handler, connection, request, **options)

    return do_open


def _sent(call: ProviderCall | None, send: Any, /, *more: Any, **options: Any) -> Any:
    try:
        response = send(*more, **options)
    except Exception as error:
        if call:
            _failed(call, error)
        raise
    if call:
        _answered(call, response)
    return response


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
        call = None if _IN_HTTPX.get() else begin(method, url, options.get("json") or options.get("data"))
        return await _heard(call, own(session, method, url, *more, **options))

    return request


async def _heard(call: ProviderCall | None, sending: Any) -> Any:
    try:
        response = await sending
    except Exception as error:
        if call:
            _failed(call, error)
        raise
    except BaseException:
        if call:
            call.cancelled()
        raise
    if call:
        _answered(call, response)
    return response


def _reading(kind: type[_Chunks], own: Any) -> Any:
    def read(response: Any, *more: Any, **options: Any) -> Any:
        chunks, call = own(response, *more, **options), _unread.pop(response, None)
        return kind(chunks, call) if call else chunks

    return read


def _answered(call: ProviderCall, response: Any) -> None:
    if not call.answered(_status_of(response), (getattr(response, "headers", None) or {}).get("content-type", "")):
        return
    if isinstance(body := getattr(response, "_content", None), bytes):
        call.hear(body)
        call.stopped(StopIteration())
    elif type(response).__name__ == "AWSResponse":
        with suppress(AttributeError):
            _RawBody(response.raw, call).tap()
    elif hasattr(response, "isclosed"):
        _hear_urllib(call, response)
    elif hasattr(response, "status_code"):
        _unread[response] = call
    elif hasattr(response, "content"):
        response.content = _Stream(response.content, call)


def _failed(call: ProviderCall, error: Exception) -> None:
    response = getattr(error, "response", error)  # a client's hook may raise for a status
    if _status_of(response):
        _answered(call, response)
    else:
        call.failed(error)


def _hear_urllib(call: ProviderCall, response: Any) -> None:
    if response.status < 400:
        _RawBody(response, call).tap()
    elif response.length != 0:
        with suppress(Exception):  # the caller gets an HTTPError, and seldom reads its body
            call.hear(response.peek())
        call.stopped(StopIteration())


def _status_of(response: Any) -> int | None:
    return getattr(response, "status_code", None) or getattr(response, "status", None)


class _RawBody:
    """botocore and urllib hand their caller the connection's own body, whose ways to read call each other."""

    def __init__(self, body: Any, call: ProviderCall) -> None:
        self._body, self._call, self._is_reading = body, call, False

    def tap(self) -> None:
        for name in ("read", "read1", "readline"):
            if own := getattr(self._body, name, None):
                setattr(self._body, name, partial(self._read, own))
        if chunked := getattr(self._body, "read_chunked", None):
            self._body.read_chunked = lambda *more, **options: _SyncChunks(chunked(*more, **options), self._call)

    def _read(self, read: Any, *more: Any, **options: Any) -> Any:
        if self._is_reading:
            return read(*more, **options)
        self._is_reading = True
        try:
            chunk = read(*more, **options)
        except Exception as error:
            self._call.stopped(error)
            raise
        finally:
            self._is_reading = False
        self._call.hear(chunk or b"")
        if self._body.isclosed():
            self._call.stopped(StopIteration())
        return chunk


class _Chunks:
    """A reply's chunks, seen as they pass. A generator around them would change when the reply is closed."""

    def __init__(self, chunks: Any, call: ProviderCall) -> None:
        self._chunks, self._call = chunks, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chunks, name)


class _SyncChunks(_Chunks):
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        self._call.is_awaited = True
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
        self._call.is_awaited = True
        try:
            chunk = await self._chunks.__anext__()
        except Exception as error:
            self._call.stopped(error)
            raise
        except BaseException:
            self._call.cancelled()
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
