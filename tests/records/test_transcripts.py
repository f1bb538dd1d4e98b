import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaldesk.records.dialects import history_in, read_transcript
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import Attachment, Message, Thinking, ToolCall, ToolResult

ASK, DONE = {"role": "user", "content": "Cancel 81"}, {"role": "assistant", "content": "Done."}
TURNS = (
    Message("user", "Cancel 81"),
    ToolCall("cancel", {"id": 81}),
    ToolResult("", "ok"),
    Message("assistant", "Done."),
)
DIALECTS = {
    "openai": [
        ASK,
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "1", "type": "function", "function": {"name": "cancel", "arguments": '{"id": 81}'}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
        DONE,
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Cancel 81"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "cancel", "input": {"id": 81}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]},
        DONE,
    ],
    "responses": [
        ASK,
        {"type": "function_call", "call_id": "1", "name": "cancel", "arguments": '{"id": 81}'},
        {"type": "function_call_output", "call_id": "1", "output": "ok"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
    ],
    "langchain": [
        {"type": "human", "content": "Cancel 81"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "cancel", "args": {"id": 81}, "type": "tool_call"}]},
        {"type": "tool", "content": "ok"},
        {"type": "ai", "content": "Done."},
    ],
}
TALK = DIALECTS["openai"]


def called(**parts):
    calls = read_transcript(parts).calls
    return calls and [call.name for call in calls]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_turns_and_calls(dialect):
    transcript = read_transcript({"messages": DIALECTS[dialect]})
    assert (transcript.turns, transcript.calls) == (TURNS, [TURNS[1]])


def test_thinking_attachments_and_unknown_keys_are_kept():
    image = {"type": "image", "source": {"url": "cat.png"}}
    thought = {"type": "thinking", "thinking": "A cat?"}
    messages = [{"role": "user", "content": [image, "What is it?"]}, DONE | {"content": [thought, "A cat."], "node": 7}]
    answer = Answer.read({"messages": messages})
    assert answer.transcript.turns == (
        Attachment("user", "image", {"source": {"url": "cat.png"}}),
        Message("user", "What is it?"),
        Thinking("A cat?"),
        Message("assistant", "A cat."),
    )
    assert answer.messages[-1] == {"role": "assistant", "content": "A cat.", "thinking": "A cat?", "node": 7}


def test_which_calls_are_the_agents():
    assert called() is None
    assert called(messages=[ASK, DONE]) == []
    assert called(messages=TALK, tool_calls=None) is None
    assert called(messages=TALK, tool_calls=[]) == []
    assert called(messages=TALK, tool_calls=["look", "pay"]) == ["look", "pay"]
    assert called(messages=TALK * 2, tool_calls=[TURNS[1].written()]) == ["cancel"]


def test_a_repeated_history_is_not_the_agents_doing():
    talk = DIALECTS["langchain"]
    asked = [*talk, {"role": "user", "content": "And again"}]
    history = history_in({"messages": asked})
    assert read_transcript({"messages": [*asked, DONE]}).after(history).calls == []
    assert read_transcript({"messages": [*asked, *talk[1:]]}).after(history).calls == [TURNS[1]]
    assert read_transcript({"messages": talk[1:]}).after(history).calls == [TURNS[1]]


odd_messages = [
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}]},
    {
        "role": "assistant",
        "content": [{"type": "image", "url": "a.png"}, {"type": "text", "text": "See", "citations": [1]}],
    },
    {"role": "assistant", "content": "", "id": "m1", "tool_calls": ["ping", {"nameless": 1}]},
    {"role": "tool", "name": "ping", "content": {"up": True}, "is_error": True},
    {"role": "critic", "content": {"score": 1}},
    {"speaker": "nobody"},
]
messages = st.lists(
    st.sampled_from([*odd_messages, *(each for talk in DIALECTS.values() for each in talk)]), max_size=8
)
calls = st.none() | st.lists(st.sampled_from(["ping", TURNS[1].written()]), max_size=3)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(messages, calls)
def test_what_is_written_reads_back_alike(messages, calls):
    first = Answer.read({"messages": messages, "tool_calls": calls})
    second = Answer.read(first.written())
    assert (second, second.written()) == (first, first.written())
    assert calls is None or len(first.tool_calls) == len(calls)


