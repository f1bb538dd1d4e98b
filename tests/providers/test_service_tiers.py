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


def test_a_price_that_is_not_listed_is_unknown():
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
