"""One sample's stay in a worker: its set-up, its calls and its tear-down, all on one thread or in one task."""

from __future__ import annotations

import signal
import sys
import threading
from contextlib import suppress
from os import _exit
from time import perf_counter, sleep

from .channel import CURRENT
from .frameworks import in_envelope
from .functions import load_once, takes_session
from .provider_calls import calls_made, watch
from .values import describe, is_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any, Protocol

    class Host(Protocol):
        channel: Any
        function: Any
        setup: Any
        is_async: bool
        loop: Any
        jobs: dict[int, WorkerCall]

        def wait_for(self, awaitable: Any) -> Any: ...


INTERRUPT = getattr(signal, "SIGUSR2", None)


class Abandoned(BaseException):
    """Raised in a call that is out of time."""


class WorkerCall:
    def __init__(self, host: Host, number: int, alone: bool) -> None:
        self._host, self.number, self.alone = host, number, alone
        self._session: dict[str, Any] = {}
        self._set_up: Any = None
        """The set-up's generator, until it is torn down."""
        self._counted: dict[Any, Any] = {}
        """The model's replies that an earlier turn has paid for."""
        self.inbox: Any = None
        self.thread: int | None = None
        """Of a sync job."""
        self.task: Any = None
        """Of an async one."""
        self.held = self.waited = self.last_step = 0.0
        """The seconds for which it held the loop and waited for it, and when it last let go."""
        self.asked_at = self.others_held_before = 0.0
        self.abandoned_at: float | None = None
        self.busy = self.interruptible = False
        self.exited: str | None = None
        """How it fails, if its code tried to end the process."""
        self.ended = threading.Event()

    async def serve(self, request: dict[str, Any] | None) -> None:
        """A sync job's never suspends, so it needs no loop."""
        CURRENT.set(self)
        while request and not self.abandoned_at:
            reply = await self._handle(request)
            if request.get("last"):
                del self._host.jobs[self.number]
            if not self.abandoned_at:
                self._reply(request["id"], {"failure": self.exited, "spent": True} if self.exited else reply)
            if request.get("last"):
                break
            request = await self.inbox.get() if self.task else self.inbox.get()
        await self._end()

    def abandon(self) -> None:
        """Stop the call under way, as far as Python can, and tear down."""
        if not self.abandoned_at:
            self.abandoned_at = perf_counter()
            threading.Thread(target=self._stop, daemon=True).start()

    def put(self, request: dict[str, Any] | None) -> None:
        if self._host.is_async:
            self._host.loop.call_soon_threadsafe(lambda: self.inbox.put_nowait(request))
        else:
            self.inbox.put(request)

    def _reply(self, number: int, reply: dict[str, Any]) -> None:
        """evaldesk would wait for ever for a reply that is lost, but tries again the jobs of a process that ends."""
        try:
            self._host.channel.reply(number, reply)
        except Exception as error:
            try:
                print(describe(error)["failure"], file=sys.__stderr__, flush=True)
            finally:
                _exit(1)

    def _stop(self) -> None:
        self.put(None)
        if self.task:
            self._host.loop.call_soon_threadsafe(lambda: self.busy and self.task.cancel())
        for _ in range(10):
            sleep(0.05)
            if not self.busy:
                return
            if INTERRUPT and self.interruptible:
                signal.pthread_kill(threading.main_thread().ident or 0, INTERRUPT)
        self.task = None
        finish(self._end())

    async def _end(self) -> None:
        with suppress(Exception):  # the sample is over, and no one is left to tell
            await self._tear_down()
        self.ended.set()

    async def _handle(self, request: dict[str, Any]) -> dict[str, Any]:
        self._session.update(request.get("session", ()))
        step = {"open": self._open, "call": self._call, "look": self._look, "close": self._close}[request["do"]]
        started, waited = perf_counter(), self.waited
        self.busy = self.interruptible = True
        try:
            reply = await step(request)
        except BaseException as error:
            reply = describe(error)
        reply.update(calls_made(self, has_returned=True))
        latency = perf_counter() - started - (self.waited - waited)
        if request["do"] == "call" and "function" not in request and not self.abandoned_at:
            reply.update(await self._look(request))
        self.busy = self.interruptible = False
        return {**reply, "latency": latency, "held": self.held}

    async def _open(self, request: dict[str, Any]) -> dict[str, Any]:
        watch(self)
        made = await self._result(self._host.setup(self._session))
        if hasattr(made, "__anext__"):
            await self._result(made.__anext__())
            self._set_up = made
        elif hasattr(made, "send"):
            next(made)
            self._set_up = made
        elif hasattr(made, "__aenter__") or hasattr(made, "__enter__"):
            raise TypeError("A set-up is a plain function that may yield. Remove its decorator, or use `with` in it.")
        return {"value": {key: value for key, value in self._session.items() if key != "state" and is_json(value)}}

    async def _call(self, request: dict[str, Any]) -> dict[str, Any]:
        watch(self)
        function, arguments = self._host.function, request["arguments"]
        if "function" in request:
            function = load_once(request["function"])
        if "session" in request or ("function" in request and takes_session(function)):
            arguments = [*arguments, self._session]
        return {"value": in_envelope(await self._result(function(*arguments)), self._counted)}

    async def _look(self, request: dict[str, Any]) -> dict[str, Any]:
        state = self._session.get("state")
        if state is None:
            return {}
        try:
            state = await self._result(state()) if callable(state) else state
        except BaseException as error:  # not the agent's failure: checks on the state become errors
            print(describe(error)["failure"])
            return {}
        if not is_json(state):
            print(f'session["state"] is a {type(state).__name__} that JSON cannot hold, so no check sees it.')
            return {}
        return {"state": state}

    async def _close(self, request: dict[str, Any]) -> dict[str, Any]:
        before = self._session.get("state")
        await self._tear_down()
        return {} if self._session.get("state") is before else await self._look(request)

    async def _tear_down(self) -> None:
        made, self._set_up = self._set_up, None
        if made:
            with suppress(StopIteration, StopAsyncIteration):
                await self._result(made.__anext__() if hasattr(made, "__anext__") else next(made))
                raise RuntimeError("A set-up yields once.")

    async def _result(self, value: Any) -> Any:
        if not hasattr(value, "__await__"):
            return value
        return await value if self.task else self._host.wait_for(value)


def finish(coroutine: Coroutine[Any, Any, None]) -> None:
    """Run one that never suspends."""
    with suppress(StopIteration):
        coroutine.send(None)
