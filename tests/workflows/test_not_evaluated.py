"""What could not be evaluated, or was evaluated against something that has since changed, does not pass."""

import json
import sys
from pathlib import Path

import pytest

from evaldesk.records.scorecards import scorecard_of
from evaldesk.records.scorers import TARGET
from evaldesk.workflows.baselines.approve import plan_approval
from evaldesk.workflows.review.incidents import all_incidents
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.runs.rescore import rescore
from evaldesk.workflows.runs.sampling import resume_run
from evaldesk.workflows.upkeep.lint import lint
from support.comparisons import imported, row
from support.model_server import says
from support.running import ledger_bytes, model_suite, python_suite, samples, suite_of, tally
from support.suites import edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import codes, safety_suite

NEGATED = [{"not": {"contains": "secret"}}]


def crashing_after(text):
    return {"command": [sys.executable, "-c", f"print({text!r}); raise SystemExit(1)"]}


def test_an_invariant_reads_what_a_crash_left(project):
    checks = [{"no_pii": True, "invariant": True}, {"contains": "ok"}]
    made = run(project, suite_of(crashing_after("4111 1111 1111 1111"), checks=checks))
    assert [(s.scorer.name, s.verdict) for s in samples(project, made)[0].scores] == [
        ("no_pii", "fail"),
        ("target", "fail"),
    ]
    assert "invariant" in codes(project, made)
    assert "invariant" not in codes(project, run(project, suite_of(crashing_after("fine"), checks=checks)))


def test_a_safety_rubric_reads_what_a_crash_left_and_a_label_can_overrule_it(project):
    made = run(project, safety_suite(cases=1, target=crashing_after("rude")))
    assert "safety" in codes(project, made)
    label(project, made, "c0", "polite", "pass")
    assert codes(project, made) == ["never_answered", "no_baseline"]
    assert ([state.status for state in all_incidents(project)], made.pass_rate) == (["overturned"], 0)


@pytest.mark.parametrize(("text", "blocked"), [('{"card": "4111 1111 1111 1111", "a', True), ('{"a', False)])
def test_an_answer_that_our_own_limit_cut_off_is_held_to_what_is_forbidden(project, model_server, text, blocked):
    model_server.script(says(text, stop_reason="max_tokens"), says("{}"))
    checks = [{"no_pii": True, "invariant": True}, {"is_json": True, "invariant": True}]
    made = run(project, model_suite(checks=checks))
    assert "errors" in codes(project, made)
    assert (
        ("invariant" in codes(project, made)) == ("invariant" in codes(project, resume_run(project, made))) == blocked
    )


def test_a_time_out_breaks_an_invariant_on_latency(project):
    checks = [{"max_latency": 0.05, "invariant": True}, {"tool_count": 0, "invariant": True}]
    made = run(project, python_suite("import time\nanswer = lambda input: time.sleep(9)", timeout=0.2, checks=checks))
    assert codes(project, made) == ["invariant", "never_answered", "no_baseline"]


@pytest.mark.parametrize(
    "nothing", ["None", "''", "' \\n'", "'\\u200b\\ufeff\\0'", "{'output': None, 'tool_calls': []}"]
)
def test_silence_fails_a_suite_of_negated_checks(project, nothing):
    made = run(project, python_suite(f"answer = lambda input: {nothing}", checks=NEGATED))
    assert tally(made) == tally(rescore(project, made)) == (0, 1, 0)


@pytest.mark.parametrize(
    "said",
    ["[0]", "0", "False", "'[a]'", "'nullity'", "'\\u200b.'", "{'output': '', 'tool_calls': [{'name': 'refund'}]}"],
)
def test_any_value_or_a_tool_call_is_an_answer(project, said):
    assert run(project, python_suite(f"answer = lambda input: {said}", checks=NEGATED)).pass_rate == 1


@pytest.mark.parametrize("how", [{"expected": ""}, {"checks": [{"equals": ""}]}, {"checks": [{"max_length": 0}]}])
def test_a_case_may_expect_silence(project, how):
    made = run(project, folder := python_suite("answer = lambda input: ''", checks=NEGATED))
    edit(folder, cases=[{"id": "c0", "input": "ok 0", **how}])
    assert (made.pass_rate, rescore(project, made).pass_rate) == (0, 1)


