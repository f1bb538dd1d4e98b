"""Each kind of input is taken up to its stated limit, and refused past it."""

import pytest

from evaldesk.providers import streams
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.targets import HttpSpec
from evaldesk.targets.answers import answer_from
from evaldesk.targets.picking import picked_answer
from support.suites import scripted_suite


def test_simulated_turns_count_towards_a_conversations_length(project):
    folder = scripted_suite(cases=[{"id": "long", "turns": ["Hello", {"simulate": "Chat.", "max_turns": 200}]}])
    with pytest.raises(EvaldeskError, match="may speak 200 times in a case, not 201"):
        project.load_suite(folder)


def test_too_many_turns_are_refused_before_any_is_read(project):
    folder = scripted_suite(cases=[{"id": "long", "turns": [{"no such key": 1}] * 201}])
    with pytest.raises(EvaldeskError, match="may speak 200 times in a case, not 201"):
        project.load_suite(folder)


@pytest.mark.parametrize(("key", "step"), [("messages", {"role": "user", "content": "Hi"}), ("tool_calls", "find")])
def test_an_answer_of_too_many_steps_is_an_error(key, step):
    answer = answer_from({"output": "ok", key: [step] * 50_001})
    assert answer.outage == f'The answer is over the limit of 50,000 "{key}".'


@pytest.mark.parametrize(("event", "most"), [('data: {"d": "x"}\n\n', 5), ('{"d": "x"}', 10)])
def test_a_stream_of_too_many_lines_is_an_error(monkeypatch, event, most):
    monkeypatch.setattr(streams, "MAX_LINES", 10)
    spec = HttpSpec(url="http://localhost", stream="$.d")
    assert picked_answer(spec, event * most).output == "x" * most
    assert "over the limit" in picked_answer(spec, event * (most + 1)).outage
