"""A case's number can fall without crossing the bar."""

import json
from pathlib import Path

import pytest

from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.review.labelling import label
from support.suites import IN_TURN, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, checkout, gate

JUDGE = "def judge(rubric, sample):\n    return int(sample['output'][-1])\n"
RUBRIC = {"question": "Polite?", "scale": {"1": "no", "5": "yes"}, "pass_at": 3}


def graded_suite(**replies):
    folder = write(scripted_suite(cases=2), {"judge.py": JUDGE, "rubrics/polite.yaml": RUBRIC})
    reply(folder, **replies)
    return folder


def test_a_gain_hides_no_fall_and_every_command_says_which_fell(project, cli):
    first = run_and_approve(project, folder := graded_suite(c0="ok 5", c1="ok 3"), repeats=10)
    reply(folder, c0="ok 3", c1="ok 5")
    assert "1 case regressed beyond noise: c0" in cli("gate", folder, exit=4).output
    assert "polite 5.00 to 3.00" in cli("diff", first.id, "latest").output
    assert "scores 3 on polite" in cli("explain", "latest").output
    assert "polite 5.00 to 3.00" in cli("report", "latest", "--markdown", "-").output
    (finding,) = json.loads(cli("blame", "latest", "--json").stdout)["findings"]
    assert (finding["cases"], [part["file"] for part in finding["parts"]]) == (["c0"], ["replies.json"])


def test_one_lower_sample_of_a_steady_agent_needs_a_review(project):
    run_and_approve(project, folder := graded_suite(c0="ok 5", c1="ok 4"), repeats=10)
    reply(folder, c0="ok 4", c1="ok 5")
    found = gate(project, run(project, folder))
    assert (found.verdict.outcome, found.review.comparison.by_id["c0"].move.shown_state) == ("review", "suspect")


def test_a_label_without_a_score_is_no_reason_to_deepen_the_baseline(project):
    made = run(project, folder := graded_suite(c0="ok 2", c1="ok 4"), repeats=5)
    label(project, made, "c0", "polite", "pass")
    approve_run(project, made)
    reply(folder, c0="ok 4")
    assert "means_unknown" not in [reason.code for reason in gate(project, run(project, folder)).verdict.reasons]


@pytest.mark.parametrize("settle", [True, False])
@pytest.mark.parametrize(("first", "verdict", "later"), [("ok 2", "pass", "ok 3"), ("ok, but wrong 5", "fail", None)])
def test_a_fix_of_a_labelled_output_is_protected_from_any_ledger(project, first, verdict, later, settle):
    made = run(project, folder := graded_suite(c0=first, c1="ok 4"), repeats=10)
    label(project, made, "c0", "polite", verdict)
    approve_run(project, made)
    clone, folder = checkout("clone", folder), Path("clone/suite")
    reply(folder, c0="ok 5", c1="ok 4")
    approve_run(clone, run(clone, folder, settle=settle))
    reply(folder, c0=later or first, c1="ok 4")
    assert gate(clone, run(clone, folder, settle=True)).review.comparison.by_id["c0"].move.state == "regressed"


def test_a_higher_score_from_a_person_raises_the_baseline_in_a_clone_too(project):
    made = run(project, folder := graded_suite(c0="ok 3", c1="ok 4"), repeats=5)
    label(project, made, "c0", "polite", 5)
    approve_run(project, made)
    reply(folder, c0="still ok 3")
    for each, suite in (project, folder), (checkout("clone"), "clone/suite"):
        scores = gate(each, run(each, suite)).review.comparison.scores
        assert [score.baseline.mean for score in scores if score.name == "polite"] == [4.5]


VARYING = """
import itertools, json, pathlib
calls = {}

def answer(input):
    replies = json.loads(pathlib.Path("replies.json").read_text())[input]
    return next(calls.setdefault(input, itertools.cycle(replies)))
"""


@pytest.mark.parametrize(("before", "after", "repeats"), [("4", "5", 1), ("34", "344", 10)])
def test_a_plain_runs_gain_is_approved_beside_a_noisy_case(project, before, after, repeats):
    folder, noisy = write(graded_suite(), {"agent.py": VARYING}), ["ok 2", "ok 5"]
    for scores, samples in (before, 10), (after, repeats):
        reply(folder, c0=[f"ok {score}" for score in scores], c1=noisy)
        made = run_and_approve(project, folder, repeats=samples)
    assert read_baseline(folder).cases["c0"].run == made.id


def test_one_lower_sample_of_a_steady_case_needs_a_review_beside_a_noisy_one(project):
    folder, noisy = write(graded_suite(), {"agent.py": VARYING}), ["ok 5", "ok 3"]
    reply(folder, c0=["ok 5"], c1=noisy)
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0=["ok 4"], c1=noisy)
    assert gate(project, run(project, folder)).review.comparison.by_id["c0"].move.shown_state == "suspect"


