import json

import pytest

from evaldesk.provenance.staleness import changes_since
from evaldesk.records.errors import EvaldeskError
from support.model_server import says, uses
from support.running import answers, model_suite, tally
from support.suites import run, write

both = pytest.mark.parametrize("kind", ["anthropic", "openai"])
THINKING = {"type": "thinking", "thinking": 'maybe {"a":0}', "signature": "signed"}
TOOLS = [
    {"name": "weather", "result": {"sky": "clear"}},
    {"name": "add", "python": "tools.py:add"},
    {"name": "hand_over"},
]
TOOL_FILES = {"tools.py": "def add(arguments):\n    return arguments['a'] + arguments['b']\n"}


def test_checks_see_no_thinking(project, model_server):
    model_server.script(says(THINKING, {"type": "redacted_thinking", "data": "x"}, '{"a":1}'))
    (answer,) = answers(project, run(project, model_suite()))
    assert answer.output == '{"a":1}'
    assert answer.messages[-1]["thinking"] == THINKING["thinking"]


@both
@pytest.mark.parametrize(
    ("stop_reason", "expected"),
    [
        ("end_turn", (1, 0, 0)),
        ("stop_sequence", (1, 0, 0)),
        ("refusal", (0, 0, 1)),  # a filter broke in, so the words are only a start
        ("max_tokens", (0, 1, 0)),
        ("model_context_window_exceeded", (0, 1, 0)),
        ("schema_enforcement_failed", (0, 0, 1)),
        ("tool_use", (0, 0, 1)),
        ("something_new", (0, 0, 1)),
    ],
)
def test_every_stop_reason(project, model_server, kind, stop_reason, expected):
    model_server.script(says("ok", stop_reason=stop_reason))
    assert tally(run(project, model_suite(kind=kind, model={"retries": 0, "max_tokens": 500}))) == expected


def test_a_paused_turn_is_continued(project, model_server):
    model_server.script(says("o", stop_reason="pause_turn"), says("k"))
    assert answers(project, run(project, model_suite()))[0].output == "ok"
    assert model_server.calls[1].body["messages"][-1]["role"] == "assistant"


@pytest.mark.parametrize(("pauses", "expected"), [(19, (1, 0, 0)), (20, (0, 0, 1))])
def test_pauses_are_the_providers_and_use_up_no_turns(project, model_server, pauses, expected):
    model_server.script(*[says("", stop_reason="pause_turn")] * pauses, says("ok"))
    assert tally(run(project, model_suite(model={"max_turns": 1}))) == expected


@both
def test_the_tool_loop_saves_the_whole_transcript(project, model_server, kind):
    model_server.script(says(*uses("weather").content, *uses("add", a=1, b=2).content, stop_reason="tool_use"))
    model_server.script(uses("invented"), says("ok then"))
    made = run(project, model_suite(kind=kind, model={"tools": TOOLS}, files=TOOL_FILES))
    (answer,) = answers(project, made)
    calls = [{"name": "weather", "arguments": {}}, {"name": "add", "arguments": {"a": 1, "b": 2}}]
    invented = {"name": "invented", "arguments": {}}
    assert (answer.output, answer.tool_calls, answer.usage["output_tokens"]) == ("ok then", [*calls, invented], 300)
    assert answer.messages == [
        {"role": "user", "content": "ok 0"},
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "name": "weather", "content": '{"sky": "clear"}'},
        {"role": "tool", "name": "add", "content": "3"},
        {"role": "assistant", "content": "", "tool_calls": [invented]},
        {"role": "tool", "name": "invented", "content": 'There is no tool "invented".', "is_error": True},
        {"role": "assistant", "content": "ok then"},
    ]
    assert "tools.py" in made.provenance.files
    sent = model_server.calls[1].body
    assert "clear" not in json.dumps(sent["tools"])
    if kind == "anthropic":
        assert [result["tool_use_id"] for result in sent["messages"][-1]["content"]] == ["id_weather", "id_add"]
    else:
        assert sent["messages"][-1] == {"role": "tool", "tool_call_id": "id_add", "content": "3"}


def test_thinking_is_sent_back_unchanged(project, model_server):
    turn = says(THINKING, *uses("weather").content, stop_reason="tool_use")
    model_server.script(turn)
    run(project, model_suite(model={"tools": TOOLS[:1]}))
    assert model_server.calls[1].body["messages"][1] == {"role": "assistant", "content": turn.content}


