"""What a run would cost, without making a call."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from evaldesk.judge.judges import VERDICT_TOKENS, ModelJudge, model_of
from evaldesk.judge.request import judge_request
from evaldesk.ledger.judge_cache import cached_score
from evaldesk.providers.model import TYPICAL_OUTPUT_TOKENS, Model
from evaldesk.providers.prices import BATCH_DISCOUNT, CHARACTERS_PER_TOKEN
from evaldesk.records.cases import Case
from evaldesk.records.material import material_of
from evaldesk.records.samples import Answer
from evaldesk.records.text import counted, dollars
from evaldesk.records.values import Json, total
from evaldesk.running.engine import Task
from evaldesk.running.tasks import planned_tasks, reusable_runs, reusing_tasks
from evaldesk.suite.suite import Suite
from evaldesk.suite.targets import Prompted
from evaldesk.targets.prompting import Prompter
from evaldesk.targets.simulators import TYPICAL_TOKENS, simulator_request
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.choosing import cases_to_run
from evaldesk.workflows.runs.sampling import RunOptions, target_of

_TYPICAL_ANSWER = Answer("x" * int(TYPICAL_OUTPUT_TOKENS * CHARACTERS_PER_TOKEN))
_TYPICAL_WORDS = "x" * int(TYPICAL_TOKENS * CHARACTERS_PER_TOKEN)
_UNCOUNTED = "a function, whose own spending is not counted"
_UNPRICED = 'give the model "prices" in the suite'


@dataclass(slots=True)
class CostPart:
    calls: int = 0
    cost: float | None = 0.0
    """In US dollars. None is unknown."""
    basis: str = ""

    def add(self, cost: float | None, calls: int = 1) -> None:
        self.calls += calls
        self.cost = None if self.cost is None or cost is None else self.cost + cost


@dataclass(slots=True)
class Estimate:
    """Of the planned samples. The gate draws more where it is in doubt."""

    samples: int
    target: CostPart
    judge: CostPart
    simulator: CostPart

    @property
    def cost(self) -> float | None:
        return total([self.target.cost, self.simulator.cost, self.judge.cost])

    def lines(self) -> list[str]:
        """The total, then each part that makes calls."""
        roles = {"target": self.target, "simulator": self.simulator, "judge": self.judge}
        parts = [(role, part) for role, part in roles.items() if part.calls]
        details = [f"{role}: {counted(p.calls, 'call')}, {_about(p.cost)} ({p.basis})" for role, p in parts]
        return [f"{counted(self.samples, 'sample')}, {_about(self.cost)}", *details]


def estimate_run(project: Project, suite: Suite, options: RunOptions) -> Estimate:
    spec, cases = target_of(suite), cases_to_run(project, suite, options.only, options.states)
    if options.repeats and not spec.recorded:
        cases = [replace(case, repeats=options.repeats_of(case)) for case in cases]
    earlier = reusable_runs(project.ledger, suite)

    def tasks() -> Iterable[Task]:
        return reusing_tasks(project.ledger, cases, earlier) if options.reuse else planned_tasks(cases)

    # What a run that used batches paid is half of what the same calls cost otherwise.
    measured = next((run.summary.cost for run in earlier if run.summary.cost and not run.options.get("batch")), None)
    target = _target_part(suite, (task for task in tasks() if task.answer is None), measured, options.batch)
    judge = _judge_part(project, suite, tasks(), options.batch, options.no_cache) if options.judged else CostPart()
    simulator = _simulator_part(suite, (task for task in tasks() if task.answer is None))
    return Estimate(sum(case.repeats for case in cases), target, judge, simulator)


def _target_part(suite: Suite, tasks: Iterable[Task], measured: float | None, batch: bool) -> CostPart:
    spec = target_of(suite)
    if not isinstance(spec.model, Prompted):
        asked = [] if spec.recorded else [_most_exchanges(task.case) for task in tasks]
        calls = sum(asked)
        if measured or not calls:
            return CostPart(calls, len(asked) * (measured or 0), "as in its last run")
        return CostPart(calls, None, "the agent has not reported what it spends")
    model, prompter = model_of(spec), Prompter(spec.model, suite.folder)
    guess = f"from the prompts, and {TYPICAL_OUTPUT_TOKENS} tokens an answer"
    if spec.model.tools:
        guess += ", before tool use"
    part = CostPart(basis="as in its last run" if measured else guess if model.is_priced else _UNPRICED)
    for task in tasks:
        with suppress(ValueError):  # a case that makes no request costs nothing
            cost = measured or total([model.estimate(prompter.request(case)) for case in _as_asked(task.case)])
            part.add(_paid(cost, model, batch), _most_exchanges(task.case))
    return part


def _simulator_part(suite: Suite, tasks: Iterable[Task]) -> CostPart:
    if not suite.simulator:
        return CostPart()
    asked = ((goal, messages[:-1]) for task in tasks for goal, messages in _longest_conversation(task.case) if goal)
    if not suite.simulator.model:
        return CostPart(sum(1 for _ in asked), 0.0, _UNCOUNTED)
    model = model_of(suite.simulator)
    part = CostPart(basis='if every simulated user goes on to "max_turns"' if model.is_priced else _UNPRICED)
    for goal, messages in asked:
        part.add(model.estimate(simulator_request(goal, messages), TYPICAL_TOKENS))
    return part


def _longest_conversation(case: Case) -> Iterator[tuple[str | None, list[Json]]]:
    """Before each reply of the agent: the simulated user's goal, if any, and typical messages so far."""
    messages: list[Json] = []
    for turn in case.turns or ():
        for _ in range(turn.get("max_turns", 1)):
            messages = [*messages, {"role": "user", "content": turn.get("user", _TYPICAL_WORDS)}]
            yield turn.get("simulate"), messages
            messages = [*messages, {"role": "assistant", "content": _TYPICAL_ANSWER.output}]


def _as_asked(case: Case) -> list[Case]:
    return [replace(case, input={"messages": messages}) for _, messages in _longest_conversation(case)] or [case]


def _most_exchanges(case: Case) -> int:
    return sum(turn.get("max_turns", 1) for turn in case.turns or ()) or 1


def _judge_part(project: Project, suite: Suite, tasks: Iterable[Task], batch: bool, no_cache: bool) -> CostPart:
    if not suite.judge:
        return CostPart()
    asked = (
        (scorer, rubric, task.case, task.answer)
        for task in tasks
        for scorer in task.case.scorers
        if (rubric := suite.rubrics.get(scorer)) and not rubric.external
    )
    if not suite.judge.model:
        return CostPart(sum(1 for _ in asked), 0.0, _UNCOUNTED)
    model = model_of(suite.judge)
    judge = ModelJudge(model, model.server.address, suite.folder)
    part = CostPart(basis=f"from the rubrics, and {VERDICT_TOKENS} tokens a verdict" if model.is_priced else _UNPRICED)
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