def test_cases_that_rose_a_little_hide_no_slide_beside_a_check(project):
    folder = write(scripted_suite(cases=12), {"judge.py": JUDGE, "rubrics/polite.yaml": RUBRIC, "agent.py": IN_TURN})
    reply(folder, **{f"c{n}": ["ok 5", "ok 4"] if n < 10 else ["ok 5"] for n in range(12)})
    run_and_approve(project, folder, repeats=10)
    reply(folder, **{f"c{n}": ["ok 4" if n < 5 else "ok 5"] for n in range(12)})
    assert gate(project, run(project, folder, settle=True)).verdict.outcome == "hold"


def test_a_steady_number_that_is_always_lower_has_stepped_though_it_varies(project):
    files = {"judge.py": "judge = lambda _, sample: float(sample['output'][3:])", "agent.py": IN_TURN}
    folder = write(scripted_suite(cases=12), files | {"rubrics/polite.yaml": RUBRIC})
    reply(folder, **(steady := {f"c{n}": ["ok 5"] for n in range(12)}))
    run_and_approve(project, folder, repeats=10)
    reply(folder, **steady | {"c0": ["ok 4.9", "ok 4.8"]})
    assert gate(project, run(project, folder, settle=True)).review.comparison.by_id["c0"].move.state == "regressed"


def test_an_approval_takes_the_numbers_of_a_case_that_stopped_varying(project):
    files = {"judge.py": "judge = lambda _, sample: float(sample['output'][3:])", "agent.py": IN_TURN}
    folder = write(scripted_suite(cases=2), files | {"rubrics/polite.yaml": RUBRIC})
    reply(folder, c0=["ok 3.2", "ok 5", "ok 3.8", "ok 4.4", "ok 4.1"], c1=["ok 5"])
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0=["ok 4.4"], c1=["ok 5"])
    run_and_approve(project, folder, settle=True)
    reply(folder, c0=["ok 3.8"], c1=["ok 5"])
    assert gate(project, run(project, folder, settle=True)).review.comparison.by_id["c0"].move.state == "regressed"


def test_deepening_replaces_an_earlier_versions_numbers(project, cli):
    files = {"judge.py": "judge = lambda _, sample: float(sample['output'][3:])", "agent.py": IN_TURN}
    folder = write(scripted_suite(cases=1), files | {"rubrics/polite.yaml": RUBRIC})
    for replies in ["ok 4.4"] * 4 + ["ok 3.8"], ["ok 4.4"]:
        reply(folder, c0=replies)
        run_and_approve(project, folder, settle=True)
    cli("baseline", "deepen", "suite")
    assert {number for each in read_baseline(folder).cases["c0"].scorecards for _, number in each.values} == {4.4}


def test_cases_that_pass_more_often_on_lower_numbers_lower_the_mean(project):
    folder = write(scripted_suite(cases=8), {"judge.py": JUDGE, "rubrics/polite.yaml": RUBRIC, "agent.py": IN_TURN})
    reply(folder, **{f"c{n}": ["ok 5", "ok 2"] for n in range(8)})
    run_and_approve(project, folder, repeats=10)
    reply(folder, **{f"c{n}": ["ok 3"] for n in range(8)})
    assert "score_dropped" in [each.code for each in gate(project, run(project, folder, settle=True)).verdict.reasons]


def test_a_python_judge_is_asked_about_each_of_two_rubrics_with_the_same_text(project):
    judge = "judge = lambda rubric, sample: int(sample['output'][-1]) if rubric['name'] == 'tone' else 5"
    files = {"judge.py": judge, "rubrics/polite.yaml": RUBRIC, "rubrics/tone.yaml": RUBRIC}
    reply(folder := write(scripted_suite(cases=1, rubrics=["polite", "tone"]), files), c0="ok 1")
    assert run(project, folder).pass_rate == 0


def test_a_few_very_low_numbers_hide_no_fall_of_the_good_ones(project):
    folder = write(scripted_suite(cases=4), {"judge.py": JUDGE, "rubrics/polite.yaml": RUBRIC, "agent.py": IN_TURN})
    others = {f"c{n}": ["ok 5"] for n in (1, 2, 3)}
    reply(folder, c0=["ok 5"] * 7 + ["ok 1"] * 3, **others)
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0=["ok 4"] * 7 + ["ok 1"] * 3, **others)
    assert gate(project, run(project, folder, settle=True)).review.comparison.by_id["c0"].move.state == "regressed"


def test_an_edit_of_the_judge_beside_one_of_the_agent_hides_no_fall(project, cli):
    run_and_approve(project, folder := graded_suite(c0="ok 5", c1="ok 5"), repeats=10)
    reply(write(folder, {"judge.py": f"{JUDGE}# A comment.\n"}), c0="ok 4", c1="ok 4")
    assert "To compare them first: evaldesk rescore" in cli("gate", folder, exit=3).output
    cli("rescore", "latest")
    assert "dropped from 5.00 to 4.00" in cli("gate", folder, "--run", "latest", exit=4).output
