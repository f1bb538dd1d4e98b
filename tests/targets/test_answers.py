import pytest

from evaldesk.records.dialects import read_transcript
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import ToolCall, Transcript
from evaldesk.targets.answers import answer_from

TALK = [{"role": "user", "content": "A refund?"}]


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        ({"input": "A refund?", "output": "No.", "intermediate_steps": []}, Answer("No.")),
        ({"output": "No.", "messages": TALK, "thread": 7}, Answer("No.", read_transcript({"messages": TALK}))),
        ({"output": None, "unavailable": "The index is down."}, Answer(outage="The index is down.")),
        ({"output": "No.", "context": ["Policy"], "state": {}}, Answer("No.", context=["Policy"], state={})),
        ({"output": "No.", "cost": -1}, Answer("No.")),
        ({"output": "No.", "cost": False}, Answer("No.")),
        (
            {"output": "No.", "tool_calls": [{"name": "find", "parameters": {"id": 1}}]},
            Answer("No.", Transcript((ToolCall("find", {"id": 1}),), shows_calls=True)),
        ),
        ({"output": "No.", "unavailable": None}, Answer("No.")),
        ({"output": "No.", "confidence": 0.4}, Answer({"output": "No.", "confidence": 0.4})),
        ({"available": [], "unavailable": ["lamp"]}, Answer({"available": [], "unavailable": ["lamp"]})),
    ],
)
def test_checks_see_the_output_and_nothing_that_came_with_it(returned, answer):
    assert answer_from(returned) == answer