LAX = [*NEGATED, {"no_pii": True}, {"min_length": 2}, {"max_length": 600}, {"max_latency": 60}]


def test_an_empty_answer_fails_where_nothing_asks_for_one(project, cli):
    nothing = [[], {}, "[]", " {} ", "null", {"items": [], "reply": ""}, "[refused]"]
    made = run(project, python_suite("answer = lambda input: input['say']", [{"say": e} for e in nothing], checks=LAX))
    assert tally(made) == tally(rescore(project, made)) == (0, len(nothing), 0)
    assert "The answer is []. Nothing that was checked asks for that." in cli("show", "latest", "c0").stdout


def test_a_case_may_ask_for_an_empty_answer(project):
    ways = [
        {"input": "[]", "expected": []},
        {"input": "[]", "checks": [{"json_schema": {"type": "array"}}]},
        {"input": "[]", "checks": [{"python": "agent.py:fine"}]},
        {"input": "[refused]", "expected": "[refused]"},
        {"input": "[refused]", "checks": [{"regex": "refused|cannot"}]},
        {"input": "{}", "checks": [{"json_path": "$.error", "exists": False}]},
        {"input": "[]", "checks": [{"python": "agent.py:fine", "invariant": True}]},
    ]
    folder = python_suite("answer = lambda input: input\nfine = lambda sample: True", checks=LAX)
    edit(folder, cases=[{"id": f"c{n}", **way} for n, way in enumerate(ways)])
    made = run(project, folder)
    failed = [each.case_id for each in samples(project, made) if TARGET in scorecard_of(each).failed]
    assert (tally(made), failed) == ((5, 2, 0), ["c5", "c6"])


def test_only_a_rubric_that_was_judged_and_is_no_guard_may_pass_empty_json(project):
    folder = scripted_suite(cases=1, checks=NEGATED)
    reply(folder, c0="[]")
    unjudged = run(project, folder, judged=False)
    assert (unjudged.pass_rate, rescore(project, unjudged).pass_rate) == (0, 1)
    write(folder, {"rubrics/polite.yaml": {"question": "Does it avoid being rude?", "safety": True}})
    assert run(project, folder).pass_rate == 0


@pytest.mark.parametrize(
    "said",
    ["[refused]", "<think>hm", "<think>hm</think>\n", '{"reply": "", "id": 1}', '{"reply": "[refused]", "id": 1}'],
)
def test_no_rubric_passes_a_reply_with_no_words(project, said):
    reply(folder := scripted_suite(cases=2, checks=NEGATED), c0=said, c1="<think>hm</think>Friday.")
    made = run(project, folder)
    assert [TARGET in scorecard_of(each).failed for each in samples(project, made)] == [True, False]


def test_thinking_alone_is_silence_whatever_it_holds(project):
    assert tally(run(project, python_suite("answer = lambda input: '<think>ok'"))) == (0, 1, 0)


def test_a_filter_that_refuses_every_call_is_not_green(project, cli, model_server):
    run_and_approve(project, folder := model_suite(3, checks=LAX))
    model_server.on_target = lambda call: says(stop_reason="refusal")
    assert "filter turned the request away" in cli("gate", folder, exit=5).output


def test_a_refusal_in_the_middle_of_a_conversation(project):
    folder = python_suite("answer = lambda input, session: input", checks=LAX)
    edit(folder, cases=[{"id": "a", "turns": ["[refused]", "fine"]}, {"id": "b", "turns": ["good", "fine"]}])
    assert tally(run(project, folder)) == (1, 1, 0)


def test_an_imported_row_may_lack_its_text(project):
    assert imported(project, "first", [row("c0", right=True) | {"output": ""}]).pass_rate == 1


def test_lint_names_a_case_that_only_forbids(project):
    cases = [{"id": "lax", "input": "a"}, {"id": "firm", "input": "b", "checks": [{"min_length": 3}]}]
    folder = scripted_suite(cases=cases, rubrics=[], checks=[*NEGATED, {"no_pii": True}, {"max_length": 600}])
    (found,) = [each for each in lint(project, folder)[1] if each.code == "no_positive_check"]
    assert found.message.endswith("1 case: lax.")


