"""The Responses API, and the habits of servers that are compatible with Chat Completions."""

import pytest

from evaldesk.judge.judges import model_of
from evaldesk.providers.chat import Request
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.targets import TargetSpec
from support.model_server import Raw, fault, says, uses
from support.running import MODEL, answers, model_suite, tally
from support.suites import run

RESPONSES = {"api": "responses"}
THINKING = {"type": "thinking", "thinking": "Look it up.", "signature": "sealed"}
TOOLS = [{"name": "weather", "result": "clear"}]


def model(kind="openai", **settings):
    return model_of(TargetSpec(**{kind: {"model": "gpt-4o", **settings}}))


def completion(message, finish="stop", **more):
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish}], **more})


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({}, "responses"),
        ({"base_url": "https://eu.api.openai.com/v1"}, "responses"),
        ({"base_url": "${AZURE_URL}"}, "responses"),
        ({"api_version": "2024-10-21"}, "responses"),
        ({"seed": 0}, "chat/completions"),
        ({"stop": ["."]}, "chat/completions"),
        ({"base_url": "http://localhost:8080/v1"}, "chat/completions"),
        ({"base_url": "https://example.com/api.openai.com/v1"}, "chat/completions"),
    ],
)
def test_which_api_is_spoken(monkeypatch, settings, path):
    monkeypatch.setenv("AZURE_URL", "https://mine.openai.azure.com/openai/v1/")
    assert path == model(**settings).api.PATH


def test_a_setting_that_responses_lacks_is_refused(project):
    with pytest.raises(EvaldeskError, match='no "seed"'):
        project.load_suite(model_suite(kind="openai", model=RESPONSES | {"seed": 1}))


def test_tools_with_reasoning_and_a_judge(project, model_server):
    model_server.script(says(THINKING, *uses("weather", city="Oslo").content, stop_reason="tool_use"), says("ok"))
    settings = RESPONSES | {"tools": TOOLS, "effort": "low", "system": "Be brief."}
    judge = {"openai": {"model": MODEL, **RESPONSES}}
    made = run(project, model_suite(kind="openai", model=settings, judged=True, judge=judge))
    (answer,) = answers(project, made)
    assert (tally(made), answer.output, answer.usage["output_tokens"]) == ((1, 0, 0), "ok", 200)
    assert answer.tool_calls == [{"name": "weather", "arguments": {"city": "Oslo"}}]
    assert answer.messages[1]["thinking"] == "Look it up."
    sent = model_server.calls[1].body
    assert (sent["store"], sent["instructions"], sent["reasoning"]) == (False, "Be brief.", {"effort": "low"})
    assert (sent["tools"][0]["name"], sent["tools"][0]["strict"]) == ("weather", False)
    assert sent["input"][1]["encrypted_content"] == "sealed"
    assert sent["input"][3] == {"type": "function_call_output", "call_id": "id_weather", "output": "clear"}
    assert {call.path for call in model_server.calls} == {"/v1/responses"}
    assert len(model_server.judge_calls) == 1


def test_reasoning_that_cannot_be_sent_back_is_left_out_with_the_ids(project, model_server):
    model_server.script(says(THINKING | {"signature": None}, *uses("weather").content, stop_reason="tool_use"))
    run(project, model_suite(kind="openai", model=RESPONSES | {"tools": TOOLS}))
    _, call, _ = model_server.calls[1].body["input"]
    assert call == {"type": "function_call", "call_id": "id_weather", "name": "weather", "arguments": "{}"}


