"""An answer that a model did not finish, or that is only its thinking, never passes."""

import json

import pytest

from evaldesk.suite.targets import HttpSpec
from evaldesk.targets.answers import answer_from
from evaldesk.targets.picking import picked_answer
from evaldesk.targets.rows import recorded_answer
from support.model_server import Raw, says
from support.running import answers, model_suite, suite_of, tally
from support.suites import run

WORDS = {"type": "text-delta", "id": "0", "delta": "It shipped"}


def streamed(*events, path="$.delta"):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return picked_answer(HttpSpec(url="http://localhost", stream=path), text)


def fault_of(answer):
    return "outage" if answer.outage else answer.failure and "failure"


def completion(content, model="qwen", finish="stop", **more):
    return {"model": model, "choices": [{"finish_reason": finish, "message": {"content": content, **more}}]}


@pytest.mark.parametrize(
    ("end", "fault"),
    [
        ({"finishReason": "stop"}, None),
        ({"finishReason": "tool-calls"}, None),
        ({"stop_reason": "resolved"}, None),
        ({"finishReason": "length"}, "failure"),
        ({"finishReason": {"unified": "length"}}, "failure"),
        ({"metadata": {"finish_reason": "MAX_TOKENS"}}, "failure"),
        ({"result": {"response_metadata": {"finish_reason": "length"}}}, "failure"),
        ({"finishReason": "content-filter"}, "outage"),
        ({"finish_reason": "content_filter"}, "outage"),
        ({"finishReason": "error"}, "outage"),
    ],
)
def test_an_agents_own_word_on_how_its_model_ended(end, fault):
    served = picked_answer(HttpSpec(url="http://localhost", output="$.text"), json.dumps({"text": "It", **end}))
    returned = answer_from({"text": "It", **end}), answer_from({"output": "It", "tool_calls": [], **end})
    assert [*map(fault_of, (streamed(WORDS, {"type": "finish", **end}), served, *returned))] == [fault] * 4


def test_the_ends_of_a_stream():
    finish = {"type": "finish", "finishReason": "stop"}
    assert fault_of(streamed(WORDS, {"type": "finish-step", "finishReason": "length"}, WORDS, finish)) is None
    assert streamed(finish | {"finishReason": "content-filter"}).output == "[refused]"
    assert streamed(WORDS, {"type": "abort"}).outage
    assert streamed(WORDS, finish | {"finishReason": "other"}).outage
    assert streamed({"type": "text-start"}, WORDS).outage
    claudes = {"delta": {"text": "It"}}, {"type": "message_delta", "delta": {"stop_reason": "refusal"}}
    assert "filter" in streamed(*claudes, path="$.delta.text").outage


def test_a_streams_thinking_is_read_only_if_it_is_asked_for():
    events = {"type": "reasoning-delta", "delta": "Hm."}, WORDS
    assert streamed(*events).output == "It shipped"
    assert streamed(*events, path="$[?@.type == 'reasoning-delta'].delta").output == "Hm."


LEAKS = [
    "<reasoning>ok</reasoning><reasoning>ok</reasoning>No idea",
    "\n<thought>ok</thought>\nNo idea",
    "[THINK]ok[/THINK]No idea",
    "◁think▷ok◁/think▷No idea",
    "<|channel>thought\nok<channel|>No idea",
    "<|channel|>analysis<|message|>ok<|end|><|start|>assistant<|channel|>final<|message|>No idea<|return|>",
]


@pytest.mark.parametrize("text", LEAKS)
def test_leaked_thinking_in_a_whole_reply(text):
    answer = answer_from(completion(text))
    assert (answer.output, answer.messages[0]["thinking"][:2]) == ("No idea", "ok")


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(("system", "passed"), [("Give your reasoning.", 0), ("Think in <reasoning> first.", 1)])
def test_a_tag_is_thinking_unless_the_prompt_asks_for_it(project, model_server, api, system, passed):
    model_server.script(says(LEAKS[0]))
    made = run(project, model_suite(kind="openai", model={"api": api, "system": system}))
    assert tally(made) == (passed, 1 - passed, 0)


def test_tags_that_no_server_leaked():
    for model, text in (("gpt-4o", LEAKS[0]), ("qwen", "Yes. <reasoning>ok</reasoning>")):
        assert answer_from(completion(text, model)).output == text


COMMENTARY = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "ok, I will look"}]}


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", completion("", reasoning_content="ok")),
        ("responses", {"object": "response", "status": "completed", "output": [COMMENTARY]}),
    ],
)
def test_a_reply_with_no_final_answer_is_an_error(project, model_server, api, reply):
    model_server.script(Raw(200, reply))
    assert tally(run(project, model_suite(kind="openai", model={"api": api}))) == (0, 0, 1)
    assert answer_from(reply).outage


@pytest.mark.parametrize("stored", [dict, json.dumps])
def test_a_recorded_reply_is_read_as_a_live_one(stored):
    reply = completion("No.", reasoning_content="ok") | {"usage": {"prompt_tokens": 3, "completion_tokens": 2}}
    answer = recorded_answer({"output": stored(reply), "model": "", "latency": 2})
    assert (answer.output, answer.model, answer.usage["input_tokens"], answer.latency) == ("No.", "qwen", 3, 2)
    assert fault_of(recorded_answer({"output": stored(completion("No", finish="length"))})) == "failure"
    assert recorded_answer({"output": stored(reply), "failure": "It crashed."}).failure == "It crashed."
    assert recorded_answer({"output": stored({"a": 1})}).output == stored({"a": 1})


def test_a_service_that_forbids_the_request_has_not_failed(project, model_server):
    folder = suite_of({"http": f"{model_server.url}/chat"})
    replies = iter([{"message": "Forbidden"}, {"detail": "Not authenticated"}])
    model_server.on_other = lambda call: Raw(403, next(replies))
    assert "403" in answers(project, run(project, folder))[0].outage
    assert '"headers"' in run(project, folder).stop_reason
