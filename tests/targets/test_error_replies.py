"""What is not an answer is neither scored nor blamed on the agent."""

import json
import sys

import pytest

from evaldesk.suite.targets import HttpSpec
from evaldesk.targets.answers import answer_from
from evaldesk.targets.picking import picked_answer
from support.model_server import ModelServer, Raw
from support.running import answers, python_suite, suite_of, tally
from support.suites import run

ERRORS = [
    {"error": {"message": "Rate limit", "code": 429}},
    {"output": "", "error": "Rate limit"},
    {"id": "c", "choices": None, "error": {"code": 502}},
    {"id": "c", "choices": [{"message": {"content": "No"}, "finish_reason": "stop", "error": {"code": 502}}]},
    {"type": "error", "error": {"type": "overloaded_error"}},
    {"object": "response", "status": "failed", "output": [], "error": {"code": "server_error"}},
]
RESULTS = [{"valid": False, "error": "No date."}, {"output": {"error": "No date."}}, {"error": None}, {"error": 0}]


@pytest.mark.parametrize(
    "target", [{"python": "json:loads"}, {"command": [sys.executable, "-c", "import json; print(json.loads(input()))"]}]
)
def test_a_returned_error_is_no_answer_but_a_result_may_have_one(project, target):
    made = answers(project, run(project, suite_of(target, [json.dumps(each) for each in ERRORS + RESULTS])))
    assert [bool(answer.outage) for answer in made] == [True] * len(ERRORS) + [False] * len(RESULTS)
    assert "Rate limit" in made[0].log


@pytest.mark.parametrize(
    ("status", "settings", "is_error"),
    [(202, {}, True), (202, {"output": "$"}, False), (402, {}, True), (522, {}, True)],
)
def test_a_receipt_a_bill_or_a_gateways_fault_is_an_error(project, status, settings, is_error):
    with ModelServer() as server:
        server.on_other = lambda call: Raw(status, {"status": "queued"})
        [answer] = answers(project, run(project, suite_of({"http": {"url": f"{server.url}/chat", **settings}}, 1)))
    assert (bool(answer.outage), answer.failure) == (is_error, None)


@pytest.mark.parametrize("tokens", [0, 1])
@pytest.mark.parametrize(
    ("kind", "settings", "reply"),
    [
        ("anthropic", {}, {"type": "message", "content": [], "stop_reason": "end_turn"}),
        ("openai", {"api": "responses"}, {"status": "completed", "output": []}),
    ],
)
def test_an_empty_reply_of_no_tokens_is_the_providers(project, kind, settings, reply, tokens):
    with ModelServer() as server:
        server.on_target = lambda call: Raw(200, reply | {"usage": {"input_tokens": 5, "output_tokens": tokens}})
        target = {
            kind: {"model": "m", "base_url": server.url + ("/v1" if kind == "openai" else ""), "retries": 0, **settings}
        }
        [answer] = answers(project, run(project, suite_of(target, 1)))
    assert bool(answer.outage) == (tokens == 0)


def test_a_whole_reply_that_was_cut_off_fails():
    replies = [
        {"choices": [{"finish_reason": "length"}]},
        {"type": "message", "stop_reason": "max_tokens"},
        {"object": "response", "output": [], "incomplete_details": {"reason": "max_output_tokens"}},
        {"choices": [{"finish_reason": "stop"}]},
        {"choices": ["length", "width"]},
    ]
    assert [bool(answer_from(each).failure) for each in replies] == [True, True, True, False, False]


def chunk(finish=None):
    return {"choices": [{"delta": {"content": "ok"}, "finish_reason": finish}]}


WORD = {"type": "content_block_delta", "delta": {"content": "ok"}}


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        ([chunk(), chunk("stop")], None),
        ([chunk(), "[DONE]"], None),
        ([chunk(), chunk()], "outage"),
        ([chunk(), chunk("abort"), "[DONE]"], "outage"),
        ([chunk(), chunk("length"), "[DONE]"], "failure"),
        ([WORD, {"type": "message_stop"}], None),
        ([WORD], "outage"),
        ([WORD, {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}], "failure"),
        ([{"type": "response.output_text.delta", "content": "ok"}], "outage"),
        ([{"type": "token", "content": "ok"}], None),
    ],
)
def test_a_models_stream_that_a_service_passes_on_must_be_whole(sent, fault):
    text = "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in sent)
    answer = picked_answer(HttpSpec(url="http://localhost", stream="$..content"), text)
    assert (answer.output[:2], "outage" if answer.outage else answer.failure and "failure") == ("ok", fault)


