"""A model with a prompt as the target."""

import time

from evaldesk.providers.chat import Chat, Request
from evaldesk.records.cases import Case
from evaldesk.records.errors import Unavailable
from evaldesk.records.samples import Answer
from evaldesk.records.values import as_text
from evaldesk.suite.targets import ClaudeTargetSpec as ModelTargetSpec
from evaldesk.targets.base import Target


class ModelTarget(Target):
    def __init__(self, spec: ModelTargetSpec, chat: Chat) -> None:
        super().__init__()
        self._spec, self._chat = spec, chat

    async def answer(self, case: Case, number: int) -> Answer:
        started = time.perf_counter()
        try:
            reply = await self._chat.send(
                Request([{"role": "user", "content": as_text(case.input)}], self._spec.system)
            )
        except Unavailable as error:
            return Answer(outage=str(error))
        latency = time.perf_counter() - started
        return Answer(reply.text, [], usage=reply.usage, model=reply.model, latency=latency, cost=reply.cost)

    async def close(self) -> None:
        await self._chat.close()
