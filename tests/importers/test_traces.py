import json
from pathlib import Path

import pytest

from evaldesk.importers.traces import read_traffic
from evaldesk.records.errors import EvaldeskError
from support.imports import write_rows

CITY, WEATHER = "What is the largest city in the user country?", "What's the weather in Tokyo?"


def read(rows):
    return read_traffic(write_rows("log.jsonl", rows), {}).rows


@pytest.mark.parametrize(
    ("name", "input", "output", "tools", "tokens"),
    [
        ("parallel-tools.jsonl", "Alice, Bob,", "Based on the retrieved", ["retrieve_entity_info"] * 4, 1194),
        ("thinking-and-tool.jsonl", CITY, "Based on the information", ["get_user_country"], 964),
        ("chat-system-tool-answer.jsonl", "What is the temp", "The temperature in", ["get_temperature"], 125),
        ("chat-tool-calls.jsonl", CITY, "", ["get_user_country", "final_result"], 157),
        ("responses-tool-call.jsonl", "What is the capital", "The capital of PotatoLand", ["get_capital"], 107),
        ("tempo-agent-trace.trimmed.json", "list all helm", "There are two Helm", ["helm_list_releases"], 4648),
        ("claude-agent-*", "What's the weather like", "Great! Here's", ["mcp__weather__get_weather"] * 2, 34),
        ("microsoft-agent-*", WEATHER, "Current conditions in Tokyo", ["get_weather"], 293),
        ("openai-agents-*", WEATHER, "The weather in Tokyo is currently", ["get_weather"], 140),
        ("pydantic-ai-*", "what is 1+1?", '{"answer": "2"', [], 40),
    ],
)
def test_real_files(reference, name, input, output, tools, tokens):
    (row,) = read_traffic(next(reference.glob(f"samples/*/{name}")), {}).rows
    assert (row["input"][: len(input)], row["output"][: len(output) or None]) == (input, output)
    assert ([call["name"] for call in row["tool_calls"]], row["usage"]["input_tokens"]) == (tools, tokens)
    assert sum(message["role"] == "tool" for message in row["messages"]) == len(tools) - (not output)
    assert row["cost"] > 0


def test_each_turn_of_a_conversation_is_a_trace_without_its_thinking(reference):
    first, second = read_traffic(reference / "samples/anthropic-messages/redacted-thinking.jsonl", {}).rows
    turns = [first["input"], first["output"], "What was that?"]
    assert [message["content"] for message in second["input"]["messages"]] == turns
    assert first["output"].startswith("I notice")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("otlp-envelope-trace.json", "no GenAI spans"),
        ("gen-ai-input-messages.schema.json", "is a JSON Schema"),
        ("gen-ai-output-messages.schema.json", "is a JSON Schema"),
    ],
)
def test_real_files_that_hold_no_traffic(reference, name, said):
    with pytest.raises(EvaldeskError, match=said):
        read_traffic(reference / "samples/otel-genai" / name, {})


def said(role, text):
    return {"role": role, "content": text}


@pytest.mark.parametrize(
    "line",
    [
        {"messages": [said("system", "Be brief"), said("user", "Hi"), said("assistant", "Hello")]},
        {"messages": [said("user", "Hi")], "choices": [{"message": said("assistant", "Hello")}]},
        {"messages": [said("user", "Hi")], "output": "Hello"},
        {"messages": [said("user", "Hi")], "response": "Hello"},
        {"request": {"body": {"model": "m", "input": "Hi"}}, "response": {"output": [said("assistant", "Hello")]}},
        {"request": json.dumps({"messages": [said("user", "Hi")]}), "response": json.dumps(said("assistant", "Hello"))},
    ],
)
def test_shapes_of_a_message_log(line):
    assert [(row["input"], row["output"]) for row in read([line])] == [("Hi", "Hello")]


def test_a_tool_loop_that_the_server_remembers_is_one_trace():
    call = {"type": "function_call", "name": "find", "arguments": "{}"}
    resumed = {"previous_response_id": "r1", "input": [{"type": "function_call_output", "output": "found"}]}
    first = {"request": {"model": "m", "input": "Hi"}, "response": {"id": "r1", "output": [call]}, "latency_ms": 500}
    refused = {"request": {"model": "m", "input": "Bye"}, "response": {"error": {"message": "Overloaded"}}}
    last = {"request": resumed, "response": {"id": "r2", "output": [said("assistant", "Here")]}, "latency_ms": 250}
    outage, loop = read([first, refused, last])
    assert (loop["input"], loop["output"], loop["latency"], len(loop["tool_calls"])) == ("Hi", "Here", 0.75, 1)
    assert outage["outage"] == "Overloaded"


def parts(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


CHAT = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": parts("user", "Hi"),
    "gen_ai.output.messages": parts("assistant", "Hello"),
    "gen_ai.usage.input_tokens": "7",
}


def export(id, attributes, parent=None, **rest):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    times = {"startTimeUnixNano": "1000000000", "endTimeUnixNano": "3000000000"}
    span = {"traceId": "t", "spanId": id, "parentSpanId": parent, "attributes": pairs, **times, **rest}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def test_a_call_that_two_layers_record_counts_once():
    (row,) = read([export("inner", CHAT, "outer"), export("outer", CHAT)])
    assert (row["input"], row["output"], row["latency"], row["usage"]["input_tokens"]) == ("Hi", "Hello", 2, 7)
    assert len(row["messages"]) == 2