def test_how_a_tool_loop_ends(project, model_server):
    model_server.script(*[uses("weather")] * 3, uses("add"), uses("hand_over", to="billing"))
    made = run(project, model_suite(3, model={"tools": TOOLS, "max_turns": 3}, files=TOOL_FILES))
    endless, crashed, final = answers(project, made)
    assert "after 3 turns" in endless.failure
    assert "KeyError" in crashed.failure
    assert (final.failure, final.tool_calls) == (None, [{"name": "hand_over", "arguments": {"to": "billing"}}])


@both
def test_a_conversation_is_sent_turn_by_turn(project, model_server, kind):
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "hello"},
        {"role": "assistant", "tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]},
        {"role": "tool", "content": {"sky": "clear"}},
        {"role": "assistant", "content": "Clear."},
        {"role": "user", "content": "ok"},
    ]
    run(project, model_suite([{"messages": messages}], kind, model={"system": "Be brief.", "prompt": "Q: {{ input }}"}))
    body = model_server.calls[0].body
    sent = body["messages"]
    if kind == "openai":
        assert sent.pop(0) == {"role": "system", "content": "Be brief.\n\nBe kind."}
        assert sent[1]["tool_calls"][0]["id"] == sent[2]["tool_call_id"]
    else:
        assert body["system"] == "Be brief.\n\nBe kind."
        assert sent[1]["content"][0]["id"] == sent[2]["content"][0]["tool_use_id"]
    assert [sent[0]["content"], sent[3]["content"], sent[4]["content"]] == ["hello", "Clear.", "Q: ok"]


def test_case_text_is_data_and_objects_arrive_as_json(project, model_server):
    inputs = ["ticket {#7 says {{ 2*3 }} <b>", {"z": [1, None], "a": "é"}, [{"type": "order"}]]
    expected = [inputs[0], '{"z": [1, null], "a": "é"}', '[{"type": "order"}]']
    run(project, model_suite(inputs))
    run(project, model_suite(inputs, model={"prompt": "{{ context }}> {{ input }}"}))
    assert [call.text for call in model_server.calls] == [*expected, *(f"> {text}" for text in expected)]


def test_a_case_that_makes_no_request_is_an_error(project, model_server):
    inputs = [{"name": "ok"}, {"other": 1}, {"messages": [{"content": "no role"}]}, {"messages": []}]
    made = run(project, model_suite(inputs, model={"prompt": "Hi {{ input.name }}"}))
    assert tally(made) == (1, 0, 3)
    assert "input.name" in answers(project, made)[1].outage


def test_prompt_files_are_read_and_fingerprinted(project, model_server):
    files = {"system.md": "Be brief.", "prompt.md": "Q: {{ input }}"}
    folder = model_suite(model={"system_file": "system.md", "prompt_file": "prompt.md"}, files=files)
    made = run(project, folder)
    assert (model_server.calls[0].body["system"], model_server.calls[0].text) == ("Be brief.", "Q: ok 0")
    write(folder, {"system.md": "Be thorough."})
    assert changes_since(made, project.load_suite(folder)) == ["system.md"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"prompt": "{{ inptu }}"}, 'Did you mean "input"'),
        ({"prompt": "{{ input"}, "template has a mistake"),
        ({"system": "a", "system_file": "b"}, "not both"),
        ({"system_file": "absent.md"}, "absent.md"),
        ({"base_url": "localhost:8080"}, "http://"),
        ({"api_key_env": "sk-made-up"}, "not the key"),
        ({"tools": [{"name": "a"}, {"name": "a"}]}, "same name"),
    ],
)
def test_a_mistake_is_refused_before_any_call(project, model_server, settings, said):
    with pytest.raises(EvaldeskError, match=said):
        run(project, model_suite(model=settings))
    assert not model_server.calls


def test_set_tries_another_model_and_prompt(cli, model_server):
    settings = ["model=claude-sonnet-5-6", "system=Rule: be brief #1", "prompt={{ input }}!", "effort=low"]
    cli("run", model_suite(), *(word for each in settings for word in ("--set", f"target.anthropic.{each}")))
    (call,) = model_server.calls
    assert (call.body["model"], call.body["system"], call.text) == ("claude-sonnet-5-6", "Rule: be brief #1", "ok 0!")
    assert call.body["output_config"] == {"effort": "low"}


def test_thinking_that_a_server_left_in_the_answer_is_taken_out(project, model_server):
    model_server.script(says("<think>maybe not</think>\n\nok"))
    (answer,) = answers(project, run(project, model_suite(kind="openai")))
    assert (answer.output, answer.messages[-1]["thinking"]) == ("ok", "maybe not")


def test_a_bare_list_of_messages_is_a_conversation(project, model_server):
    turns = [{"role": role, "content": "ok"} for role in ("user", "assistant", "user")]
    run(project, model_suite([turns]))
    assert model_server.target_calls[0].body["messages"] == turns
