"""The tokens and cost of the model calls that a tracer recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaldesk.files.fields import reach
from evaldesk.providers.prices import INPUT_COUNTS, is_count, price
from evaldesk.records.values import Json
from evaldesk.targets.rows import number_in


@dataclass(slots=True)
class Spent:
    """By one model call."""

    model: str | None
    usage: dict[str, int]
    cost: float | None = None


def usage_of(usage: Json) -> dict[str, int]:
    """Anthropic's or OpenAI's counts, under Anthropic's names and meanings."""
    counts = {name: _count(usage, name) for name in (*INPUT_COUNTS, "output_tokens")}
    counts["input_tokens"] = given = _count(usage, "input_tokens", "prompt_tokens")
    counts["output_tokens"] = _count(usage, "output_tokens", "completion_tokens")
    cached = _count(usage, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
    if given and cached:
        counts |= {"input_tokens": max(given - cached, 0), "cache_read_input_tokens": cached}
    return {name: count for name, count in counts.items() if count is not None}


def _count(usage: Json, *paths: str) -> int | None:
    numbers = (number_in(reach(usage, path)) for path in paths)
    return next((int(number) for number in numbers if number is not None and is_count(int(number))), None)


def totals(calls: Sequence[Spent]) -> dict[str, Json]:
    """The cost is unknown if any call's is."""
    usage: dict[str, int] = {}
    for call in calls:
        usage |= {name: usage.get(name, 0) + count for name, count in call.usage.items()}
    costs = [call.cost or (price(call.model, call.usage) if call.model else None) for call in calls]
    return {
        "model": next((call.model for call in reversed(calls) if call.model), None),
        "usage": usage or None,
        "cost": sum(filter(None, costs)) if costs and None not in costs else None,
    }