def test_a_span_that_failed_with_no_answer_is_the_agents_failure():
    asked = {"gen_ai.input.messages": parts("user", "Hi")}
    assert read([export("a", asked, status={"code": 2, "message": "KeyError"})])[0]["failure"] == "KeyError"
    with pytest.raises(EvaldeskError, match="no message text"):
        read([export("a", {"gen_ai.operation.name": "chat"})])


def test_a_jaeger_export():
    span = {"spanID": "a", "startTime": 1, "duration": 500_000, "tags": [{"key": k, "value": CHAT[k]} for k in CHAT]}
    Path("j.json").write_text(json.dumps({"data": [{"traceID": "t", "spans": [span]}]}))
    assert [(row["output"], row["latency"]) for row in read_traffic(Path("j.json"), {}).rows] == [("Hello", 0.5)]


def test_counts_in_any_spelling_and_cached_tokens_apart():
    usage = {"prompt_tokens": "100", "completion_tokens": 5.0, "prompt_tokens_details": {"cached_tokens": 60}}
    (row,) = read([{"messages": [said("user", "Hi")], "output": "Hello", "usage": usage}])
    assert row["usage"] == {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 5}


CALL = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]}
TALK = [said("user", "Refund it"), CALL, said("tool", "ok"), said("assistant", "Done"), said("user", "Thanks")]


@pytest.mark.parametrize(
    ("ending", "output", "calls"),
    [([], "Done", 1), ([CALL, said("tool", "ok")], "Done", 2), ([said("assistant", "Bye")], "Bye", 1)],
)
def test_a_logged_conversation_is_one_trace_whoever_spoke_last(ending, output, calls):
    (row,) = read([{"id": "c", "messages": TALK + ending}])
    assert (row["output"], len(row["tool_calls"]), len(row["messages"])) == (output, calls, len(TALK + ending))


def test_a_request_with_no_response_is_not_answered_by_its_history():
    assert read([{"request": {"messages": TALK}, "response": None}])[0]["output"] is None


def test_tau_bench_conversations_are_whole(reference):
    lines = [json.loads(line) for line in (reference / "data/taubench/airline_gpt-4o.jsonl").read_text().splitlines()]
    rows = read([{"id": line["id"], "messages": line["messages"]} for line in lines])
    assert [len(row["tool_calls"]) for row in rows] == [len(line["tool_calls"]) for line in lines]
    assert all(row["input"] and row["output"] and not row["outage"] for row in rows)


def test_a_retriever_s_span_is_not_taken_for_the_request():
    search = {"openinference.span.kind": "RETRIEVER", "input.value": "greetings", "output.value": "a document"}
    (row,) = read([export("root", {}), export("search", search, "root"), export("chat", CHAT, "root")])
    assert (row["input"], row["output"]) == ("Hi", "Hello")


def test_words_before_a_crash_are_no_answer():
    (row,) = read([export("root", {}, status={"code": 2, "message": "KeyError"}), export("chat", CHAT, "root")])
    assert row["failure"] == "KeyError"


def test_calls_side_by_side_both_count():
    (row,) = read([export("a", CHAT, "root"), export("b", CHAT, "root")])
    assert row["usage"]["input_tokens"] == 14


CHUNK = {"choices": [{"delta": {"content": "Hel"}}]}


@pytest.mark.parametrize(
    "response", [[CHUNK, CHUNK], CHUNK, f"data: {json.dumps(CHUNK)}\n\n", 'event: ping\ndata: {"type": "ping"}\n\n']
)
def test_a_stream_s_chunks_are_refused_as_such(response):
    with pytest.raises(EvaldeskError, match=r"line 1: the response is in pieces.*Log each response whole"):
        read([{"request": {"messages": [said("user", "Hi")]}, "response": response}])


def test_a_part_of_the_wrong_kind_is_refused_in_plain_words():
    with pytest.raises(EvaldeskError, match=r"line 1 looks like a log of messages.*of the wrong kind"):
        read([{"request": {"messages": [said("user", "Hi")]}, "response": 200}])


@pytest.mark.parametrize(
    ("response", "fails"),
    [
        ({"choices": [{"message": said("assistant", "Hel"), "finish_reason": "length"}]}, True),
        ({"choices": [{"message": said("assistant", "Hel"), "finish_reason": "stop"}]}, False),
        (said("assistant", "Hel") | {"stop_reason": "max_tokens"}, True),
        (
            {
                "object": "response",
                "output": [said("assistant", "Hel")],
                "incomplete_details": {"reason": "max_output_tokens"},
            },
            True,
        ),
    ],
)
def test_an_answer_that_was_cut_off_is_a_failure(response, fails):
    request = {"messages": [said("user", "Hi")]}
    texts = {"llm.model_name": "m", "input.value": json.dumps(request), "output.value": json.dumps(response)}
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()]
    span = {"traceId": "a", "spanId": "b", "startTimeUnixNano": "1", "endTimeUnixNano": "2", "attributes": attributes}
    for line in {"request": request, "response": response}, {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}:
        (row,) = read([line])
        assert (row["output"], bool(row["failure"])) == ("Hel", fails)
