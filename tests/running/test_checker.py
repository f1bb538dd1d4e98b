import json

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer
from evaldesk.running.checker import Checker
from evaldesk.suite.loading import load_suite
from evaldesk.workers.workplace import Workplace
from evaldesk.workflows.runs.rescore import rescore
from support.running import ledger_bytes, samples, tally
from support.suites import reply, run, scripted_suite, write

FUNCTION = """
import os

def check(sample, arguments):
    match sample["output"]:
        case "crash":
            raise KeyError("price")
        case "exit":
            os._exit(3)
        case "nothing":
            return None
        case "reason":
            return False, "too dear"
    return sample["output"] == arguments["want"]
"""


async def test_a_function_passes_fails_or_errors_and_negation_keeps_errors():
    check = {"python": "mine.py:check", "arguments": {"want": "$expected"}}
    suite = {"checks": [check, {"not": check}], "cases": [{"id": "a", "input": "x", "expected": "yes"}]}
    suite = load_suite(write("suite", {"suite.yaml": suite, "mine.py": FUNCTION}))
    checker, scores = Checker(Workplace(suite.folder, suite.folder)), {}
    try:
        for output in ("crash", "exit", "nothing", "reason", "no", "yes"):
            scores[output] = [
                await checker.score(*each, suite.cases[0], Answer(output)) for each in suite.checks.items()
            ]
    finally:
        await checker.close()
    assert {output: [score.verdict for score in both] for output, both in scores.items()} == {
        **{output: ["error", "error"] for output in ("crash", "exit", "nothing")},
        **{output: ["fail", "pass"] for output in ("reason", "no")},
        "yes": ["pass", "fail"],
    }
    assert "KeyError: 'price'" in scores["crash"][0].reason
    assert scores["reason"][0].reason == "too dear"


def test_a_run_scores_with_a_function(cli):
    function = "async def short(sample):\n    return {'pass': sample['id'] == 'c0'}"
    write(scripted_suite(cases=2, checks={"python": "mine.py:short"}, rubrics=[]), {"mine.py": function})
    cases = json.loads(cli("run", "suite", "--json").stdout)["cases"]
    assert [(case["passed"], case["failed"], case["errored"]) for case in cases] == [(1, 0, 0), (0, 1, 0)]


GRADED = """
def grade(sample):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    return {"c0": 0.6, "c1": (0.9, "nearly"), "c2": {"score": 0.2}, "c3": True, "c4": 7}[sample["id"]]
"""


def graded_suite(cases, **bar):
    return write(
        scripted_suite(cases=cases, checks={"python": "mine.py:grade", **bar}, rubrics=[]), {"mine.py": GRADED}
    )


def test_a_number_needs_a_bar_and_lies_between_0_and_1(project):
    def scores(**bar):
        made = run(project, graded_suite(5, **bar))
        return [(each.scores[0].verdict, each.scores[0].value) for each in samples(project, made)]

    assert scores(pass_at=0.6) == [("pass", 0.6), ("pass", 0.9), ("fail", 0.2), ("pass", 1), ("error", None)]
    assert [verdict for verdict, _ in scores()] == ["error", "error", "error", "pass", "error"]


def test_moving_a_functions_bar_calls_nothing(project):
    made = run(project, graded_suite(2, pass_at=0.5))
    folder = graded_suite(2, pass_at=0.8)
    assert (made.pass_rate, rescore(project, made).pass_rate) == (1, 0.5)
    assert (folder / "calls.txt").read_text() == ".."


def test_a_field_that_breaks_is_not_hidden_by_one_that_was_wrong(project):
    cases = [{"id": "a", "input": "a", "expected": {"total": 1, "date": "x", "to@": 2}}]
    folder = scripted_suite(cases=cases, checks={"fields": "$expected"}, rubrics=[])
    reply(folder, a={"total": 1, "date": "y", "to@": 2})
    scores = samples(project, run(project, folder))[0].scores
    assert {score.scorer.name: (score.verdict, score.value) for score in scores} == {
        "fields": ("fail", 2 / 3),
        "fields.total": ("pass", 1),
        "fields.date": ("fail", 0),
        "fields.to_": ("pass", 1),
    }


@pytest.mark.parametrize("part", ["turns", "state", "context"])
def test_a_masked_secret_lets_no_later_check_pass(project, monkeypatch, part):
    monkeypatch.setenv("SHOP_API_KEY", "tangerine-dream-42")
    leak = {"messages": [{"role": "assistant", "content": "tangerine-dream-42"}]}
    folder = scripted_suite(cases=1, rubrics=[])
    reply(folder, c0={"output": "ok", **(leak if part == "turns" else {part: "tangerine-dream-42"})})
    made = run(project, folder)
    scripted_suite(cases=1, rubrics=[], checks={"not": {"contains": "tangerine"}, "in": part})
    assert tally(rescore(project, made)) == (0, 0, 1)
    assert b"tangerine-dream" not in ledger_bytes()


ASSERTING = """
def as_test(sample):
    assert sample["id"] != "c1", "not c1"
    assert sample["id"] != "c2"
    assert sample["id"] != "c3" or sample["nothing"]

def with_sanity_check(sample):
    assert sample["id"] != "c1"
    return False
"""


def asserting_suite(check):
    return write(scripted_suite(cases=4, checks=check, rubrics=[]), {"mine.py": ASSERTING})


def test_a_function_may_be_written_as_a_test(project):
    made = run(project, asserting_suite({"python": "mine.py:as_test"}))
    scores = [sample.scores[0] for sample in samples(project, made)]
    assert [score.verdict for score in scores] == ["pass", "fail", "fail", "error"]
    assert scores[1].reason == "not c1"
    assert 'assert sample["id"] != "c2"' in scores[2].reason


def test_a_failed_sanity_check_does_not_pass_a_negated_check(project):
    assert tally(run(project, asserting_suite({"not": {"python": "mine.py:with_sanity_check"}}))) == (3, 0, 1)


def test_assertions_that_would_be_skipped_are_refused(monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    with pytest.raises(EvaldeskError, match="PYTHONOPTIMIZE"):
        load_suite(asserting_suite({"python": "mine.py:as_test"}))
