"""A Python function as the target."""

from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer
from evaldesk.targets.answers import answer_from
from evaldesk.targets.base import Target
from evaldesk.workers.pool import FunctionPool, Returned


class PythonTarget(Target):
    def __init__(self, pool: FunctionPool) -> None:
        super().__init__()
        self._pool = pool

    async def start(self) -> None:
        self._note_files(await self._pool.start())

    async def answer(self, case: Case, number: int) -> Answer:
        returned = await self._pool.call(case.input)
        self._note_files(returned)
        if returned.failure or returned.outage:
            answer = Answer(failure=returned.failure, outage=returned.outage)
        else:
            answer = answer_from(returned.value)
        answer.latency, answer.log = returned.latency, returned.log
        return answer

    async def close(self) -> None:
        await self._pool.close()

    def _note_files(self, returned: Returned) -> None:
        for path in returned.read:
            self.files.setdefault(path, True)
        for path in returned.written:
            self.files[path] = False
