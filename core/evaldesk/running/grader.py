"""Giving one sample the scores that it lacks, with no secret left in it."""

from dataclasses import replace

from evaldesk.judge.judges import Judge
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.judge_cache import cached_score
from evaldesk.providers.batches import Deferred
from evaldesk.records.cases import Case
from evaldesk.records.dialects import history_in
from evaldesk.records.runs import Run
from evaldesk.records.samples import Answer, Sample, Score, fault_score, hash_output
from evaldesk.records.scorers import ScorerId
from evaldesk.running.checker import Checker
from evaldesk.running.masking import mask_sample, safe_reason
from evaldesk.running.saver import Saver
from evaldesk.running.spending import Meter
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.suite import Suite

_INSTANT = 0.001


class Grader:
    def __init__(
        self, ledger: Ledger, suite: Suite, run: Run, checker: Checker, judge: Judge | None, saver: Saver, meter: Meter
    ) -> None:
        self._ledger, self._suite, self._run = ledger, suite, run
        self._checker, self._judge, self._saver, self._meter = checker, judge, saver, meter
        self._secrets = secrets_of(suite.target, suite.judge)

    async def score(self, case: Case, sample: Sample) -> bool:
        """False if a verdict waits for a batch."""
        answer = sample.answer
        if answer.transcript.is_conversation and not sample.evidence:
            answer.transcript = answer.transcript.after(history_in(case.input))
        if fault := fault_score(answer):
            sample.scores, wanted = [fault], []
        else:
            settled = {score.scorer for score in sample.scores if score.verdict != "error"}
            wanted = sorted(scorer for scorer in case.scorers - settled if scorer in self._suite.scorers)
        for scorer in wanted:
            if not scorer.is_rubric:
                _put(sample, await self._check(scorer, case, answer))
        # Checks see secrets, so that they can catch a leak; the ledger and the judge do not.
        mask_sample(sample, self._secrets)
        sample.evidence = sample.evidence or hash_output(self._run.id, case, sample.number, sample.answer)
        complete = True
        for scorer in [each for each in wanted if each.is_rubric and self._run.judged]:
            try:
                _put(sample, await self._verdict(scorer, case, sample))
            except Deferred:
                complete = False
        return complete

    def safe(self, reason: str) -> str:
        return safe_reason(reason, self._secrets)

    async def close(self) -> None:
        await self._checker.close()
        if self._judge:
            await self._judge.close()

    async def _check(self, scorer: ScorerId, case: Case, answer: Answer) -> Score:
        if answer.masked:
            return Score(scorer, "error", "A secret in this output was hidden before it was saved. Run the case again.")
        return await self._checker.score(scorer, self._suite.checks[scorer], case, answer)

    async def _verdict(self, scorer: ScorerId, case: Case, sample: Sample) -> Score:
        rubric = self._suite.rubrics[scorer]
        if rubric.external or not self._judge:
            return Score(scorer, "error", "This rubric is external: its verdicts can only be imported.")
        key = self._judge.cache_key(scorer, rubric, case, sample.answer)
        if key and (cached := self._saver.verdicts.get(key) or cached_score(self._ledger, key, scorer)):
            return replace(cached)
        if not sample.scored:
            # Should the process die while the judge thinks, the target's answer is not paid for twice.
            await self._saver.save(sample, costly=took_effort(sample.answer))
        score, reply = await self._judge.judge(scorer, rubric, case, sample.answer)
        score.reason = self.safe(score.reason)
        self._run.progress.judge_calls += 1
        if reply:
            self._meter.add(reply.usage, reply.cost)
        if key and score.verdict != "error":
            self._saver.verdicts[key] = score
        return score


def took_effort(answer: Answer) -> bool:
    """Whether asking for it again would cost any time or money to speak of."""
    return not answer.reused and bool(answer.model or answer.cost or answer.failure or (answer.latency or 0) > _INSTANT)


def _put(sample: Sample, score: Score) -> None:
    sample.scores = [*(other for other in sample.scores if other.scorer != score.scorer), score]
