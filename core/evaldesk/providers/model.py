"""A model behind any API: retried, priced, and stopping the run when no call can succeed."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from evaldesk.providers.chat import Api, Reply, Request
from evaldesk.providers.claude import Claude
from evaldesk.providers.faults import Fault
from evaldesk.providers.openai_chat import OpenAIChat
from evaldesk.providers.pacing import Pacer
from evaldesk.providers.prices import price, tokens_in
from evaldesk.records.errors import StopRun
from evaldesk.records.values import Json, as_text, dump

T = TypeVar("T")

TYPICAL_OUTPUT_TOKENS = 300
_PRICE_LISTS = {"bedrock": "aws", "vertex": "google", "foundry": "azure"}
_TUNING = ("temperature", "top_p", "top_k", "seed", "effort", "thinking", "stop")


class Model:
    def __init__(self, kind: str, settings: dict[str, Json], timeout: float) -> None:
        """`settings` are those under `anthropic:` or `openai:`, defaults included."""
        self.name: str = settings["model"]
        self.api: Api = Claude(settings) if kind == "anthropic" else OpenAIChat(settings)
        self.offers_batches = settings.get("platform") == "anthropic"
        self._settings = settings
        self._price_list = (
            "azure" if settings.get("api_version") else _PRICE_LISTS.get(settings.get("platform", ""), kind)
        )
        self._pacer = Pacer(f"The server of {self.name}", settings["retries"], timeout)
        self._opening: asyncio.Task[None] | None = None

    async def send(self, request: Request) -> Reply:
        body = self.api.body(request)

        async def attempt() -> Reply:
            return self.read(await self.api.post(body))

        reply, seconds = await self.call(attempt)
        reply.latency = seconds
        return reply

    async def call(self, attempt: Callable[[], Awaitable[T]], pacer: Pacer | None = None) -> tuple[T, float]:
        self._opening = self._opening or asyncio.create_task(self._open())
        await self._opening
        try:
            return await (pacer or self._pacer).call(attempt)
        except Fault as fault:
            self.stop_if_hopeless(fault)
            raise

    def read(self, raw: Json) -> Reply:
        try:
            reply = self.api.read(raw)
            names = [reply.stop_reason, reply.model or "", *(call["name"] for call in reply.tool_calls)]
            if not all(isinstance(name, str) for name in names):
                raise TypeError
        except (LookupError, TypeError, AttributeError):
            raise Fault(f"The server's reply is not a whole message: {as_text(raw) or '(empty)'}", retry=True) from None
        reply.model = reply.model or self.name
        reply.cost = self.price(reply.usage)
        if reply.cost is None and reply.model != self.name:
            # An Azure deployment or a gateway's alias has a name of its own.
            reply.cost = self.price(reply.usage, reply.model)
        return reply

    def price(self, usage: Mapping[str, int], name: str | None = None) -> float | None:
        return price(name or self.name, usage, self._settings["prices"], self._price_list, self.api.address)

    @property
    def is_priced(self) -> bool:
        return self.price({"input_tokens": 0, "output_tokens": 0}) is not None

    def estimate(self, request: Request, output_tokens: int = TYPICAL_OUTPUT_TOKENS) -> float | None:
        output = min(output_tokens, self._settings["max_tokens"])
        return self.price({"input_tokens": tokens_in(dump(self.api.body(request))), "output_tokens": output})

    def stop_if_hopeless(self, fault: Fault) -> None:
        if advice := self._advice(fault):
            raise StopRun(f"{advice} {fault}") from None

    async def close(self) -> None:
        await self.api.close()

    async def _open(self) -> None:
        await self.api.open()
        # The first price takes a fifth of a second to look up.
        await asyncio.to_thread(lambda: self.is_priced)

    def _advice(self, fault: Fault) -> str | None:
        status = fault.status or 0
        if fault.money_gone:
            return f"The account that pays for {self.name} has reached its spend limit. Raise it, then resume."
        if status in (401, 403):
            return f"The key was refused for {self.name}. Set a valid one, then resume."
        if status == 404 or "model_not_found" in fault.code:
            return f'The server does not know the model "{self.name}", or this address. Check "model" and "base_url".'
        if 300 <= status < 400:
            return f'The server of {self.name} redirects, and keys never follow. Give the final address as "base_url".'
        tuned = [name for name in _TUNING if self._settings.get(name) not in (None, [])] + [*self._settings["extra"]]
        refused = next((name for name in tuned if name in str(fault)), None)
        if refused and status in (400, 422):
            return f'{self.name} refuses "{refused}" as it is set. Remove or change that setting.'
        return None
