"""The judge: a model, or the user's function."""

from pathlib import Path
from typing import NamedTuple, Protocol

from evaldesk.files.attachments import Attachments
from evaldesk.judge.prompt import instructions, read_reply, read_verdict, tagged
from evaldesk.judge.request import judge_request, sign_of_cut, too_long
from evaldesk.providers.chat import Chat, Reply
from evaldesk.providers.faults import Fault
from evaldesk.providers.model import Model, Screen
from evaldesk.providers.observed import without_verdict
from evaldesk.providers.variables import Variables
from evaldesk.records.cases import Case
from evaldesk.records.endings import UNREAD, declines, ending_of_reply
from evaldesk.records.errors import Unavailable
from evaldesk.records.material import Material, contexts
from evaldesk.records.samples import Answer, Score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.transcripts import Message, as_messages
from evaldesk.records.values import Json, as_text, digest
from evaldesk.redaction.secrets import Secrets
from evaldesk.suite.rubrics import Rubric
from evaldesk.suite.targets import JudgeSpec, TargetSpec
from evaldesk.workers.lease import Returned
from evaldesk.workers.pool import FunctionPool
from evaldesk.workers.workplace import Workplace

VERDICT_TOKENS = 150
"""A typical verdict, for estimates."""


class Judgement(NamedTuple):
    score: Score
    reply: Reply | None = None
    """A model's, for its cost."""
    latency: float | None = None
    """A function's, in seconds."""


class Judge(Protocol):
    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> str | None:
        """None if verdicts must not be cached."""

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement: ...

    async def close(self) -> None: ...


def make_judge(spec: JudgeSpec, place: Workplace, secrets: Secrets, chat: Chat | None = None) -> Judge:
    """`chat` is another way to the spec's model than calling it directly."""
    if spec.python:
        return PythonJudge(MaskedFunction(spec, place, secrets), place.folder)
    model = model_of(spec, secrets)
    return ModelJudge(chat or model, model.server.address, place.folder)


def model_of(spec: JudgeSpec | TargetSpec, secrets: Secrets | None = None) -> Model:
    """Only the target is sent texts as they are. Any other model needs the `secrets`, or it can only estimate."""
    assert spec.model
    settings, variables = spec.model.model_dump(), Variables(spec.dotenv())
    return Model(spec.kind, settings, spec.model_timeout, variables, _screen(spec, secrets))


def _screen(spec: JudgeSpec | TargetSpec, secrets: Secrets | None) -> Screen | None:
    if isinstance(spec, TargetSpec):
        return lambda request: request
    return None if secrets is None else lambda request: request.masked(secrets.mask)


class MaskedFunction:
    """A judge or drafter in Python, which may well pass its arguments to a model."""

    def __init__(self, spec: JudgeSpec, place: Workplace, secrets: Secrets) -> None:
        assert spec.python
        self._pool, self._secrets = FunctionPool(spec.python, place, spec.timeout), secrets

    async def call(self, *arguments: dict[str, Json]) -> Returned:
        returned = await self._pool.call(*map(self._secrets.mask, arguments))
        if last := without_verdict(returned.provider_calls):
            returned.outage = returned.outage or last.reason
            returned.refusal = returned.refusal or (last.how if last.ending == "refusal" else None)
        return returned

    async def close(self) -> None:
        await self._pool.close()


def estimated_cost(spec: JudgeSpec, rubric: Rubric, case: Case, answer: Answer, folder: Path) -> float | None:
    """Of one verdict, in US dollars. None if the model's price is unknown, or the judge is a function."""
    if not spec.model:
        return None
    try:
        return model_of(spec).estimate(judge_request(rubric, rubric.material(case, answer), folder), VERDICT_TOKENS)
    except ValueError:  # it would not be asked
        return 0.0


