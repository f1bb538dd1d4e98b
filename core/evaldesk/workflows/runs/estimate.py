"""What a run would cost, without making a call."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from evaldesk.judge.judges import VERDICT_TOKENS, ModelJudge, model_of
from evaldesk.judge.request import judge_request
from evaldesk.ledger.judge_cache import cached_score
from evaldesk.providers.model import TYPICAL_OUTPUT_TOKENS, Model
from evaldesk.providers.prices import BATCH_DISCOUNT, CHARACTERS_PER_TOKEN
from evaldesk.records.material import material_of
from evaldesk.records.samples import Answer
from evaldesk.records.text import counted, dollars
from evaldesk.running.engine import Task
from evaldesk.running.tasks import chosen_cases, planned_tasks, reusable_runs, reusing_tasks
from evaldesk.suite.suite import Suite
from evaldesk.suite.targets import Prompted
from evaldesk.targets.prompting import Prompter
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import RunOptions, target_of

_TYPICAL_ANSWER = Answer("x" * int(TYPICAL_OUTPUT_TOKENS * CHARACTERS_PER_TOKEN))
_UNPRICED = 'give the model "prices" in the suite'


@dataclass(slots=True)
class Part:
    calls: int = 0
    cost: float | None = 0.0
    """In US dollars. None is unknown."""
    basis: str = ""

    def add(self, cost: float | None) -> None:
        self.calls += 1
        self.cost = None if self.cost is None or cost is None else self.cost + cost


@dataclass(slots=True)
class Estimate:
    """Of the planned samples. The gate draws more where it is in doubt."""

    samples: int
    target: Part
    judge: Part

    @property
    def cost(self) -> float | None:
        return None if self.target.cost is None or self.judge.cost is None else self.target.cost + self.judge.cost

    def lines(self) -> list[str]:
        """The total, then each part that makes calls."""
        parts = [(role, part) for role, part in (("target", self.target), ("judge", self.judge)) if part.calls]
        details = [f"{role}: {counted(p.calls, 'call')}, {_about(p.cost)} ({p.basis})" for role, p in parts]
        return [f"{counted(self.samples, 'sample')}, {_about(self.cost)}", *details]


def estimate_run(project: Project, suite: Suite, options: RunOptions) -> Estimate:
    spec, cases = target_of(suite), chosen_cases(suite, options.only)
    if options.repeats and not spec.recorded:
        cases = [replace(case, repeats=options.repeats) for case in cases]
    earlier = reusable_runs(project.ledger, suite)

    def tasks() -> Iterable[Task]:
        return reusing_tasks(project.ledger, cases, earlier) if options.reuse else planned_tasks(cases)

    # What a run that used batches paid is half of what the same calls cost otherwise.
    measured = next((run.summary.cost for run in earlier if run.summary.cost and not run.options.get("batch")), None)
    target = _target_part(suite, (task for task in tasks() if task.answer is None), measured, options.batch)
    judge = _judge_part(project, suite, tasks(), options.batch, options.no_cache) if options.judged else Part()
    return Estimate(sum(case.repeats for case in cases), target, judge)


def _target_part(suite: Suite, tasks: Iterable[Task], measured: float | None, batch: bool) -> Part:
    spec = target_of(suite)
    if not isinstance(spec.model, Prompted):
        calls = 0 if spec.recorded else sum(1 for _ in tasks)
        if measured or not calls:
            return Part(calls, calls * (measured or 0), "as in its last run")
        return Part(calls, None, "the agent has not reported what it spends")
    model, prompter = model_of(spec), Prompter(spec.model, suite.folder)
    guess = f"from the prompts, and {TYPICAL_OUTPUT_TOKENS} tokens an answer"
    if spec.model.tools:
        guess += ", before tool use"
    part = Part(basis="as in its last run" if measured else guess if model.is_priced else _UNPRICED)
    for task in tasks:
        with suppress(ValueError):  # a case that makes no request costs nothing
            part.add(_paid(measured or model.estimate(prompter.request(task.case)), model, batch))
    return part


def _judge_part(project: Project, suite: Suite, tasks: Iterable[Task], batch: bool, no_cache: bool) -> Part:
    if not suite.judge:
        return Part()
    asked = (
        (scorer, rubric, task.case, task.answer)
        for task in tasks
        for scorer in task.case.scorers
        if (rubric := suite.rubrics.get(scorer)) and not rubric.external
    )
    if not suite.judge.model:
        return Part(sum(1 for _ in asked), 0.0, "a function, whose own spending is not counted")
    model = model_of(suite.judge)
    judge = ModelJudge(model, model.server.address, suite.folder)
    part = Part(basis=f"from the rubrics, and {VERDICT_TOKENS} tokens a verdict" if model.is_priced else _UNPRICED)
    for scorer, rubric, case, answer in asked:
        key = judge.cache_key(scorer, rubric, case, answer) if answer and not no_cache else None
        if not (key and cached_score(project.ledger, key, scorer)):
            with suppress(ValueError):  # what cannot be sent costs nothing
                request = judge_request(rubric, material_of(case, answer or _TYPICAL_ANSWER, rubric.sees), suite.folder)
                part.add(_paid(model.estimate(request, VERDICT_TOKENS), model, batch))
    return part


def _paid(cost: float | None, model: Model, batch: bool) -> float | None:
    return cost * BATCH_DISCOUNT if cost and batch and model.offers_batches else cost


def _about(cost: float | None) -> str:
    return f"about {dollars(cost)}" if cost else dollars(cost)
