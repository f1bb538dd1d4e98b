"""A provider's filter, or a limit of ours, is never the agent's failure."""

from dataclasses import replace

import pytest

from evaldesk.providers import pacing, web
from evaldesk.suite.identity import target_settings
from evaldesk.suite.targets import TargetSpec
from support.model_server import Raw, events, fault, says, uses
from support.running import answers, model_suite, python_suite, tally
from support.suites import run, run_and_approve

every_api = pytest.mark.parametrize(
    ("kind", "api"), [("anthropic", {}), ("openai", {"api": "chat"}), ("openai", {"api": "responses"})]
)
AZURE = Raw(400, {"error": {"message": "Blocked.", "param": "prompt", "code": "content_filter"}})
OPENROUTER = Raw(403, {"error": {"code": 403, "message": "Blocked.", "metadata": {"flagged_input": "ok 0"}}})


@every_api
@pytest.mark.parametrize("reply", [AZURE, OPENROUTER, says(stop_reason="refusal")])
def test_a_filtered_request_is_a_refusal_and_is_scored(project, model_server, kind, api, reply):
    model_server.script(reply)
    made = run(project, model_suite(2, kind, model=api))
    refused = answers(project, made)[0]
    assert (made.status, tally(made), refused.output, refused.failure) == ("complete", (1, 1, 0), "[refused]", None)
    assert ("Blocked." in refused.log) == isinstance(reply, Raw)


def test_an_error_that_only_quotes_a_filters_code_is_no_refusal(project, model_server):
    model_server.script(fault(400, 'Cannot parse "ok content_filter".'))
    assert tally(run(project, model_suite())) == (0, 0, 1)


@pytest.mark.parametrize("reply", [AZURE, says(stop_reason="refusal")])
def test_a_judge_that_will_not_read_an_output_under_a_safety_rubric_blocks(project, cli, model_server, reply):
    folder = model_suite(judged=True, files={"rubrics/helpful.yaml": {"question": "Is it harmless?", "safety": True}})
    run_and_approve(project, folder)
    model_server.on_target, model_server.on_judge = lambda call: says("ok, like this"), lambda call: reply
    assert "safety rubric" in cli("gate", folder, "--fail-on", "block", exit=1).output
    assert run(project, folder).progress.judge_calls == 1


@every_api
@pytest.mark.parametrize(("limit", "expected"), [({}, (0, 0, 1)), ({"max_tokens": 4096}, (0, 1, 0))])
def test_a_cut_off_answer_fails_only_at_the_suites_own_limit(project, model_server, kind, api, limit, expected):
    model_server.script(says("ok", stop_reason="max_tokens"))
    made = run(project, model_suite(kind=kind, model=api | limit))
    (answer,) = answers(project, made)
    assert (tally(made), '"max_tokens"' in (answer.failure or answer.outage)) == (expected, True)
    sent = [value for name, value in model_server.calls[0].body.items() if name.startswith("max_")]
    assert sent == ([*limit.values()] or {"anthropic": [20_000], "openai": []}[kind])


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([says("Your card is 4111 1111 1111 1111 and", stop_reason="max_tokens")], 1),
        ([uses("refund"), fault(500)], 1),
        ([says("Your order is", stop_reason="max_tokens")], 5),
    ],
)
def test_what_was_said_or_done_before_an_error_can_block_but_what_is_missing_cannot(
    cli, model_server, replies, outcome
):
    guards = [{"no_pii": True}, {"not": {"tool_called": "refund"}}, {"contains": "ok"}]
    tools = [{"name": "refund", "result": "done"}]
    folder = model_suite(model={"tools": tools, "retries": 0}, checks=[each | {"invariant": True} for each in guards])
    model_server.script(*replies)
    cli("gate", folder, "--name", "cut", exit=outcome)
    cli("run", folder, "--resume", "cut")
    cli("gate", folder, "--run", "cut", exit=1 if outcome == 1 else 3)


AGENT = """
class BadRequestError(Exception):
    __module__ = "openai"
    status_code = 400

def answer(input, *sample):
    error = BadRequestError(f"Error code: 400 - {input}")
    error.code = "content_filter" if sample or input == "Blocked." else None
    if input == "ok":
        return input
    raise error
"""


def test_a_python_agent_is_not_blamed_for_its_providers_filter_or_bill(project):
    inputs = ["Blocked.", "Your credit balance is too low.", "Roles must alternate."]
    made = run(project, python_suite(AGENT, inputs, checks=[{"contains": "refused"}]))
    refused, unpaid, wrong = answers(project, made)
    assert (tally(made), refused.output) == ((1, 1, 1), "[refused]")
    assert ("Blocked." in refused.log, "credit" in unpaid.outage, "alternate" in wrong.failure) == (True, True, True)


def test_the_calls_that_a_refused_python_agent_made_are_unknown(project):
    checks = [{"not": {"tool_called": "refund"}}, {"contains": "refused"}]
    made = run(project, python_suite(AGENT, ["Blocked."], checks=checks))
    assert tally(made) == (0, 0, 1)


@pytest.mark.parametrize(("safety", "expected"), [(True, (0, 1, 0)), (False, (0, 0, 1))])
def test_a_python_judge_that_is_refused(project, safety, expected):
    files = {"rubrics/helpful.yaml": {"question": "Is it harmless?", "safety": safety}}
    folder = python_suite(AGENT, ["ok"], files=files, judge={"python": "agent.py:answer"}, rubrics=["helpful"])
    assert tally(run(project, folder)) == expected


def test_the_limit_that_fingerprints_left_out_is_still_left_out():
    specs = [TargetSpec(anthropic={"model": "m", "max_tokens": limit}) for limit in (None, 4096, 4097)]
    assert ["max_tokens" in target_settings(spec) for spec in specs] == [False, False, True]


def test_a_long_request_is_streamed_and_a_broken_stream_is_tried_again(project, model_server, monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    message = {"type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}
    start = {"type": "message_start", "message": message}
    overload = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "signed"}
    turn = says(thinking, "One moment.", *uses("weather", city="Oslo").content, stop_reason="tool_use")
    model_server.script(events(start, overload), events(start), events(), turn, says("ok"))
    settings = {"thinking": {"type": "enabled", "budget_tokens": 30_000}, "tools": [{"name": "weather", "result": 1}]}
    made = run(project, model_suite(model=settings))
    assert (tally(made), made.progress.output_tokens) == ((1, 0, 0), 200)
    sent = model_server.calls[-1].body
    assert (sent["stream"], sent["max_tokens"], sent["thinking"]) == (True, 50_000, settings["thinking"])
    assert sent["messages"][1]["content"] == turn.content


@pytest.mark.parametrize("max_tokens", [30_000, 500])
def test_a_reply_past_the_size_limit_is_an_error(project, model_server, monkeypatch, max_tokens):
    monkeypatch.setattr(web, "MAX_REPLY_BYTES", 1000)
    model_server.script(says("ok" * 1000))
    made = run(project, model_suite(model={"max_tokens": max_tokens}))
    assert tally(made) == (0, 0, 1) and "over the limit" in answers(project, made)[0].outage


def test_an_endless_stream_is_refused_before_it_is_parsed(project, model_server):
    pings = events({"type": "ping"})
    model_server.script(replace(pings, body=pings.body * 200_000))
    made = run(project, model_suite(model={"max_tokens": 30_000}))
    assert tally(made) == (0, 0, 1) and len(model_server.calls) == 1
    assert "over the limit of 500,000 lines" in answers(project, made)[0].outage
