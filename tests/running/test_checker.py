import json

from evaldesk.records.samples import Answer
from evaldesk.running.checker import Checker
from evaldesk.suite.loading import load_suite
from evaldesk.workers.pool import Workplace
from support.suites import scripted_suite, write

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
