"""A Python function as the target."""

from evaldesk.records.blame import REFUSED
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer
from evaldesk.targets.answers import answer_from
from evaldesk.targets.base import Target
from evaldesk.workers.pool import FunctionPool


class PythonTarget(Target):
    def __init__(self, pool: FunctionPool, isolate: bool | None) -> None:
        self._pool, self._isolate = pool, isolate

    async def start(self) -> None:
        await self._pool.start()

    async def answer(self, case: Case, number: int) -> Answer:
        returned = await self._pool.call(case.input, alone=bool(self._isolate))
        if returned.refusal:
            answer, returned.log = Answer(REFUSED), f"{returned.log}{returned.refusal}\n"
        elif returned.failure or returned.outage:
            answer = Answer(failure=returned.failure, outage=returned.outage)
        else:
            answer = answer_from(returned.value)
        answer.latency, answer.log = returned.latency, returned.log
        return answer

    async def close(self) -> None:
        await self._pool.close()
