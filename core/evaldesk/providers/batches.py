"""Calls through the Message Batches API: half price, and never paid for twice.

A request whose result has not come is deferred. Once the waiting ones have been sent and collected, the same request
finds its result. A request's id is a hash of it, so that a later process, asking the same, finds it too.
"""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from evaldesk.providers.chat import Reply, Request
from evaldesk.providers.claude import Claude
from evaldesk.providers.faults import BUSY, Fault, Unreachable
from evaldesk.providers.model import Model
from evaldesk.providers.pacing import Pacer
from evaldesk.providers.prices import BATCH_DISCOUNT, IN_TIER
from evaldesk.records.errors import StopRun, Unavailable
from evaldesk.records.values import Json, digest, dump, now, parse

T = TypeVar("T")

MAX_REQUESTS, MAX_BYTES = 100_000, 32 << 20  # the API takes 256 MB, but a batch is built in memory
FIRST_POLL, SLOWEST_POLL = 0.1, 30.0
CLOCK_SKEW = timedelta(minutes=10)
_PATH = "/v1/messages/batches"


class Deferred(Exception):
    """The request waits for the next batch."""


class Book(Protocol):
    """Where batches are noted, so that they outlive the process."""

    @property
    def run(self) -> str: ...

    def entries(self) -> list[tuple[str, int, str | None]]: ...

    def note(self, at: str, requests: int, id: str | None) -> None: ...

    def clear(self) -> None: ...


class Spool:
    """JSON values by key, kept on disk so that memory stays flat."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.places: dict[str, tuple[int, int]] = {}

    def put(self, key: str, value: Json) -> None:
        self.places[key] = self._file.seek(0, 2), self._file.write(dump(value).encode())

    def get(self, key: str) -> Json:
        start, size = self.places[key]
        self._file.seek(start)
        return parse(self._file.read(size).decode())

    def close(self) -> None:
        self._file.close()


class Batches:
    def __init__(self, model: Model, book: Book) -> None:
        assert isinstance(model.api, Claude)
        self._model, self._claude, self._book = model, model.api, book
        self._pacer = Pacer("The Message Batches API", retries=6, timeout=1800)
        self._requests, self._results = Spool(), Spool()
        self.waiting_cost = 0.0
        """An estimate, for the requests that have not been sent."""

    async def send(self, request: Request) -> Reply:
        body = self._model.body(request)
        key = digest([self._book.run, request.draw, body])
        if key not in self._results.places:
            if key not in self._requests.places:
                self._requests.put(key, body)
                self.waiting_cost += (self._model.estimate(request) or 0) * BATCH_DISCOUNT
            raise Deferred
        return self._reply(self._results.get(key))

    async def recover(self) -> None:
        """Collect what an earlier process paid for. Requests that failed then are asked again."""
        ids = []
        for at, requests, id in self._book.entries():
            ids += [id] if id else await self._lost(at, requests)
        for id in dict.fromkeys(ids):
            await self._collect(id, failures_too=False)

    async def exchange(self) -> None:
        """Send the waiting requests, and collect their results."""
        sent = [await self._submit(keys) for keys in self._portions()]
        for id in sent:
            await self._collect(id, failures_too=True)
        for key in self._requests.places.keys() - self._results.places.keys():
            self._results.put(key, {"type": "missing"})
        self._requests.places.clear()
        self.waiting_cost = 0.0

    def finish(self) -> None:
        """Every result has been saved, so a later retry must ask afresh."""
        self._book.clear()
        self._results.places.clear()

    async def close(self) -> None:
        self._requests.close()
        self._results.close()
        await self._model.close()

    def _reply(self, result: Json) -> Reply:
        if result["type"] == "errored":
            fault = Fault.of_reply(200, result["error"], {})
            if fault.kind == "filter":
                return self._model.refusal(fault)
            self._model.stop_if_hopeless(fault)
            raise Unavailable(f"The batch gave an error. {fault}")
        if result["type"] != "succeeded":
            raise Unavailable(f"The batch gave no result ({result['type']}).")
        reply = self._model.read(result["message"])
        if f"batch{IN_TIER}" not in reply.usage:
            reply.cost = reply.cost and reply.cost * BATCH_DISCOUNT
        return reply

    def _portions(self) -> Iterator[list[str]]:
        keys: list[str] = []
        total = 0
        for key, (_, size) in self._requests.places.items():
            if keys and (len(keys) == MAX_REQUESTS or total + size > MAX_BYTES):
                yield keys
                keys, total = [], 0
            keys.append(key)
            total += size
        if keys:
            yield keys

    async def _submit(self, keys: list[str]) -> str:
        body = {"requests": [{"custom_id": key, "params": self._requests.get(key)} for key in keys]}
        at = now()

        async def create() -> str:
            try:
                return str((await self._json("post", _PATH, body=body))["id"])
            except Fault as fault:
                # Unless it was plainly refused, the batch may exist. A resume looks for it before sending another.
                fault.retry &= fault.status in BUSY or isinstance(fault, Unreachable)
                raise

        self._book.note(at, len(keys), None)
        id = await self._call(create)
        self._book.note(at, len(keys), id)
        return id

    async def _lost(self, at: str, requests: int) -> list[str]:
        """The batches that could be one whose id never arrived. Another's results would match no request."""
        listing = await self._call(lambda: self._json("get", f"{_PATH}?limit=1000"))
        return [
            batch["id"]
            for batch in listing["data"]
            if sum(batch["request_counts"].values()) == requests
            and abs(datetime.fromisoformat(batch["created_at"]) - datetime.fromisoformat(at)) < CLOCK_SKEW
        ]

    async def _collect(self, id: str, failures_too: bool) -> None:
        pause = FIRST_POLL
        while (batch := await self._call(lambda: self._state(id))) and batch["processing_status"] != "ended":
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, SLOWEST_POLL)
        if batch and batch.get("results_url") and not batch.get("archived_at"):
            await self._call(lambda: self._download(id, failures_too))

    async def _state(self, id: str) -> Json:
        """None for a batch that has been deleted."""
        try:
            return await self._json("get", f"{_PATH}/{id}")
        except Fault as fault:
            if fault.status == 404:
                return None
            raise

    async def _download(self, id: str, failures_too: bool) -> None:
        with self._claude.faults():
            async for line in await self._claude.client.messages.batches.results(id):
                if failures_too or line.result.type == "succeeded":
                    self._results.put(line.custom_id, line.result.to_dict(mode="json", warnings=False))

    async def _json(self, method: str, path: str, **options: Json) -> Json:
        with self._claude.faults():
            reply = await getattr(self._claude.client, method)(path, cast_to=object, **options)
        if not isinstance(reply, dict) or not (reply.keys() >= {"id", "processing_status"} or "data" in reply):
            raise Fault("The server's reply is not about a batch.", retry=True)
        return reply

    async def _call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        async def explained() -> T:
            try:
                return await attempt()
            except Fault as fault:
                if fault.status == 404:
                    raise StopRun(f"The server of {self._model.name} offers no batches. Run without --batch.") from None
                raise

        try:
            return (await self._model.call(explained, self._pacer))[0]
        except Fault as fault:
            raise StopRun(f"The Message Batches API failed. Resuming picks up what was sent. {fault}") from None