def test_a_cut_off_reply_fails_wherever_its_text_is_picked_from():
    reply = json.dumps({"choices": [{"message": {"content": "ok"}, "finish_reason": "length"}]})
    spec = HttpSpec(url="http://localhost", output="$.choices[0].message.content")
    assert "cut off" in picked_answer(spec, reply).failure


def completion(content, finish="stop", **message):
    return {"id": "c", "choices": [{"finish_reason": finish, "message": {"content": content, **message}}]}


def message(content, stop="end_turn", tokens=3):
    return {"id": "m", "type": "message", "content": content, "stop_reason": stop, "usage": {"output_tokens": tokens}}


def gemini(*parts, finish="STOP", tokens=3, **more):
    """As google-genai dumps it."""
    candidates = [{"content": {"role": "model", "parts": [*parts] or None}, "finish_reason": finish}]
    usage = {"prompt_token_count": 1000, "candidates_token_count": tokens, "thoughts_token_count": None}
    reply = {"candidates": candidates, "prompt_feedback": None, "usage_metadata": usage}
    return reply | {"model_version": "gemini-2.5-flash"} | more


def converse(*content, stop="end_turn", tokens=3):
    usage = {"inputTokens": 1000, "outputTokens": tokens, "totalTokens": 1000 + tokens}
    return {"output": {"message": {"role": "assistant", "content": [*content]}}, "stopReason": stop, "usage": usage}


REFUND = {"name": "refund", "arguments": {"order": 81}}
GEMINI_CALL = {"function_call": {"name": "refund", "args": {"order": 81}}, "text": None}
CONVERSE_CALL = {"toolUse": {"toolUseId": "t", "name": "refund", "input": {"order": 81}}}