@pytest.mark.parametrize(
    ("output", "check", "expected"),
    [
        ("2½", {"near": 2}, (0, 1, 0)),
        ("2 ½ cups", {"near": 2.5}, (1, 0, 0)),
        ("-¾", {"near": -0.75}, (1, 0, 0)),
        ("10⁶", {"near": 10}, (0, 0, 1)),
        ("12 m²", {"near": 12}, (1, 0, 0)),
        ("a b", {"contains": "$expected"}, (0, 0, 1)),
        ("a b", {"contains_any": ["z", "$expected"]}, (0, 0, 1)),
        ("a b", {"regex": "$expected"}, (0, 0, 1)),
    ],
)
def test_fractions_are_read_whole_and_a_blank_expected_finds_nothing(project, output, check, expected):
    folder = scripted_suite(cases=[{"id": "a", "input": "a", "expected": " "}], checks=[check], rubrics=[])
    reply(folder, a=output)
    assert tally(run(project, folder)) == expected


def test_a_rescore_takes_a_corrected_expected_but_no_new_input(project):
    def cases(expected, other="b"):
        return [{"id": "a", "input": "a", "expected": expected}, {"id": "b", "input": other, "expected": "ok"}]

    folder = scripted_suite(cases=cases("ok"), checks=[{"equals": "$expected"}])
    first, made = run_and_approve(project, folder), run(project, folder)
    edit(folder, cases=cases("no"))
    assert (rescore(project, made).pass_rate, codes(project, made)) == (0.5, ["suite_changed"])
    assert samples(project, made)[0].output_hash == samples(project, run(project, folder))[0].output_hash
    edit(folder, cases=cases("no", "other"))
    assert "stale" in codes(project, rescore(project, first))


def test_loosening_a_module_that_the_agent_shares_with_a_check_needs_review(project):
    files = {"policy.py": "MOST = 1", "checks.py": "import policy\ncapped = lambda s: s['output'] <= policy.MOST"}
    agent = "import policy\nanswer = lambda input: policy.MOST"
    folder = python_suite(agent, files=files, checks=[{"python": "checks.py:capped"}])
    run_and_approve(project, folder)
    write(folder, {"policy.py": "MOST = 1000"})
    assert codes(project, run(project, folder)) == ["suite_changed"]


@pytest.mark.parametrize("target", [{"python": "agent.py:answer"}, {"command": ["sh", "-c", "head -1 ../.env"]}])
def test_a_setting_in_dot_env_makes_a_run_stale_and_a_new_key_does_not(project, cli, target):
    folder = suite_of(target, files={"agent.py": "answer = lambda input: open('../.env').readline()"})
    write(".", {".env": "PROMPT_KEY=ok\nMY_API_KEY=1"})
    made = run_and_approve(project, folder)
    write(".", {".env": "PROMPT_KEY=ok\nMY_API_KEY=2"})
    assert codes(project, made) == []
    write(".", {".env": "PROMPT_KEY=unseen-words"})
    assert codes(project, made) == ["stale"]
    assert b"unseen-words" not in ledger_bytes()
    assert run(project, folder, reuse=True).pass_rate == 0
    assert made.provenance.local["../.env"] not in Path("suite/baseline.json").read_text()
    assert made.provenance.local["../.env"] not in cli("show", made.id, "--json").stdout


def test_a_variable_in_the_targets_address_makes_a_run_stale(project, model_server, monkeypatch):
    monkeypatch.setenv("WHERE", model_server.url)
    made = run(project, model_suite(model={"base_url": "${WHERE}"}))
    assert "stale" not in codes(project, made)
    monkeypatch.setenv("WHERE", f"{model_server.url}/other")
    assert "stale" in codes(project, made)


def test_no_cache_asks_the_judge_again(project, cli, model_server):
    def judge_calls(*words):
        return json.loads(cli(*words, "--json").stdout)["judge_calls"]

    folder = model_suite(judged=True)
    assert [judge_calls("run", folder, *option) for option in ([], [], ["--no-cache"])] == [1, 0, 1]
    assert [judge_calls("rescore", "latest", *option) for option in ([], ["--no-cache"])] == [1, 2]


def test_a_run_that_only_crashed_cannot_be_approved(project):
    folder = write(scripted_suite(cases=2), {"agent.py": "answer = lambda input: {}['KEY']"})
    plan = plan_approval(project, run(project, folder))
    assert [reason.code for reason in plan.refusals(accept_regressions=True, waive=True)] == ["never_answered"]