REFUND = {"name": "refund", "args": {}}


@pytest.mark.parametrize(
    ("message", "calls"),
    [
        ({"role": "assistant", "content": [{"type": "mcp_tool_use", "name": "refund", "input": {}}]}, ["refund"]),
        ({"type": "mcp_call", "name": "refund", "arguments": "{}"}, ["refund"]),
        ({"role": "assistant", "tool_calls": [{"type": "custom", "custom": {"name": "refund"}}]}, ["refund"]),
        ({"type": "ai", "data": {"content": "", "tool_calls": [REFUND]}}, ["refund"]),
        ({"lc": 1, "type": "constructor", "kwargs": {"type": "ai", "content": "", "tool_calls": [REFUND]}}, ["refund"]),
        (
            {
                "type": "ai",
                "content": [{"type": "tool_use", "id": "1", **REFUND}],
                "tool_calls": [{"id": "1", **REFUND}],
            },
            ["refund"],
        ),
        ({"type": "ai", "content": "Hi", "additional_kwargs": {"refusal": None}, "invalid_tool_calls": []}, []),
        ({"type": "ai", "content": "", "additional_kwargs": {"function_call": REFUND}}, None),
        ({"role": "model", "parts": [{"functionCall": REFUND}]}, None),
        ({"role": "assistant", "content": [{"text": "One moment."}, {"toolUse": REFUND}]}, None),
        ({"role": "assistant", "content": [{"type": "tool-call", "toolName": "refund"}]}, None),
        ({"role": "assistant", "tool_calls": [{"tool": "refund"}]}, None),
        ({"role": "model", "parts": [{"text": None, "function_call": REFUND}]}, None),
        ({"role": "assistant", "parts": [{"type": "tool-delete_file"}]}, None),
        ({"type": "web_search_call", "status": "completed"}, None),
    ],
)
def test_a_call_is_read_or_else_the_calls_are_unknown(message, calls):
    assert called(messages=[ASK, message, DONE]) == calls


def test_history_is_told_from_a_second_call():
    def own(given, messages):
        return len(read_transcript({"messages": messages}).after(history_in(given)).calls)

    without_ids, again = DIALECTS["langchain"], {**TALK[1], "tool_calls": [TALK[1]["tool_calls"][0] | {"id": "2"}]}
    assert own({"history": without_ids}, [*without_ids, {"role": "user", "content": "With context"}, DONE]) == 0
    assert own(TALK[:3], [again, *TALK[2:]]) == own(without_ids[:3], without_ids[1:]) == 1
    assert own(TALK, [ASK, again, *TALK[2:], ASK, DONE]) == 0
    assert read_transcript({"messages": TALK[1:]}).after(history_in(TALK)).calls is None
    assert read_transcript({"messages": [*TALK, ASK | {"content": "Q: Hi"}, DONE]}).after([], "Hi").calls == []
    assert own(TALK[:3], TALK) == own(without_ids[:3], without_ids) == 0


@pytest.mark.parametrize(
    "message",
    [
        {"type": "reasoning", "content": [], "summary": [{"type": "summary_text", "text": "KEPT"}]},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "KEPT"}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "KEPT"}]},
        {"role": "assistant", "content": "No.", "refusal": "KEPT"},
        {"role": "user", "content": [{"type": "tool_result", "content": "ok"}], "trace": "KEPT"},
    ],
)
def test_no_part_of_a_message_is_dropped(message):
    written = Answer.read({"messages": [message]}).written()
    assert "KEPT" in str(written)
    assert Answer.read(written).written() == written
