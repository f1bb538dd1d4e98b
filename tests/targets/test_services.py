"""Services that stream, keep sessions and retrieve."""

import json

import pytest

from evaldesk.records.errors import EvaldeskError
from support.model_server import Raw, fault
from support.running import answers, ledger_bytes, suite_of, tally
from support.suites import run, write


def sse(*events):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\r\n\r\n" for each in events)


TOKENS = [{"delta": "o"}, {"delta": None}, {"delta": "k 5"}]
TYPED = [{"type": "thinking", "delta": "hm"}, {"type": "text", "delta": "ok"}]


@pytest.fixture
def streamed(project, model_server):
    def answer(reply, **settings):
        model_server.on_other = lambda call: Raw(200, reply)
        return answers(project, run(project, suite_of({"http": {"url": model_server.url, **settings}})))[0]

    return answer


@pytest.mark.parametrize(
    ("reply", "settings", "output"),
    [
        (": ping\n\n" + sse(*TOKENS, "[DONE]"), {"stream": "$.delta"}, "ok 5"),
        ("\n".join(map(json.dumps, TOKENS)), {"stream": "$.delta"}, "ok 5"),
        (sse("ok", " 1.50", "true") + "data: a\ndata: b", {"stream": "$"}, "ok 1.50truea\nb"),
        (sse('"o"', '"k\\n"'), {"stream": "$"}, "ok\n"),
        (sse(*TYPED), {"stream": "$[?@.type == 'text'].delta"}, "ok"),
        ('event: a\ndata: {"t": "no"}\n\nevent: b\ndata: {"t": "ok"}\n\n', {"stream": "$[?@.event == 'b'].t"}, "ok"),
        (sse({"all": "o"}, {"all": "ok"}, {"done": True}), {"stream": True, "output": "$.all"}, "ok"),
        ('{"a": "ok"}\n{"a": 2}', {"stream": False}, '{"a": "ok"}\n{"a": 2}'),
        ("data: ok", {}, "data: ok"),
    ],
)
def test_a_stream_is_put_together(streamed, reply, settings, output):
    answer = streamed(reply, **settings)
    assert (answer.output, answer.failure, answer.outage) == (output, None, None)


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        (sse(*TOKENS), {}),
        ("event: token\n" + sse("ok"), {"output": "$.delta"}),
        ("\n".join(map(json.dumps, TOKENS)), {}),
        ('0:"o"\n0:"k"\n', {}),
        (sse(*TOKENS), {"stream": "$"}),
        (sse(*TOKENS) + 'data: {"delta": "car', {"stream": "$.delta"}),
        ('{"delta": "ok"}\n{"del', {"stream": "$.delta"}),
    ],
)
def test_raw_frames_and_half_a_stream_are_never_scored(streamed, reply, settings):
    answer = streamed(reply, **settings)
    assert (answer.output, "stream" in answer.outage) == (None, True)


@pytest.mark.parametrize(
    "end", [sse({"error": "boom"}), sse({"type": "error"}), "event: error\ndata: boom\n\n", "data: [ERROR] boom\n\n"]
)
def test_an_error_in_a_stream_fails_the_sample(streamed, end):
    answer = streamed(sse(*TOKENS) + end, stream="$.delta")
    assert (answer.output, "reported an error" in answer.failure) == ("ok 5", True)


def test_the_word_error_among_bare_tokens_is_only_text(streamed):
    answer = streamed("data: No\n\ndata:  error\n\n", stream="$")
    assert (answer.output, answer.failure) == ("No error", None)


def test_a_stream_with_nothing_at_its_path_fails(streamed):
    assert streamed(sse(*TOKENS), stream="$.text").failure == "The stream has nothing at $.text."


def test_the_rest_of_a_reply_is_picked_alike_from_a_stream_and_from_json(streamed):
    rest = {"sources": ["Policy"], "call": [{"name": "find"}], "db": {"a": 1}, "usage": {"input_tokens": 3}}
    paths = {"context": "$.sources", "tool_calls": "$.call", "state": "$.db", "usage": "$.usage"}
    stream = streamed(sse(rest, {"delta": "ok"}), stream="$.delta", **paths)
    for answer in stream, streamed({"text": "ok", **rest}, output="$.text", **paths):
        assert (answer.output, answer.context, answer.state) == ("ok", ["Policy"], {"a": 1})
        assert (answer.tool_calls, answer.usage) == ([{"name": "find", "arguments": {}}], {"input_tokens": 3})
    assert stream.fields == {"events": [rest]}


def session_suite(url, **settings):
    before = {"url": f"{url}/threads", "headers": {"x-key": "a-made-up-key"}, "save": {"thread": "$.id"}}
    http = {
        "url": url + "/threads/{{ session.thread }}/messages",
        "headers": {"x-thread": "{{ session.thread }}"},
        "body": {"text": "{{ input }}", "after": "{{ session.last | default(none) }}"},
        "before": before,
        "save": {"last": "$.n"},
        "output": "$.text",
    }
    folder = suite_of({"http": http | settings}, repeats=2)
    suite = json.loads((folder / "suite.yaml").read_text())
    return write(folder, {"suite.yaml": suite | {"cases": [{"id": "talk", "turns": ["a", "b"]}]}})


def test_each_sample_has_a_session_of_its_own(project, model_server):
    calls = []

    def serve(call):
        calls.append((call.path, call.headers.get("x-thread"), call.body.get("after")))
        return Raw(200, {"id": f"t/{len(calls)}", "n": len(calls), "text": "ok"})

    model_server.on_other = serve
    assert tally(run(project, session_suite(model_server.url))) == (2, 0, 0)
    assert calls[3:] == [
        ("/threads", None, None),
        ("/threads/t%2F4/messages", "t/4", None),
        ("/threads/t%2F4/messages", "t/4", 5),
    ]
    assert b"a-made-up-key" not in ledger_bytes()


@pytest.mark.parametrize("reply", [fault(500), Raw(200, {"text": "ok"})])
def test_a_session_that_cannot_begin_is_an_error(project, model_server, reply):
    model_server.on_other = lambda call: reply
    assert tally(run(project, session_suite(model_server.url))) == (0, 0, 2)


@pytest.mark.parametrize("url", ["http://{{ input }}/chat", "${BASE}{{ input }}", "http://127.0.0.1:{{ input }}"])
def test_no_template_chooses_the_host(project, url):
    with pytest.raises(EvaldeskError, match="not its host"):
        project.load_suite(suite_of({"http": url}))
