"""Token counts, from any provider, agent or tracer."""

from evaldesk.files.fields import number_in, reach
from evaldesk.providers.prices import INPUT_COUNTS, is_count
from evaldesk.records.values import Json


def usage_of(usage: Json) -> dict[str, int]:
    """Anthropic's or OpenAI's counts, under Anthropic's names and meanings."""
    counts = {name: _count(usage, name) for name in (*INPUT_COUNTS, "output_tokens")}
    counts["input_tokens"] = given = _count(usage, "input_tokens", "prompt_tokens")
    counts["output_tokens"] = _count(usage, "output_tokens", "completion_tokens")
    cached = _count(usage, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
    if given and cached:
        counts |= {"input_tokens": max(given - cached, 0), "cache_read_input_tokens": min(cached, given)}
    return {name: count for name, count in counts.items() if count is not None}


def _count(usage: Json, *paths: str) -> int | None:
    numbers = (number_in(reach(usage, path)) for path in paths)
    return next((int(number) for number in numbers if number is not None and is_count(int(number))), None)
