from evaldesk.records.conversations import answer_to_turn, exchange
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import Message, ToolCall, ToolResult, Transcript

FIND, REFUND = ToolCall("find", {"id": 102}), ToolCall("refund", {"id": 102})


def test_a_stored_conversation_parts_by_the_turns_of_its_case():
    turns = [
        *exchange(1, "A refund", [FIND, ToolResult("find", "paid")], Answer("Which?", context=["a"], state="paid")),
        *exchange(2, "102", [Message("assistant", "Sure?")], Answer("Sure?", context=["b"], latency=1)),
        *exchange(2, "Yes", [REFUND], Answer({"done": True}, context="c", state="refunded", latency=2)),
    ]
    whole = Answer.read(Answer({"done": True}, Transcript(tuple(turns), shows_calls=True)).written())

    first, second = answer_to_turn(whole, 1), answer_to_turn(whole, 2)

    assert (first.output, first.transcript.calls, first.context, first.state) == ("Which?", [FIND], ["a"], "paid")
    assert first.transcript.turns == tuple(turns[:4])
    assert (second.output, second.transcript.calls, second.state) == ({"done": True}, [REFUND], "refunded")
    assert (second.context, second.latency, second.transcript.turns) == (["b", "c"], 3, tuple(turns))
    assert answer_to_turn(whole, 3) is None
