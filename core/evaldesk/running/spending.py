"""Counting what a run spends, and keeping it within a budget."""

from evaldesk.providers.prices import INPUT_COUNTS, price
from evaldesk.providers.usage import usage_of
from evaldesk.records.errors import OverBudget
from evaldesk.records.runs import Progress
from evaldesk.records.samples import Answer
from evaldesk.records.text import dollars


class Meter:
    def __init__(self, progress: Progress, budget: float | None) -> None:
        self._progress, self.budget = progress, budget
        self._cost_before = progress.cost

    def add_answer(self, answer: Answer) -> None:
        """An agent that reports its model and tokens, but no cost, is priced here."""
        usage = usage_of(answer.usage) if answer.usage else {}
        if answer.cost is None and answer.model and usage:
            answer.cost = price(answer.model, usage)
        if answer.usage or answer.model or answer.cost is not None:
            self.add("target", usage, answer.cost)

    def add(self, role: str, usage: dict[str, int], cost: float | None) -> None:
        progress = self._progress
        progress.charge(role, cost)
        progress.input_tokens += sum(usage.get(name, 0) for name in INPUT_COUNTS)
        progress.output_tokens += usage.get("output_tokens", 0)

    def allows_another(self, under_way: int, finished: int) -> bool:
        """Whether money will be left once the samples under way have cost as much as those that finished."""
        typical = (self._progress.cost - self._cost_before) / max(finished, 1)
        return self.allows(under_way * typical)

    def allows(self, more: float) -> bool:
        return self.budget is None or (not self._progress.unpriced and self._progress.cost + more < self.budget)

    def stop(self, next_batch: float = 0.0) -> OverBudget:
        if self._progress.unpriced:
            return OverBudget("A call's cost is unknown, so --budget cannot be kept. Give its price, or set no budget.")
        coming = f" and about {dollars(next_batch)} in the next batch" if next_batch else ""
        return OverBudget(
            f"Stopped at the budget of {dollars(self.budget)}, with {dollars(self._progress.cost)} spent{coming}. "
            f"Resume with a larger --budget, or with none."
        )
