"""The judge's preferences: asked for, or as they were imported."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaldesk.judge.pairwise import PairJudge, make_pair_judge
from evaldesk.ledger.judge_cache import expiry
from evaldesk.ledger.preferences import judges_preferences
from evaldesk.ledger.reviews import add_annotations
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.preferences import AnswerPair, PairKey, Winner, by_order, orders_of
from evaldesk.records.runs import Progress
from evaldesk.records.text import suggestion
from evaldesk.running.masking import safe_reason
from evaldesk.running.spending import Meter
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.rubrics import Rubric, parse_rubric, rubric_path, rubric_text
from evaldesk.suite.secret_files import env_files, learn_secrets
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.contests import Contest


@dataclass
class Hearing:
    """What one judge said of a contest."""

    judge: str
    verdicts: dict[PairKey, Winner | None]
    faults: dict[PairKey, str] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)


def recorded_hearing(project: Project, contest: Contest, rubric: str, judge: str) -> Hearing:
    imported = [each for each in judges_preferences(project.ledger, contest.suite, rubric) if each.drawn == "imported"]
    if judge not in (known := sorted({each.author for each in imported})):
        advice = suggestion(judge, known) if known else "See: evaldesk import preferences --help"
        raise EvaldeskError(f'No preferences of "{judge}" were imported under that rubric. {advice}')
    return Hearing(judge, by_order(each for each in imported if each.author == judge))


def ask_judge(
    project: Project, contest: Contest, name: str, budget: float | None = None, afresh: bool = False
) -> Hearing:
    """Each pair is saved as it is judged, so that a model is asked only what it has not answered."""
    suite = project.load_suite(project.folder_of(contest.suite))
    rubric = _rubric_named(suite, name)
    if rubric.external or not suite.judge:
        raise EvaldeskError(f'{suite.name} has no judge to ask about "{name}". For imported verdicts, use --recorded.')
    judge = make_pair_judge(suite.judge, project.workplace(suite), suite.add_rubric(name, rubric), rubric)
    earlier = judges_preferences(project.ledger, suite.name, name) if judge.is_cached and not afresh else []
    since = expiry()
    kept = by_order(each for each in earlier if each.rubric_version == judge.version and each.at > since)
    hearing = Hearing(suite.judge.title, kept)
    differing = {pair.key: pair for pair in contest.pairs if not pair.is_identical}
    waiting = (pair for pair in differing.values() if not orders_of(pair, kept).winner)
    asyncio.run(_Asking(project, suite, name, rubric, judge, hearing, budget).all_of(waiting))
    return hearing


def _rubric_named(suite: Suite, name: str) -> Rubric:
    """A file in rubrics/ need not be listed by the suite, and then it scores nothing."""
    for id, rubric in suite.rubrics.items():
        if id.name == name and not id.is_inline and not rubric.turn:
            return rubric
    return parse_rubric(rubric_text(suite.folder, name), rubric_path(suite.folder, name))


class _Asking:
    def __init__(
        self,
        project: Project,
        suite: Suite,
        name: str,
        rubric: Rubric,
        judge: PairJudge,
        hearing: Hearing,
        budget: float | None,
    ) -> None:
        self._ledger, self._suite, self._rubric, self._judge = project.ledger, suite, rubric, judge
        self._hearing, self._meter = hearing, Meter(hearing.progress, budget)
        self._details = {"by_model": True, "blind": True, "rubric": name, "rubric_version": judge.version}
        self._secrets = secrets_of(suite.target, suite.judge, suite.simulator)
        learn_secrets(self._secrets, env_files(suite.folder))

    async def all_of(self, pairs: Iterator[AnswerPair]) -> None:
        async def work() -> None:
            for pair in pairs:
                await self._ask(pair)

        workers = [asyncio.create_task(work()) for _ in range(self._suite.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await self._judge.close()

    async def _ask(self, pair: AnswerPair) -> None:
        hearing, said = self._hearing, []
        if not pair.has_text:
            hearing.faults[pair.key] = "Neither run recorded an output."
            return
        if not self._meter.allows(0):
            hearing.faults[pair.key] = "Stopped at the budget, or at a call of unknown cost."
            return
        first, second = (self._rubric.material(pair.case, each.sample.answer) for each in (pair.first, pair.second))
        leanings = await self._judge.both_orders(first, second)
        for shown, (winner, reason, reply) in zip((pair, pair.swapped), leanings, strict=True):
            hearing.progress.judge_calls += 1
            if reply:
                self._meter.add("judge", reply.usage, reply.cost)
            note = safe_reason(reason, self._secrets)
            if not winner:
                hearing.faults[pair.key] = note
            hearing.verdicts[shown.key] = winner
            said.append(shown.annotation(self._suite.name, hearing.judge, winner, note=note, **self._details))
        add_annotations(self._ledger, said)
