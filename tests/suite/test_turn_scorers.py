"""Checks and rubrics of one turn of a conversation."""

from evaldesk.checks.built_in import run_check
from evaldesk.judge.prompt import tagged
from evaldesk.records.conversations import exchange
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import ToolCall, Transcript
from evaldesk.suite.loading import load_suite
from evaldesk.suite.weaknesses import named_rubrics
from support.model_server import says
from support.running import MODEL, samples
from support.suites import run, scripted_suite, write

TALK = [
    *exchange(1, "Refund", [], Answer("Which order? Sorry.", state={"paid": True})),
    *exchange(2, "102", [ToolCall("refund", {})], Answer("Refunded.", state={"paid": False})),
]
ANSWER = Answer("Refunded.", Transcript(tuple(TALK), shows_calls=True), state={"paid": False})


def conversation(**scorers):
    turns = [{"user": text, **scorers} for text in ("Refund", "102", "Thanks")]
    return load_suite(scripted_suite(cases=[{"id": "c", "turns": turns, "expected": 0}], checks=[], rubrics=[]))


def test_a_turns_checks_read_that_turn_alone():
    state = {"name": "state", "in": "state", "json_path": "$.paid", "equals": False}
    suite = conversation(checks=[{"tool_count": 0}, {"not": {"contains": "Sorry"}}, state])
    verdicts = {id.name: run_check(id, check, suite.cases[0], ANSWER).verdict for id, check in suite.checks.items()}
    by_turn = {
        name: [verdicts[f"{name} (turn {n})"] for n in (1, 2, 3)] for name in ("tool_count", "not_contains", "state")
    }
    assert by_turn == {
        "tool_count": ["pass", "fail", "error"],
        "not_contains": ["fail", "pass", "error"],
        "state": ["fail", "pass", "error"],
    }


def test_a_turns_rubric_is_a_scorer_of_its_own_that_sees_no_later_turn():
    suite = conversation(rubric="Does it ask?", rubrics=["polite"])
    rubrics = {id.name: rubric for id, rubric in suite.rubrics.items()}
    assert (len(suite.cases[0].scorers), [*named_rubrics(suite)]) == (6, ["polite"])
    first, second = (rubrics[f"inline (turn {n})"].material(suite.cases[0], ANSWER) for n in (1, 2))
    assert (first.output, "Refunded" in tagged(first)) == ("Which order? Sorry.", False)
    assert (second.input, second.output) == ("102", "Refunded.")
    assert all(text in tagged(second) for text in ("Which order?", "Grade only its last part"))


def test_a_conversation_with_a_file_is_scored_turn_by_turn(project, model_server):
    turns = [
        {"user": {"text": "Read it.", "files": ["a.png"]}, "checks": [{"contains": "card"}], "rubric": "Is it read?"},
        {"user": "Thanks", "checks": [{"no_pii": True}]},
    ]
    model = {"anthropic": {"model": MODEL}}
    suite = {"target": model, "judge": model, "checks": [{"no_pii": True}], "cases": [{"id": "c", "turns": turns}]}
    folder = write("suite", {"suite.yaml": suite})
    (folder / "a.png").write_bytes(b"\x89PNG and so on")
    model_server.script(says("Your card is 4111 1111 1111 1111."), says("Goodbye."))
    (sample,) = samples(project, run(project, folder))
    assert {score.scorer.name: score.verdict for score in sample.scores} == {
        "contains (turn 1)": "pass",
        "inline (turn 1)": "pass",
        "no_pii (turn 2)": "pass",
        "no_pii": "fail",
    }
    kinds = [[block["type"] for block in call.body["messages"][0]["content"]] for call in model_server.calls]
    assert [each.count("image") for each in kinds] == [1, 1, 1]
    assert "Goodbye" not in model_server.judge_calls[0].text