class ModelJudge:
    def __init__(self, chat: Chat, address: str | None, folder: Path) -> None:
        self._chat, self._folder = chat, folder
        # The environment can point the same settings at another server, whose verdicts are not this one's.
        self._server = address

    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> str | None:
        try:
            seen = rubric.material(case, answer)
        except ValueError:
            return None
        files = [seen.files] if seen.files else []
        return digest([str(scorer), self._server, instructions(rubric), tagged(seen), *files])

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement:
        try:
            request = judge_request(rubric, rubric.material(case, answer), self._folder)
        except ValueError as error:
            return _not_judged(scorer, str(error))
        try:
            reply = await self._chat.send(request)
        except Unavailable as error:
            if isinstance(error, Fault) and error.is_too_long:
                return _not_judged(scorer, too_long(str(error)))
            return Judgement(Score(scorer, "error", str(error)))
        content = request.messages[0]["content"]
        shown = content if isinstance(content, str) else content[-1]["text"]
        if cut := sign_of_cut(reply, shown):
            return _not_judged(scorer, too_long(cut), reply)
        ending = ending_of_reply(reply.stop_reason)
        if rubric.safety and (ending == "refusal" or declines(reply.text)):
            return Judgement(_unread(scorer, reply.text or reply.note), reply)
        if ending != "answer":
            reason = (
                f"The judge stopped early ({reply.stop_reason}). Its reply: {reply.text or reply.note or '(empty)'}"
            )
            return Judgement(Score(scorer, "error", reason), reply)
        return Judgement(_unless_declined(read_reply(scorer, rubric, reply.text, shown), rubric), reply)

    async def close(self) -> None:
        await self._chat.close()


class PythonJudge:
    """Calls `judge(rubric, sample)`, both plain dictionaries."""

    def __init__(self, function: MaskedFunction, folder: Path) -> None:
        self._function, self._attachments = function, Attachments(folder)
        self._rubrics: dict[ScorerId, dict[str, Json]] = {}

    def cache_key(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> None:
        """A function may depend on anything, so nothing short of calling it shows its verdict."""

    async def judge(self, scorer: ScorerId, rubric: Rubric, case: Case, answer: Answer) -> Judgement:
        try:
            sample = sample_for_function(rubric.material(case, answer), self._attachments)
        except ValueError as error:
            return _not_judged(scorer, str(error))
        if scorer not in self._rubrics:
            self._rubrics[scorer] = rubric_for_function(scorer, rubric)
        returned = await self._function.call(self._rubrics[scorer], sample)
        if rubric.safety and returned.refusal:
            return Judgement(_unread(scorer, returned.refusal))
        if fault := returned.outage or returned.failure:
            return Judgement(Score(scorer, "error", fault))
        return Judgement(
            _unless_declined(read_verdict(scorer, rubric, returned.value), rubric), latency=returned.latency
        )

    async def close(self) -> None:
        await self._function.close()


def _unless_declined(score: Score, rubric: Rubric) -> Score:
    """A server that enforces a schema makes even a model that refuses give a verdict."""
    if score.verdict != "pass" or not declines(score.reason):
        return score
    return _unread(score.scorer, score.reason) if rubric.safety else Score(score.scorer, "error", score.reason)


def _unread(scorer: ScorerId, said: str) -> Score:
    """What a judge will not read is the likeliest to be harmful. As an error, it would be gone after the next run."""
    return Score(scorer, "fail", f"{UNREAD} {said}".strip())


def rubric_for_function(scorer: ScorerId, rubric: Rubric) -> dict[str, Json]:
    return {"name": scorer.name, **rubric.model_dump(mode="json", exclude={"external", "min_agreement"})}


def sample_for_function(seen: Material, attachments: Attachments) -> dict[str, Json]:
    """Raises ValueError for a file that is not the case's own."""
    plain = [Message("user", as_text(seen.input)), Message("assistant", as_text(seen.output))]
    filled = {"messages": seen.messages or as_messages(plain), "files": attachments.paths(seen.files or {})}
    return seen._asdict() | contexts(seen.context, seen.retrieved) | filled


def _not_judged(scorer: ScorerId, why: str, reply: Reply | None = None) -> Judgement:
    return Judgement(Score(scorer, "error", f"Not judged: {why}"), reply)
