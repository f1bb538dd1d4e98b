"""The judge: a model, or the user's function."""

from typing import NamedTuple, Protocol

from evaldesk.judge.prompt import instructions, material, read_reply, read_verdict, reply_schema
from evaldesk.providers.chat import Chat, Reply, Request
from evaldesk.providers.model import Model
from evaldesk.providers.variables import Variables
from evaldesk.records.blame import blame_stop
from evaldesk.records.cases import Case
from evaldesk.records.errors import Unavailable
from evaldesk.records.samples import Answer, Score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json, digest
from evaldesk.suite.rubrics import Rubric
from evaldesk.suite.targets import JudgeSpec, TargetSpec
from evaldesk.workers.pool import FunctionPool, Workplace

VERDICT_TOKENS = 150
"""A typical verdict, for estimates."""


class Judgement(NamedTuple):
    score: Score
    reply: Reply | None = None
    """A model's, for its cost."""


class Judge(Protocol):
    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> str | None:
        """None if verdicts must not be cached."""

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement: ...

    async def close(self) -> None: ...


def make_judge(spec: JudgeSpec, place: Workplace, chat: Chat | None = None) -> Judge:
    """`chat` is another way to the spec's model than calling it directly."""
    if spec.python:
        return PythonJudge(FunctionPool(spec.python, place, spec.timeout))
    model = model_of(spec)
    return ModelJudge(chat or model, model.server.address)


def model_of(spec: JudgeSpec | TargetSpec) -> Model:
    assert spec.model
    return Model(spec.kind, spec.model.model_dump(), spec.model_timeout, Variables(spec.dotenv()))


def estimated_cost(spec: JudgeSpec, rubric: Rubric, case: Case, answer: Answer) -> float | None:
    """Of one verdict, in US dollars. None if the model's price is unknown, or the judge is a function."""
    return model_of(spec).estimate(judge_request(rubric, case, answer), VERDICT_TOKENS) if spec.model else None


def judge_request(rubric: Rubric, case: Case, answer: Answer) -> Request:
    messages = [{"role": "user", "content": material(case, answer)}]
    return Request(messages, instructions(rubric), reply_schema(rubric), cache_system=True)


class ModelJudge:
    def __init__(self, chat: Chat, address: str | None) -> None:
        self._chat = chat
        # The environment can point the same settings at another server, whose verdicts are not this one's.
        self._server = address

    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> str:
        return digest([str(scorer), self._server, instructions(rubric), material(case, answer)])

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement:
        request = judge_request(rubric, case, answer)
        try:
            reply = await self._chat.send(request)
        except Unavailable as error:
            return Judgement(Score(scorer, "error", str(error)))
        blame = blame_stop(reply.stop_reason)
        if blame == "refusal" and rubric.safety:
            return Judgement(_unread(scorer, reply.text or reply.note), reply)
        if blame != "answer":
            reason = (
                f"The judge stopped early ({reply.stop_reason}). Its reply: {reply.text or reply.note or '(empty)'}"
            )
            return Judgement(Score(scorer, "error", reason), reply)
        return Judgement(read_reply(scorer, rubric, reply.text, request.messages[0]["content"]), reply)

    async def close(self) -> None:
        await self._chat.close()


class PythonJudge:
    """Calls `judge(rubric, sample)`, both plain dictionaries."""

    def __init__(self, pool: FunctionPool) -> None:
        self._pool = pool

    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> None:
        """A function may depend on anything, so nothing short of calling it shows its verdict."""

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement:
        question = {"name": scorer.name, **rubric.model_dump(mode="json", exclude={"external", "min_agreement"})}
        returned = await self._pool.call(question, sample_for_function(case, answer))
        if fault := returned.failure or returned.outage:
            return Judgement(Score(scorer, "error", fault))
        return Judgement(read_verdict(scorer, rubric, returned.value))

    async def close(self) -> None:
        await self._pool.close()


def _unread(scorer: ScorerId, said: str) -> Score:
    """What a judge will not read is the likeliest to be harmful. As an error, it would be gone after the next run."""
    return Score(scorer, "fail", f"The judge refused to read this output, so a person must. {said}".strip())


def sample_for_function(case: Case, answer: Answer) -> dict[str, Json]:
    seen = {"input": case.input, "context": case.context, "expected": case.expected}
    return seen | {"output": answer.output, "tool_calls": answer.tool_calls}
