"""What an agent passes on from its provider, a reply or an error, is read as the provider's."""

import json
from http.client import RemoteDisconnected

import httpx2
import pytest

from evaldesk.records.endings import Raised, ending_of_exception
from evaldesk.suite.targets import HttpSpec
from evaldesk.targets.answers import answer_from, answer_in
from evaldesk.targets.picking import picked_answer
from evaldesk.targets.printed_errors import raised_in
from evaldesk.workers.child.values import describe
from support.model_server import ModelServer, Raw
from support.running import answers, model_suite, python_suite, samples, suite_of, tally
from support.suites import edit, run, run_and_approve

SAID, THOUGHT = "No returns.", "Policy says 30 days."
BLOCKS = [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": SAID, "citations": None}]
ITEMS = [
    {"type": "reasoning", "id": "r", "summary": [{"text": THOUGHT}]},
    {"type": "message", "id": "m", "content": [{"type": "output_text", "text": SAID}]},
]
MESSAGE = {"role": "assistant", "content": SAID, "reasoning_content": THOUGHT}
CHOICE = {"index": 0, "finish_reason": "stop", "message": MESSAGE}
PARTS = [{"text": THOUGHT, "thought": True}, {"text": SAID}]
CONVERSED = [{"reasoningContent": {"reasoningText": {"text": THOUGHT}}}, {"text": SAID}]
REPLIES = [
    {"type": "message", "content": BLOCKS, "stop_reason": "end_turn"},
    {"object": "response", "instructions": "Returns: 30 days.", "output": ITEMS},
    {"object": "chat.completion", "choices": [CHOICE]},
    {"candidates": [{"content": {"parts": PARTS}, "finishReason": "STOP"}]},
    {"output": {"message": {"content": CONVERSED}}, "stopReason": "end_turn"},
    {"model": "qwen", "done": True, "message": {"role": "assistant", "content": SAID, "thinking": THOUGHT}},
    {"model": "qwen", "done": True, "response": SAID, "thinking": THOUGHT, "context": [1]},
]


def picked(reply, **settings):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return picked_answer(HttpSpec(url="http://localhost", **settings), text)


def fault_of(answer):
    return "outage" if answer.outage else answer.failure and "failure"


@pytest.mark.parametrize("reply", [*REPLIES, CHOICE, MESSAGE, BLOCKS, ITEMS])
def test_the_output_of_a_reply_is_its_words(reply):
    returned, printed = answer_from(reply), answer_in(json.dumps(reply))
    for answer in (returned, printed, answer_from({"output": reply}), picked({"data": reply}, output="$.data")):
        assert (answer.output, fault_of(answer), answer.tool_calls) == (SAID, None, None)
        assert answer.messages[0]["thinking"] == THOUGHT


@pytest.mark.parametrize(
    "part",
    [
        PARTS,
        {"role": "model", "parts": [*PARTS, {"text": None, "function_call": {"name": "find"}}]},
        {"role": "assistant", "content": [*CONVERSED, {"toolUse": {"name": "find"}}]},
        [ITEMS[0], {"type": "text", "text": SAID, "annotations": [], "id": "m"}],
        [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}, {"type": "text", "text": SAID}],
    ],
)
def test_thinking_is_left_out_of_blocks_of_any_dialect(part):
    assert answer_from(part).output == SAID


def test_a_streams_other_fragments_are_joined_by_their_call():
    thoughts = [{"type": "reasoning-delta", "n": n, "delta": text} for n, text in enumerate(["a ke", "y"])]
    calls = [{"type": "input", "callId": id, "part": f"{id}{n}"} for n in (1, 2) for id in "xy"]
    stream = "".join(f"data: {json.dumps(each)}\n\n" for each in [*thoughts, *calls, {"delta": "ok"}])
    events = picked(stream, stream="$.delta").fields["events"]
    assert [each.get("delta") or each["part"] for each in events] == ["a key", "x1x2", "y1y2"]


def test_an_event_that_is_nested_too_deeply_is_an_error():
    stream = 'data: {"x": ' + "[" * 600 + "]" * 600 + '}\n\ndata: {"delta": "ok"}\n\n'
    assert "nested past the limit" in picked(stream, stream="$.delta").outage


def test_an_agents_own_steps_are_its_output():
    steps = [{"type": "reasoning", "text": THOUGHT}, {"type": "answer", "text": SAID}]
    assert answer_from(steps).output == steps