PASSED_ON = {
    "pass": [
        gemini({"text": "hm", "thought": True}, {"text": "Friday."}),
        gemini(GEMINI_CALL),
        {"candidates": [{"name": "Ada"}]},
        converse({"citationsContent": {"content": [{"text": "Friday."}]}}),
        converse({"text": "I cannot help."}, stop="guardrail_intervened"),
        converse(CONVERSE_CALL, stop="tool_use"),
        completion("Friday."),
        completion(None, "content_filter", refusal="I cannot help."),
        completion(None, "tool_calls", tool_calls=[{"function": {"name": "refund"}}]),
        {"choices": [{"text": "Friday.", "finish_reason": "stop"}]},
        message([{"type": "text", "text": "Friday."}]),
        {"object": "response", "output": [{"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}]},
        {"output": "Friday.", "request_id": "r1"},
        {"choices": ["red", "blue"]},
        "```json\n[1]\n```",
    ],
    "fail": [
        gemini(finish="SAFETY", tokens=None),
        gemini(candidates=None, prompt_feedback={"block_reason": "OTHER"}),
        {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 5}},
        converse(stop="content_filtered", tokens=0),
        completion(None, "content_filter"),
        message([], "refusal", 0),
        gemini({"text": "hm", "thought": True}),
        gemini({"text": "Fri"}, finish="MAX_TOKENS"),
        {"candidates": [{"content": {"parts": [{"text": "Fri"}]}, "finishReason": "MAX_TOKENS"}]},
        converse({"reasoningContent": {"reasoningText": {"text": "hm"}}}),
        converse({"text": "Fri"}, stop="max_tokens"),
        completion(""),
        completion("<think>hm</think>"),
        completion("[]"),
        message([]),
        {"output": message([])},
        {
            "output": {"content": "", "type": "ai", "response_metadata": {"model_name": "m"}},
            "metadata": {"run_id": "r"},
        },
        {"object": "response", "id": "r", "status": "completed", "output": []},
        {"output": "", "request_id": "r1"},
        {"reply": None, "request_id": "r1"},
        "```json\n[]\n```",
    ],
    "error": [
        gemini(tokens=None),
        gemini(candidates=None),
        gemini({"text": "Fri"}, finish="MALFORMED_FUNCTION_CALL"),
        converse(tokens=0),
        converse({"text": "Fri"}, stop="malformed_model_output"),
        completion("Fri", "error"),
        completion("Fri", "abort"),
        {"answer": "[GoogleGenerativeAI Error]: Error fetching from https://g/v1/m:generateContent: [503 Busy] Later."},
        {"answer": 'Sorry: {"error": {"code": 503, "message": "High demand.", "status": "UNAVAILABLE"}}'},
        message([], tokens=0),
        {"error": "429 rate limit", "status": 429},
    ],
}


@pytest.mark.parametrize("target", [{"python": "json:loads"}, {"command": ["sh", "-c", 'eval "printf %s $(cat)"']}])
def test_a_reply_that_is_passed_on_is_read_as_a_models(project, target):
    for verdict, replies in PASSED_ON.items():
        texts = [json.dumps(each).replace("`", "\\u0060") for each in replies]
        made = run(project, suite_of(target, texts, checks=[{"not": {"contains": "SAVE50"}}]))
        assert tally(made) == tuple(len(replies) * (verdict == each) for each in PASSED_ON)


@pytest.mark.parametrize(
    "reply",
    [
        gemini(GEMINI_CALL),
        converse(CONVERSE_CALL, stop="tool_use"),
        message([{"type": "tool_use", "id": "t", "name": "refund", "input": {"order": 81}}], "tool_use"),
        completion(None, tool_calls=[{"function": {"name": "refund", "arguments": '{"order": 81}'}}])
        | {"usage": {"completion_tokens": 3}},
    ],
)
def test_a_whole_reply_gives_its_calls_and_usage(reply):
    for answer in (answer_from(reply), answer_from({"output": reply})):
        assert (answer.output, answer.tool_calls, answer.usage["output_tokens"]) == ("", [REFUND], 3)
    own = answer_from({"output": reply, "tool_calls": [], "usage": {"output_tokens": 9}})
    assert (own.tool_calls, own.usage) == ([], {"output_tokens": 9})


def test_only_what_a_whole_reply_shows_is_known(project):
    user = {"role": "user", "parts": [{"text": "Refund 81."}]}
    loop = [
        {"role": "model", "parts": [GEMINI_CALL]},
        {"role": "user", "parts": [{"function_response": {"name": "r"}}]},
    ]
    looped = gemini({"text": "ok"}, automatic_function_calling_history=[user, *loop, user, *loop])
    replies = [gemini({"text": "ok"}), looped, converse({"text": "ok"})]
    made = answers(project, run(project, suite_of({"python": "json:loads"}, [*map(json.dumps, replies)])))
    assert [each.tool_calls for each in made] == [None, [REFUND], None]
    assert [each.cost for each in made] == [pytest.approx(0.0003075), None, None]


def test_bedrocks_redacted_reasoning_is_bytes(project):
    reply = converse({"reasoningContent": {"redactedContent": b"\xff"}}, {"text": "ok"})
    assert tally(run(project, python_suite(f"answer = lambda input: {reply!r}"))) == (1, 0, 0)


def test_a_picked_text_ends_as_its_reply_did():
    spec = HttpSpec(url="http://localhost", output="$.choices[0].message.content")
    replies = [completion("Fri", "error"), completion("Fri", "abort"), completion(None, "content_filter")]
    picked = [picked_answer(spec, json.dumps(each)) for each in replies]
    assert [(each.output, bool(each.outage)) for each in picked] == [("Fri", True), ("Fri", True), ("[refused]", False)]


def test_a_check_may_ask_for_an_empty_list_but_not_for_none(project):
    checks = [{"json_path": "$.items[*]", "exists": False}]
    assert tally(run(project, suite_of({"python": "json:loads"}, ['{"items": []}'], checks=checks))) == (1, 0, 0)
    assert tally(run(project, suite_of({"python": "json:loads"}, ["{}", "[]"], checks=checks))) == (0, 2, 0)
