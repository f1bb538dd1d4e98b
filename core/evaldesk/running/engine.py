"""Drawing and scoring samples, many at once."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.judge_cache import cached_score
from evaldesk.ledger.runs import is_cancelled
from evaldesk.records.cases import TARGET, Case, is_rubric
from evaldesk.records.errors import StopRun
from evaldesk.records.results import mark_of
from evaldesk.records.runs import Run
from evaldesk.records.samples import Answer, Purpose, Sample, Score, evidence_of
from evaldesk.records.values import Json
from evaldesk.redaction.secrets import Secrets
from evaldesk.running.saver import OnProgress, Saver
from evaldesk.scoring.checker import Checker
from evaldesk.scoring.judge import make_judge
from evaldesk.suite.suite import Suite
from evaldesk.targets.base import Target
from evaldesk.workers.pool import Workplace

_TEXT_FIELDS = ("output", "tool_calls", "messages", "log", "failure", "outage")


class Task(NamedTuple):
    case: Case
    number: int
    purpose: Purpose = "planned"
    answer: Answer | None = None
    """An answer to score in place of asking the target."""
    saved: Sample | None = None
    """A saved sample whose missing and errored scores are wanted."""


class Engine:
    def __init__(
        self,
        ledger: Ledger,
        suite: Suite,
        run: Run,
        place: Workplace,
        target: Target | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._ledger, self._suite, self._run, self._target = ledger, suite, run, target
        self._checker = Checker(place)
        self._judge = make_judge(suite.judge, place) if suite.judge else None
        self._saver = Saver(ledger, run, on_progress)
        self._secrets = Secrets()

    async def work(self, tasks: Iterable[Task], concurrency: int) -> None:
        """Raises StopRun, with all that had finished saved, if the run is cancelled or cannot go on."""
        queue = iter(tasks)
        try:
            async with asyncio.TaskGroup() as group:
                watch = group.create_task(self._watch_for_cancel())
                await asyncio.wait([group.create_task(self._work_through(queue)) for _ in range(concurrency)])
                watch.cancel()
        except ExceptionGroup as errors:
            first = errors.exceptions[0]
            raise (StopRun(self._secrets.mask(str(first))) if isinstance(first, StopRun) else first) from None
        finally:
            self._saver.flush()

    async def close(self) -> None:
        await self._checker.close()
        if self._judge:
            await self._judge.close()

    async def _watch_for_cancel(self) -> None:
        while not is_cancelled(self._ledger, self._run.id):
            await asyncio.sleep(0.2)
        raise StopRun("Cancelled.")

    async def _work_through(self, queue: Iterator[Task]) -> None:
        for task in queue:
            sample = task.saved or await self._draw(task)
            await self._score(task.case, sample, fresh=task.saved is None)
            if not (task.saved and task.saved.scored):
                verdict = mark_of(sample).verdict(task.case.scorers)
                self._run.progress.done += 1
                self._run.progress.failed += verdict == "fail"
                self._run.progress.errored += verdict == "error"
            sample.scored = True
            await self._saver.save(sample)

    async def _draw(self, task: Task) -> Sample:
        if (answer := task.answer) is None:
            assert self._target
            answer = await self._target.answer(task.case, task.number)
            self._run.progress.target_calls += 1
            self._account(answer.usage, answer.cost)
        if answer.model and answer.model not in self._run.provenance.models:
            self._run.provenance.models = sorted([*self._run.provenance.models, answer.model])
        return Sample(task.case.id, task.number, task.purpose, answer, evidence="", scored=False)

    async def _score(self, case: Case, sample: Sample, fresh: bool) -> None:
        answer = sample.answer
        if fault := answer.outage or answer.failure:
            sample.scores, wanted = [Score(TARGET, "error" if answer.outage else "fail", fault)], []
        else:
            settled = {score.scorer for score in sample.scores if score.verdict != "error"}
            wanted = sorted(scorer for scorer in case.scorers - settled if scorer in self._suite.scorers)
        for scorer in wanted:
            if not is_rubric(scorer):
                _put(sample, await self._check(scorer, case, answer))
        # Checks see secrets, so that they can catch a leak; the ledger and the judge do not.
        self._mask(sample)
        if fresh:
            sample.evidence = evidence_of(self._run.id, case, sample.number, sample.answer)
        for scorer in filter(is_rubric, wanted if self._run.judged else ()):
            _put(sample, await self._verdict(scorer, case, sample))

    async def _check(self, scorer: str, case: Case, answer: Answer) -> Score:
        if answer.masked:
            return Score(scorer, "error", "A secret in this output was hidden before it was saved. Run the case again.")
        return await self._checker.score(scorer, self._suite.checks[scorer], case, answer)

    async def _verdict(self, scorer: str, case: Case, sample: Sample) -> Score:
        rubric = self._suite.rubrics[scorer]
        if rubric.external or not self._judge:
            return Score(scorer, "error", "This rubric is external: its verdicts can only be imported.")
        key = self._judge.cache_key(scorer, rubric, case, sample.answer)
        if key and (cached := cached_score(self._ledger, key, scorer)):
            return cached
        if not sample.scored:
            # Should the process die while the judge thinks, the target's answer is not paid for twice.
            await self._saver.save(sample)
        score, reply = await self._judge.judge(scorer, rubric, case, sample.answer)
        score.reason = self._secrets.mask(score.reason)
        self._run.progress.judge_calls += 1
        if reply:
            self._account(reply.usage, reply.cost)
        if key:
            self._saver.verdicts[key] = score
        return score

    def _mask(self, sample: Sample) -> None:
        answer = sample.answer
        masked = replace(answer, **{name: self._secrets.mask(getattr(answer, name)) for name in _TEXT_FIELDS})
        masked.masked |= (masked.output, masked.tool_calls) != (answer.output, answer.tool_calls)
        sample.answer = masked
        for score in sample.scores:
            # A reason may quote part of a secret, which no mask would find.
            hide = masked.masked and not answer.masked and score.reason
            score.reason = (
                "The output holds a secret, so it is not quoted." if hide else self._secrets.mask(score.reason)
            )

    def _account(self, usage: dict[str, Json] | None, cost: float | None) -> None:
        progress = self._run.progress
        progress.cost += cost or 0
        progress.unpriced += cost is None and bool(usage)
        for side in ("input_tokens", "output_tokens"):
            if usage and isinstance(usage.get(side), int):
                setattr(progress, side, getattr(progress, side) + usage[side])


def _put(sample: Sample, score: Score) -> None:
    sample.scores = [*(other for other in sample.scores if other.scorer != score.scorer), score]
