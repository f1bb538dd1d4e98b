"""One call, as each provider, framework and tracer counts it."""

import pytest

from evaldesk.providers.prices import price
from evaldesk.providers.usage import calls_in_stream, usage_of

CALL = {"input_tokens": 100, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 100, "output_tokens": 50}
DETAILS = {"cached_tokens": 800, "cache_write_tokens": 100}
WHOLE = {"input_tokens": 1000, "output_tokens": 50}
SAID = {
    "anthropic": CALL,
    "chat": {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": DETAILS, "total_tokens": 1050},
    "reasoning only in the total": {
        "prompt_tokens": 1000,
        "completion_tokens": 20,
        "total_tokens": 1050,
        "prompt_tokens_details": DETAILS,
    },
    "ai sdk": {
        "inputTokens": 1000,
        "outputTokens": 50,
        "inputTokenDetails": {"cacheReadTokens": 800, "cacheWriteTokens": 100},
    },
    "litellm": {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "cache_read_input_tokens": 800,
        "cache_creation_input_tokens": 100,
    },
    "responses": WHOLE | {"input_tokens_details": DETAILS, "output_tokens_details": {"reasoning_tokens": 30}},
    "langchain": WHOLE | {"input_token_details": {"cache_read": 800, "cache_creation": 100}},
    "langchain on claude": WHOLE
    | {"input_token_details": {"cache_read": 800, "cache_creation": 0, "ephemeral_5m_input_tokens": 100}},
    "pydantic-ai": WHOLE | {"cache_read_tokens": 800, "cache_write_tokens": 100},
    "inspect": {
        "input_tokens": 100,
        "output_tokens": 50,
        "input_tokens_cache_read": 800,
        "input_tokens_cache_write": 100,
    },
    "bedrock": {"inputTokens": 100, "outputTokens": 50, "cacheReadInputTokens": 800, "cacheWriteInputTokens": 100},
    "opentelemetry": {
        "gen_ai.usage.input_tokens": "1000",
        "gen_ai.usage.output_tokens": 50,
        "gen_ai.usage.cache_read.input_tokens": 800,
        "gen_ai.usage.cache_creation.input_tokens": 100,
    },
    "openinference": {
        "llm.token_count.prompt": 1000,
        "llm.token_count.completion": 50,
        "llm.token_count.prompt_details.cache_read": 800,
        "llm.token_count.prompt_details.cache_write": 100,
    },
    "langfuse": {
        "input": 100,
        "input_cache_read": 800,
        "input_cache_creation": 100,
        "output": 20,
        "output_reasoning": 30,
    },
}


@pytest.mark.parametrize("source", SAID)
def test_every_way_of_counting_gives_the_same_call(source):
    assert usage_of(SAID[source]) == CALL


@pytest.mark.parametrize(
    "said",
    [
        CALL | {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100}},
        WHOLE | {"input_token_details": {"cache_read": 800, "cache_creation": 0, "ephemeral_1h_input_tokens": 100}},
        SAID["pydantic-ai"] | {"cache_write_1h_tokens": 100},
    ],
)
def test_what_is_cached_for_an_hour_costs_twice_the_input(said):
    usage = usage_of(said)
    assert usage_of(usage) == usage
    assert price("claude-sonnet-5-6", usage) == pytest.approx((100 * 2 + 800 * 0.1 + 100 * 4 + 50 * 10) / 1e6)


def test_geminis_thoughts_are_output():
    said = {"promptTokenCount": 1000, "cachedContentTokenCount": 800, "thoughtsTokenCount": 30}
    counts = {"input_tokens": 200, "cache_read_input_tokens": 800}
    assert usage_of(said) == counts | {"output_tokens": 30}
    assert usage_of(said | {"candidatesTokenCount": 20}) == counts | {"output_tokens": 50}


@pytest.mark.parametrize("said", [None, {}, "many", [], {"input_tokens": -1}, {"input_tokens": True, "output": "text"}])
def test_what_is_not_a_count_is_left_out(said):
    assert usage_of(said) == {}


@pytest.mark.parametrize(
    ("name", "listed", "provider"),
    [
        ("us.anthropic.claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6", "aws"),
        ("bedrock/amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0", "aws"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro", "google"),
        ("openai:gpt-4o", "gpt-4o", "openai"),
    ],
)
def test_a_models_name_is_priced_as_frameworks_write_it(name, listed, provider):
    assert price(name, CALL) == price(listed, CALL, provider=provider) > 0


def test_a_local_model_has_no_price():
    assert price("ollama/llama3", CALL) is None


def test_a_prompt_of_no_tokens_was_not_counted():
    assert price("gpt-4o-mini", usage_of({"prompt_tokens": 0, "completion_tokens": 0})) is None


def test_claudes_compaction_is_added_and_its_advisor_makes_the_price_unknown():
    steps = [WHOLE | {"type": "compaction"}, WHOLE | {"type": "message"}]
    assert usage_of(WHOLE | {"iterations": steps}) == {"input_tokens": 2000, "output_tokens": 100}
    advised = usage_of(WHOLE | {"iterations": [{"type": "advisor_message", "input_tokens": 5, "output_tokens": 5}]})
    assert price("claude-haiku-4-5", usage_of(advised)) is None


@pytest.mark.parametrize(
    ("events", "calls"),
    [
        ([(10, 1), (10, 5)], [(10, 5)]),
        ([(10, 1), (None, 5)], [(10, 5)]),
        ([(900, 5), (10, 5)], [(900, 5), (10, 5)]),
        ([(900, 5), (10, 5), (910, 10)], [(900, 5), (10, 5)]),
    ],
)
def test_each_call_of_a_stream_counts_once(events, calls):
    found = calls_in_stream({"inputTokens": read, "outputTokens": written} for read, written in events)
    assert [(each["inputTokens"], each["outputTokens"]) for each in found] == calls


def test_reasoning_that_only_the_total_shows_and_litellms_writes_for_an_hour():
    assert usage_of({"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1050}) == WHOLE
    assert usage_of(SAID["inspect"] | {"total_tokens": 1050}) == CALL
    details = {"cache_creation_token_details": {"ephemeral_1h_input_tokens": 100}}
    assert usage_of(SAID["litellm"] | {"prompt_tokens_details": details})["cache_creation_1h_input_tokens"] == 100


def test_a_free_variant_is_not_priced_as_the_paid_model():
    assert price("deepseek/deepseek-r1:free", {"input_tokens": 10_000, "output_tokens": 1000}) == 0


def test_the_ai_sdk_leaves_geminis_thinking_out_of_its_output():
    counts = {"inputTokens": 100, "outputTokens": 10, "reasoningTokens": 8000, "totalTokens": 8110}
    assert usage_of(counts) == usage_of(counts | {"outputTokens": 8010}) == {"input_tokens": 100, "output_tokens": 8010}


def test_crewai_counts_cached_tokens_within_its_prompt():
    usage = usage_of({"prompt_tokens": 100, "cached_prompt_tokens": 90, "completion_tokens": 1})
    assert usage == {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}
