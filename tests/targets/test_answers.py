import pytest

from evaldesk.records.dialects import read_transcript
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import ToolCall, Transcript
from evaldesk.targets.answers import answer_from

TALK = [{"role": "user", "content": "A refund?"}]


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        ({"input": "A refund?", "output": "No."}, Answer("No.", fields={"input": "A refund?"})),
        (
            {"output": "No.", "messages": TALK, "thread": 7},
            Answer("No.", read_transcript({"messages": TALK}), fields={"thread": 7}),
        ),
        ({"output": None, "unavailable": "The index is down."}, Answer(outage="The index is down.")),
        ({"output": "No.", "context": ["Policy"], "state": {}}, Answer("No.", context=["Policy"], state={})),
        ({"output": "No.", "cost": -1}, Answer("No.", fields={"cost": -1})),
        ({"output": "No.", "cost": False}, Answer("No.", fields={"cost": False})),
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


def test_each_call_in_a_list_of_usages_is_priced_by_its_own_model():
    haiku = {"model": "claude-haiku-5-5", "input_tokens": 1000, "output_tokens": 100}
    answer = answer_from({"output": "No.", "usage": [haiku | {"model": "claude-sonnet-5-6"}, haiku]})
    assert (answer.usage["input_tokens"], answer.cost) == (2000, pytest.approx(0.003 + 0.00015))
    unknown = answer_from({"output": "No.", "usage": [haiku | {"model": "home-made"}, haiku]})
    assert (unknown.cost, unknown.model) == (None, "home-made")
