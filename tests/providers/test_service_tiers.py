"""A call outside the standard tier has that tier's price, or none."""

import pytest

from evaldesk.providers.prices import price
from evaldesk.providers.usage import total_usage, usage_in, usage_of
from support.model_server import Raw
from support.running import answers, model_suite, python_suite
from support.suites import run

USAGE = {"input_tokens": 1000, "output_tokens": 100}


def used(tier):
    return usage_in({"usage": USAGE, "service_tier": tier})


def test_each_tier_has_its_price():
    flex, batch, standard, priority = (price("gpt-5", used(tier)) for tier in ("flex", "batch", "default", "priority"))
    assert (flex, batch, priority) == pytest.approx((standard / 2, standard / 2, standard * 2))
    assert price("gpt-5", usage_of(total_usage([used("priority")] * 2))) == pytest.approx(2 * priority)


def test_langchain_names_its_tier_in_its_counts():
    read = usage_of(USAGE | {"input_token_details": {"flex_cache_read": 800, "flex_cache_creation": 100}})
    cached = {"input_tokens": 100, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 100}
    assert read == USAGE | cached | {"flex_tier_tokens": 1100}
    assert usage_of(USAGE | {"input_token_details": {"priority": 1000}}) == used("priority")


def test_claude_costs_a_tenth_more_in_the_united_states_alone():
    us, anywhere = (price("claude-opus-4-6", usage_of(USAGE | {"inference_geo": geo})) for geo in ("us", "global"))
    assert us == pytest.approx(1.1 * anywhere)


def test_a_price_that_is_not_listed_is_unknown():
    assert price("gpt-4o-audio-preview", usage_of(USAGE | {"input_tokens_details": {"audio_tokens": 900}})) is None
    spoken = {"promptTokenCount": 9, "candidatesTokenCount": 1, "promptTokensDetails": [{"modality": "AUDIO"}]}
    assert price("gemini-2.5-flash", usage_of(spoken)) is None
    assert price("deepseek-r1:8b", USAGE) is None
    assert price("gpt-5", used("scale")) is None
    assert price("claude-sonnet-4-5", usage_of(USAGE | {"speed": "fast"})) is None
    assert price("gpt-5", total_usage([used("flex"), used("default")])) is None
    assert price("gpt-5", used("scale"), {"input": 1, "output": 10}) == pytest.approx(0.002)


def test_a_run_does_not_fall_back_on_the_standard_price(project, model_server):
    choice = {"finish_reason": "stop", "message": {"content": "ok"}}
    reply = {"model": "gpt-5", "service_tier": "scale", "choices": [choice], "usage": USAGE}
    model_server.script(Raw(200, reply))
    assert answers(project, run(project, model_suite(kind="openai", model={"model": "gpt-5"})))[0].cost is None
    assert answers(project, run(project, python_suite(f"answer = lambda input: {reply}")))[0].cost is None