def test_a_cases_earlier_turns_become_items():
    call = {"id": "c", "name": "weather", "arguments": {}}
    said = {"role": "assistant", "content": [{"type": "text", "text": "Wait."}], "tool_calls": [call]}
    assert model().api.body(Request([said]))["input"] == [
        {"role": "assistant", "content": "Wait."},
        {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
    ]


def test_commentary_is_not_the_answer():
    def message(phase):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": phase}]}

    reply = model().read({"status": "completed", "output": [message("commentary"), message("final_answer")]})
    assert reply.text == "final_answer"


def test_images_and_documents_reach_each_api_in_its_own_shape():
    blocks = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "BBBB"}},
        {"type": "text", "text": "What is this?"},
    ]
    request = Request([{"role": "user", "content": blocks}])
    image, file = (
        "data:image/png;base64,AAAA",
        {"filename": "document.pdf", "file_data": "data:application/pdf;base64,BBBB"},
    )
    assert model("anthropic").api.body(request)["messages"][0]["content"] == blocks
    assert model().api.body(request)["input"][0]["content"] == [
        {"type": "input_image", "image_url": image, "detail": "auto"},
        {"type": "input_file", **file},
        {"type": "input_text", "text": "What is this?"},
    ]
    assert model(api="chat").api.body(request)["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": image}},
        {"type": "file", "file": file},
        blocks[2],
    ]
    blocks[0]["source"]["data"] = "A" * 4_000_000
    assert model().estimate(request) < 0.01


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("Lisbon? No.\n</think>\n\nPorto", "Porto"),
        ("<think>Lisbon? No.</think>Porto", "Porto"),
        ("<think>Lisbon? And on it went", ""),
        ("Put it between <think> and </think>.", "Put it between <think> and </think>."),
    ],
)
def test_thinking_is_never_the_output(text, output):
    assert model(base_url="http://localhost/v1").read(completion({"content": text}).body).text == output


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        *((completion({"content": "ok"}, finish), (1, 0, 0)) for finish in ("eos", "eos_token", "STOP", "", None)),
        (completion({"content": "ok"}, None, usage={"completion_tokens": 50}), (0, 1, 0)),
        (completion({"content": None}, None), (0, 0, 1)),
        (completion({"content": ""}, usage={"completion_tokens": 0}), (0, 0, 1)),
        (completion({"content": ""}, usage={"completion_tokens": 1}), (0, 1, 0)),
        (completion({"content": "ok"}, "error"), (0, 0, 1)),
        (completion({"content": "ok"}, "insufficient_system_resource"), (0, 0, 1)),
    ],
)
def test_other_ways_to_say_whether_an_answer_is_whole(project, model_server, reply, expected):
    model_server.script(reply)
    assert tally(run(project, model_suite(kind="openai", model={"retries": 0, "max_tokens": 50}))) == expected


@pytest.mark.parametrize(
    ("settings", "choice", "tokens", "stop"),
    [
        ({}, {}, 2048, "max_tokens"),
        ({}, {}, 2047, "end_turn"),
        ({}, {"finish_reason": "stop"}, 2048, "end_turn"),
        ({"max_tokens": 3000}, {}, 2048, "end_turn"),
        ({"extra": {"max_completion_tokens": 50}}, {}, 50, "max_tokens"),
        ({}, {"native_finish_reason": "MAX_TOKENS"}, 9, "max_tokens"),
        ({}, {"message": {"content": "<think>And on it went"}}, 9, "max_tokens"),
    ],
)
def test_what_shows_a_cut_where_the_server_gives_no_reason(settings, choice, tokens, stop):
    body = {"choices": [{"message": {"content": "ok"}} | choice], "usage": {"completion_tokens": tokens}}
    assert model(base_url="http://localhost/v1", **settings).read(body).stop_reason == stop


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Raw(200, {"error": {"code": 402, "message": "Insufficient credits"}}), "spend limit"),
        (Raw(400, [{"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}}]), "key was"),
        (fault(400, "This response_format type is unavailable now"), "extra: {response_format: {type: json_object}}"),
        (fault(400, "Function tools with reasoning_effort are not supported. Use /v1/responses."), "api: responses"),
    ],
)
def test_a_servers_quirk_stops_the_run_with_what_to_do(project, model_server, reply, said):
    model_server.script(reply)
    assert said in run(project, model_suite(3, "openai")).stop_reason
    assert len(model_server.calls) == 1


def test_an_error_inside_a_reply_is_retried_only_if_it_may_pass(project, model_server):
    model_server.script(*(Raw(200, {"error": {"code": code, "message": "Too long."}}) for code in (502, 400)))
    (answer,) = answers(project, run(project, model_suite(kind="openai")))
    assert (answer.outage, len(model_server.calls)) == ("HTTP 400: Too long.", 2)
