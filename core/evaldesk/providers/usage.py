"""Token counts, from any provider, framework or tracer, under the names and meanings of the Messages API."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from evaldesk.files.fields import number_in, reach
from evaldesk.providers.prices import HOUR_WRITES, IN_TIER, is_count, tokens_of
from evaldesk.records.values import Json

Paths = tuple[str, ...]
_TIERS = ("speed", "service_tier", "serviceTier.type", "inference_geo")
_STANDARD_TIERS = ("standard", "default", "auto", "on_demand", "global", "not_available")
_TIERS_BY_COUNT = {
    "priority": ("input_token_details.priority", "input_token_details.priority_cache_read"),
    "flex": ("input_token_details.flex", "input_token_details.flex_cache_read"),
    "audio": (
        *(f"{side}_tokens_details.audio_tokens" for side in ("prompt", "completion", "input", "output")),
        *(f"{side}_token_details.audio" for side in ("input", "output")),
    ),
}
"""LangChain names its tier only so. Audio is none, but like an unlisted tier it has a price that is not known."""
_BY_MODALITY = ("promptTokensDetails", "prompt_tokens_details", "candidatesTokensDetails", "candidates_tokens_details")


class Counting(NamedTuple):
    """One family's names for the counts. Of several paths, the first that is there counts."""

    input: Paths
    output: Paths
    read_within: Paths = ()
    """Tokens read from the prompt cache, which `input` includes."""
    written_within: Paths = ()
    read_beside: Paths = ()
    """Those that `input` leaves out."""
    written_beside: Paths = ()
    written_briefly: Paths = ()
    """With `written_for_an_hour`, the written tokens by how long they are kept. LangChain gives only these."""
    written_for_an_hour: Paths = ()
    more_input: Paths = ()
    more_output: Paths = ()
    """Reasoning that `output` leaves out."""
    total: Paths = ()
    """Where only the total shows such reasoning."""


def _span(*names: str) -> Paths:
    return tuple(f"gen_ai.usage.{name}" for name in names)


def _langchain(name: str) -> Paths:
    return tuple(f"input_token_details.{tier}{name}" for tier in ("", "priority_", "flex_"))


