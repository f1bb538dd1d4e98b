"""Retrying calls, and making fewer at once while a server is busy."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from evaldesk.providers.faults import BUSY, Fault, TimedOut, Unreachable
from evaldesk.records.errors import StopRun

T = TypeVar("T")

FIRST_WAIT, LONGEST_WAIT, LONGEST_ASKED_WAIT = 0.5, 8.0, 60.0
HOPELESS = 10
"""So many calls in a row that fail through all their retries stop the run."""


class Throttle:
    """Halves the calls at once when the server is busy, and adds one for each round that succeeds."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._active = self._cuts = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self, again: bool) -> int:
        """Returns a ticket for `busy`. A retry goes first, while calls are fewest, so that none is always refused."""
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if again else self._waiting.append)(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise
        return self._cuts

    def leave(self) -> None:
        self._active -= 1
        self._admit()

    def busy(self, ticket: int) -> None:
        # Calls that began before the last cut say nothing about it.
        if ticket == self._cuts:
            self.limit, self._cuts = max(1.0, min(self.limit, self._active) / 2), self._cuts + 1

    def succeeded(self) -> None:
        self.limit += 1 / self.limit

    def _admit(self) -> None:
        while self._waiting and self._active + 1 <= self.limit:
            if not (turn := self._waiting.popleft()).cancelled():
                turn.set_result(None)
                self._active += 1


class Pacer:
    """All the calls to one server."""

    def __init__(self, name: str, retries: int, timeout: float) -> None:
        self._name, self._retries, self._timeout = name, retries, timeout
        self._throttle = Throttle()
        self._reached = False
        self._given_up = 0

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        """The result, and the seconds that its own attempt took. Raises the last Fault, or StopRun."""
        failures = 0
        while True:
            ticket = await self._throttle.enter(again=failures > 0)
            try:
                started = time.perf_counter()
                result = await self._timed(attempt)
            except Fault as fault:
                self._raise_unless_retried(fault, failures)
                if fault.status in BUSY:
                    self._throttle.busy(ticket)
                # Waiting in the slot keeps other calls from taking it and being refused too.
                await asyncio.sleep(wait_after(fault, failures))
                failures += 1
            else:
                self._reached, self._given_up = True, 0
                self._throttle.succeeded()
                return result, time.perf_counter() - started
            finally:
                self._throttle.leave()

    async def _timed(self, attempt: Callable[[], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await attempt()
        except TimeoutError:
            raise TimedOut(self._timeout) from None

    def _raise_unless_retried(self, fault: Fault, failures: int) -> None:
        self._reached |= not isinstance(fault, Unreachable)
        if not self._reached and failures >= min(1, self._retries):
            raise StopRun(f"{self._name} cannot be reached. Check its address, and that it is up. {fault}") from None
        if fault.retry and failures < self._retries:
            return
        self._given_up += fault.retry
        if self._given_up >= HOPELESS:
            raise StopRun(f"{self._name} failed {HOPELESS} calls in a row. Resume once it is back. {fault}") from None
        raise fault


def wait_after(fault: Fault, failures: int) -> float:
    if fault.wait is not None:
        return min(fault.wait, LONGEST_ASKED_WAIT)
    return min(FIRST_WAIT * 2.0**failures, LONGEST_WAIT) * random.uniform(0.75, 1)
