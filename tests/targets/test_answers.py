import pytest

from evaldesk.records.samples import Answer
from evaldesk.targets.answers import answer_from

TALK = [{"role": "user", "content": "A refund?"}]


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        ({"input": "A refund?", "output": "No.", "intermediate_steps": []}, Answer("No.")),
        ({"output": "No.", "messages": TALK, "thread": 7}, Answer("No.", messages=TALK)),
        ({"output": None, "unavailable": "The index is down."}, Answer(outage="The index is down.")),
        ({"output": "No.", "cost": -1}, Answer("No.")),
        ({"output": "No.", "cost": False}, Answer("No.")),
        (
            {"output": "No.", "tool_calls": [{"name": "find", "parameters": {"id": 1}}]},
            Answer("No.", tool_calls=[{"name": "find", "arguments": {"id": 1}}]),
        ),
        ({"output": "No.", "unavailable": None}, Answer("No.")),
        ({"output": "No.", "confidence": 0.4}, Answer({"output": "No.", "confidence": 0.4})),
        ({"available": [], "unavailable": ["lamp"]}, Answer({"available": [], "unavailable": ["lamp"]})),
    ],
)
def test_checks_see_the_output_and_nothing_that_came_with_it(returned, answer):
    assert answer_from(returned) == answer