_COUNTINGS = (
    # Chat Completions, with DeepSeek's, LiteLLM's and CrewAI's additions
    Counting(
        input=("prompt_tokens",),
        output=("completion_tokens",),
        read_within=(
            "prompt_tokens_details.cached_tokens",
            "prompt_cache_hit_tokens",
            "cache_read_input_tokens",
            "cached_prompt_tokens",
        ),
        written_within=("prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
        written_for_an_hour=("prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",),
        total=("total_tokens",),
    ),
    # Within: Responses and the OpenAI Agents SDK, LangChain, pydantic-ai. Beside: Anthropic, Inspect.
    Counting(
        input=("input_tokens", "request_tokens"),
        output=("output_tokens", "response_tokens"),
        read_within=("input_tokens_details.cached_tokens", *_langchain("cache_read"), "cache_read_tokens"),
        written_within=(
            "input_tokens_details.cache_write_tokens",
            *_langchain("cache_creation"),
            "cache_write_tokens",
        ),
        read_beside=("cache_read_input_tokens", "input_tokens_cache_read"),
        written_beside=("cache_creation_input_tokens", "input_tokens_cache_write"),
        written_briefly=_langchain("ephemeral_5m_input_tokens"),
        written_for_an_hour=(
            HOUR_WRITES,
            "cache_creation.ephemeral_1h_input_tokens",
            "cache_write_1h_tokens",
            *_langchain("ephemeral_1h_input_tokens"),
        ),
        total=("total_tokens",),
    ),
    # Gemini
    Counting(
        input=("prompt_token_count", "promptTokenCount"),
        output=("candidates_token_count", "candidatesTokenCount"),
        read_within=("cached_content_token_count", "cachedContentTokenCount"),
        more_input=("tool_use_prompt_token_count", "toolUsePromptTokenCount"),
        more_output=("thoughts_token_count", "thoughtsTokenCount"),
    ),
    # Within: the AI SDK. Beside: Bedrock's Converse.
    Counting(
        input=("inputTokens",),
        output=("outputTokens",),
        read_within=("inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
        written_within=("inputTokenDetails.cacheWriteTokens",),
        read_beside=("cacheReadInputTokens",),
        written_beside=("cacheWriteInputTokens",),
        total=("totalTokens",),
    ),
    # OpenTelemetry's and OpenInference's attributes of a span
    Counting(
        input=(*_span("input_tokens", "prompt_tokens"), "llm.token_count.prompt"),
        output=(*_span("output_tokens", "completion_tokens"), "llm.token_count.completion"),
        read_within=(
            *_span("cache_read.input_tokens", "cache_read_input_tokens"),
            "llm.token_count.prompt_details.cache_read",
        ),
        written_within=(
            *_span("cache_creation.input_tokens", "cache_write.input_tokens", "cache_creation_input_tokens"),
            "llm.token_count.prompt_details.cache_write",
        ),
    ),
    # Langfuse
    Counting(
        input=("input",),
        output=("output",),
        read_beside=("input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
        written_beside=("input_cache_creation", "cache_creation_input_tokens"),
        more_output=("output_reasoning_tokens", "output_reasoning"),
    ),
)


def usage_in(reply: Json) -> dict[str, int]:
    """Of a whole reply, which may name its tier beside its usage."""
    usage = usage_of(reply.get("usage"))
    return usage and usage | _in_tier(reply, usage)


def usage_of(usage: Json) -> dict[str, int]:
    """From a usage object or a span's attributes. A count that is not given is left out, and is not zero."""
    for counting in _COUNTINGS if usage else ():
        if _count(usage, counting.input + counting.output) is not None:
            counts = {part: _count(usage, paths) for part, paths in counting._asdict().items()}
            read = _translated(Counter({part: count for part, count in counts.items() if count is not None}))
            read = total_usage([read, *_beside_the_reply(usage)])
            return read | _in_tier(usage, read)
    return {}


def billed(usage: Json) -> float | None:
    """What a gateway such as OpenRouter says that it charged, in US dollars. It beats any price list."""
    upstream = reach(usage, "cost_details.upstream_inference_cost") if reach(usage, "is_byok") else None
    parts = reach(usage, "cost"), reach(usage, "cost.total_cost"), upstream
    return sum(each for each in parts if isinstance(each, int | float) and 0 < each < inf) or None


def calls_in_stream(usages: Iterable[Json]) -> list[Json]:
    """A stream may give a call's counts again as they grow, then those of its next call, and last the total."""
    calls: list[Json] = []
    for usage in (each for each in usages if isinstance(each, dict)):
        if calls and _prompt_size(usage) in (0, _prompt_size(calls[-1])):
            calls[-1] = calls[-1] | {name: count for name, count in usage.items() if count}
        else:
            calls.append(usage)
    is_total = len(calls) > 2 and _prompt_size(calls[-1]) == sum(map(_prompt_size, calls[:-1]))
    return calls[:-1] if is_total else calls


def total_usage(usages: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for usage in usages:
        total.update(usage)
    return dict(total)


def _prompt_size(usage: Json) -> int:
    return tokens_of(usage_of(usage) | {"output_tokens": 0})


def _beside_the_reply(usage: Json) -> Iterator[dict[str, int]]:
    """Claude's totals leave out the steps that compact its context or ask another model, which has other prices."""
    for step in steps if isinstance(steps := reach(usage, "iterations"), list) else ():
        if (kind := reach(step, "type")) == "compaction":
            yield usage_of(step)
        elif kind == "advisor_message":
            yield {"advisor" + IN_TIER: tokens_of(usage_of(step))}


def _in_tier(given: Json, usage: dict[str, int]) -> dict[str, int]:
    """The tier is kept as a count, so that it lasts through totals and a second reading."""
    named = (tier.lower() for path in _TIERS if isinstance(tier := reach(given, path), str))
    tiers = [tier for tier in named if tier and tier not in _STANDARD_TIERS]
    tiers += (tier for tier, paths in _TIERS_BY_COUNT.items() if any(_count(given, (path,)) for path in paths))
    details = (each for path in _BY_MODALITY if isinstance(found := reach(given, path), list) for each in found)
    tiers += ("audio" for each in details if reach(each, "modality") == "AUDIO")
    if tier := "_".join(dict.fromkeys(tiers)):
        return {(tier if re.fullmatch(r"\w{1,20}", tier) else "other") + IN_TIER: tokens_of(usage)}
    counts = given.items() if isinstance(given, dict) else ()
    return {name: count for name, count in counts if str(name).endswith(IN_TIER) and is_count(count)}


def _translated(given: Counter[str]) -> dict[str, int]:
    usage = {}
    if not (given["written_within"] or given["written_beside"]):
        given["written_within"] = given["written_briefly"] + given["written_for_an_hour"]
    if "input" in given:
        cached = given["read_within"] + given["written_within"]
        # An input that is smaller than its cached part cannot include it.
        fresh = given["input"] - cached if cached <= given["input"] else given["input"]
        usage["input_tokens"] = fresh + given["more_input"]
    if read := given["read_within"] or given["read_beside"]:
        usage["cache_read_input_tokens"] = read
    if written := given["written_within"] or given["written_beside"]:
        usage["cache_creation_input_tokens"] = written
    if hour := given["written_for_an_hour"]:
        usage[HOUR_WRITES] = hour
    if "output" in given or "more_output" in given:
        rest = given["total"] - tokens_of(usage) if "input" in given else 0
        usage["output_tokens"] = max(given["output"] + given["more_output"], rest)
    return usage


def _count(usage: Json, paths: Paths) -> int | None:
    for path in paths:
        found = reach(usage, path)
        if found is not None and (number := number_in(found)) is not None and is_count(int(number)):
            return int(number)
    return None