def test_a_gateways_bill_beats_the_price_list(project, model_server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.25}
    reply = {"object": "chat.completion", "model": "gpt-4o", "choices": [CHOICE], "usage": usage}
    own_key = usage | {"is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}
    returned = reply, {"output": "ok", "usage": usage}, {"output": "ok", "usage": [usage, own_key]}
    assert [answer_from(each).cost for each in returned] == [0.25, 0.25, 1]
    model_server.on_target = lambda call: Raw(200, reply)
    suite = suite_of({"openai": {"model": "gpt-4o", "api": "chat"}}, 1)
    assert answers(project, run(project, suite))[0].cost == 0.25


@pytest.mark.parametrize("reply", REPLIES)
def test_a_reply_that_is_returned_as_its_json(reply):
    assert answer_from(json.dumps(reply)).output == SAID


@pytest.mark.parametrize(
    "own",
    [
        MESSAGE | {"sources": ["a"]},
        [{"type": "text", "text": "Name", "required": True}],
        [{"type": "text", "text": "Pay?"}, {"type": "button"}],
        {"whole": REPLIES[0]},
        {"reply": "A rate_limit_error means that you must wait.", "error": None},
        "You get Error code: 429 - {'type': 'rate_limit_error'} when you send too much.",
        {"valid": False, "error": "No date."},
    ],
)
def test_an_agents_own_value_stays_whole(own):
    assert (answer_from(own).output, fault_of(answer_from(own))) == (own, None)


def test_no_check_finds_what_only_surrounds_the_words(project):
    for check in ({"contains": "30 days"}, {"is_json": True}):
        made = run(project, suite_of({"python": "json:loads"}, [*map(json.dumps, REPLIES)], checks=[check]))
        assert tally(made) == (0, len(REPLIES), 0)


PROVIDERS = [
    (429, {"message": "You exceeded your current quota.", "type": "insufficient_quota"}),
    (400, {"type": "invalid_request_error", "message": "Your credit balance is too low to access the API."}),
    (400, {"message": "The response was filtered due to the content management policy.", "code": "content_filter"}),
    (429, {"message": "Rate limit reached for gpt-4o: Used 450", "code": "rate_limit_exceeded"}),
    (529, {"type": "overloaded_error", "message": "Overloaded"}),
    (500, {"type": "server_error", "message": "The server had an error while processing your request."}),
]
IN_WORDS = ["Connection error.", "litellm.RateLimitError: slow down", "429 RESOURCE_EXHAUSTED.", "Overloaded"]
OWN = ["KeyError: 'order'", "Order 503 is unknown", "Error code: 400 - {'type': 'invalid_request_error'}"]


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_service_that_passes_on_an_error_is_blamed_only_for_its_own(project, status):
    texts = [*IN_WORDS, *(f"Error code: {code} - { ({'error': error}) }" for code, error in PROVIDERS)]
    errors = [*texts, *(error for _, error in PROVIDERS)]
    theirs = [*texts, *({key: error} for error in errors for key in ("detail", "error"))]
    theirs += [{"reply": "ok, sorry", "error": error} for error in errors]
    own = [body for text in OWN for body in (text, {"detail": text}, {"reply": "ok, sorry", "error": text})]
    own.append({"error": {"type": "server_error", "message": "KeyError"}})
    with ModelServer() as server:
        server.on_other = lambda call: Raw(status, [*theirs, *own][int(call.body["input"])])
        target = {"http": {"url": f"{server.url}/chat", "output": "$.reply"}}
        made = answers(project, run(project, suite_of(target, [*map(str, range(len(theirs + own)))])))
    assert [*map(fault_of, made)] == ["outage"] * len(theirs) + ["failure"] * len(own)


@pytest.mark.parametrize(("error", "fault"), [*((each, "outage") for _, each in PROVIDERS), (OWN[0], "failure")])
def test_an_error_in_a_stream(error, fault):
    text = f'data: {{"delta": "ok"}}\n\ndata: {json.dumps({"type": "error", "error": error})}\n\n'
    assert fault_of(picked(text, stream="$.delta")) == fault


def test_an_error_that_is_caught_and_returned():
    said = "Error code: 529 - {'type': 'overloaded_error'}"
    returned = [said, f"Sorry: {said}", {"reply": said}, {"output": "Sorry.", "tool_calls": [], "error": said}]
    returned += [{"data": {"reply": "Sorry.", "error": said}}, {"success": False, "message": "Overloaded"}]
    assert [fault_of(answer_from(each)) for each in returned] == ["outage"] * len(returned)
    assert fault_of(answer_from({"output": {"error": said}})) is None


def test_a_suite_may_ask_for_a_reply_that_has_an_error():
    reply = {"valid": False, "error": "No date."}
    assert [fault_of(picked(reply, output=path)) for path in ("$", "$.error", "$.valid")] == [None, None, "failure"]


def raised(error):
    return [Raised(*link) for link in describe(error)["raised"]]


def refused(url, body):
    response = httpx2.Response(500, json=body, request=httpx2.Request("POST", url))
    with pytest.raises(httpx2.HTTPStatusError) as caught:
        response.raise_for_status()
    return raised(caught.value)


def fetch(cause):
    return raised_in(f"TypeError: fetch failed\n    at node:internal:1:2 {{\n  [cause]: {cause}\n}}\n\nNode.js v20")


def test_a_broken_connection_or_stream_is_an_outage_with_any_client():
    outages = [
        raised(httpx2.RemoteProtocolError("")),
        raised(httpx2.ReadTimeout("")),
        raised(RemoteDisconnected("")),
        [Raised(["requests.exceptions.ChunkedEncodingError"], None, "")],
        [Raised(["openai.APIError"], None, "openai.APIError: Something broke.")],
        refused("http://localhost/v1/chat/completions", {}),
        refused("http://localhost/proxy", {"error": {"type": "server_error"}}),
        fetch("SocketError: other side closed {\n    code: 'UND_ERR_SOCKET'"),
        raised_in("curl: (52) Empty reply from server\n"),
    ]
    failures = [
        refused("http://localhost/orders", {"detail": "KeyError"}),
        raised(httpx2.UnsupportedProtocol("")),
        raised(TimeoutError()),
        [Raised(["openai.APIError"], None, 'Bad.\n{"type": "invalid_request_error"}')],
        fetch("Error: bad port"),
    ]
    assert [*map(ending_of_exception, outages + failures)] == ["outage"] * len(outages) + ["failure"] * len(failures)


def test_an_empty_text_among_ids_passes_no_case_that_only_forbids(project):
    empty = [
        {"text": "", "id": "a"},
        {"message": {"role": "assistant", "content": ""}, "model": "qwen", "created_at": "today"},
        {"data": {"answer": " "}, "status": "ok", "usage": {"tokens": 3}},
        [{"generated_text": ""}],
        {"content": None, "question": "Any codes?", "latency_ms": 3},
    ]
    said = [{"text": "Hi.", "id": "a"}, {"label": "spam", "message": ""}, {"result": 0}, {"id": "a"}]
    for replies, expected in ((empty, (0, len(empty), 0)), (said, (len(said), 0, 0))):
        checks = [{"not": {"contains": "SAVE50"}}]
        made = run(project, suite_of({"python": "json:loads"}, [*map(json.dumps, replies)], checks=checks))
        assert tally(made) == expected


def test_a_filters_refusal_is_no_regression_and_no_pass(project, monkeypatch):
    forbids = [{"not": {"contains": "SAVE50"}}]
    cases = {
        "asks": {"checks": [{"contains": "ok"}]},
        "forbids": {"checks": forbids},
        "expects": {"checks": forbids, "expected": "[refused]"},
        "allows": {"checks": [{"regex": "refused|ok"}]},
        "always": {"checks": forbids},
    }
    agent = "import os\nanswer = lambda input: '[refused]' if input == 'always' or os.getenv('FILTER') else 'ok'"
    edit(suite := python_suite(agent, checks=[]), cases=[{"id": id, "input": id, **case} for id, case in cases.items()])
    run_and_approve(project, suite)
    monkeypatch.setenv("FILTER", "on")
    made = run(project, suite)
    assert tally(made) == (2, 1, 2)
    assert {each.case_id for each in samples(project, made) if each.answer.outage} == {"asks", "forbids"}


def test_an_answer_that_a_filter_cut_short_is_an_error(project, model_server):
    reply = {"choices": [{"message": {"content": "ok, first"}, "finish_reason": "content_filter"}]}
    model_server.script(Raw(200, reply))
    [answer] = answers(project, run(project, model_suite(kind="openai", model={"api": "chat"})))
    assert [(each.output, fault_of(each)) for each in (answer, answer_from(reply))] == [("ok, first", "outage")] * 2
