"""What is learnt after an approval or a reject does not weaken it."""

from pathlib import Path

import pytest

from evaldesk.workflows.baselines.restore import restore_baseline
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.runs.rescore import rescore
from support.suites import edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, checkout, codes, gate

TAKES_TURNS = """
import itertools
replies = itertools.cycle(["ok, one", "ok, two"])

def answer(input):
    return next(replies)
"""


def two_versions(project, first, second, labelled_first=None):
    """The judge cannot tell them apart, so the first one's counts stay."""
    reply(folder := scripted_suite(cases=1), c0=first)
    earlier = run_and_approve(project, folder, settle=True)
    if labelled_first:
        label(project, earlier, "c0", "polite", labelled_first)
    reply(folder, c0=second)
    approved = run_and_approve(project, folder, settle=True)
    reply(folder, c0=first)
    return folder, earlier, approved


@pytest.mark.parametrize("labelled_first", [None, "pass"])
def test_failing_an_earlier_versions_output_does_not_lower_the_approved_one(project, labelled_first):
    folder, earlier, _ = two_versions(project, "ok, whatever", "ok", labelled_first)
    label(project, earlier, "c0", "polite", "fail")
    assert codes(project, run(project, folder, settle=True)) == ["regressed"]
    reply(folder, c0="ok")
    run_and_approve(project, folder, settle=True)
    clone, there = checkout("clone"), Path("clone/suite")
    reply(there, c0="ok, whatever")
    assert codes(clone, run(clone, there, settle=True)) == ["regressed"]


def test_passing_the_approved_output_raises_counts_that_were_an_earlier_versions(project):
    folder, _, approved = two_versions(project, "ok, rude", "ok, not rude")
    label(project, approved, "c0", "polite", "pass")
    assert codes(project, run(project, folder, settle=True)) == ["regressed"]


@pytest.mark.parametrize("later", ["label", "check"])
def test_a_reject_keeps_its_outputs_when_one_of_them_fails_later(project, later):
    folder = write(scripted_suite(cases=1), {"agent.py": TAKES_TURNS})
    decide(project, made := run(project, folder, repeats=2), ["c0"], "reject")
    if later == "label":
        label(project, made, "c0", "polite", "fail", sample=1)
    else:
        edit(folder, checks=[{"contains": "one"}])
        rescore(project, made)
    assert "rejected" in codes(project, run(project, folder))


def test_a_pass_of_the_approved_output_is_said_to_be_missing_and_outlives_a_restore(project):
    reply(folder := scripted_suite(cases=1), c0="ok, not rude")
    approved = run_and_approve(project, folder, settle=True)
    label(project, approved, "c0", "polite", "pass")
    assert [each.code for each in gate(project, approved).verdict.reasons] == ["reviews_not_shared"]
    reply(folder, c0="ok")
    run_and_approve(project, folder, repeats=11)
    restore_baseline(project, project.load_suite(folder), "previous", "Rolled back")
    clone, there = checkout("clone"), Path("clone/suite")
    reply(there, c0="ok, rude")
    assert codes(clone, run(clone, there, settle=True)) == ["regressed"]


def test_failing_the_approved_output_hides_no_fall_that_the_judge_sees(project):
    approved = run_and_approve(project, folder := scripted_suite(cases=1), settle=True)
    label(project, approved, "c0", "polite", "fail")
    assert codes(project, run(project, folder, settle=True)) == []
    reply(folder, c0="ok, rude")
    assert codes(project, run(project, folder, settle=True)) == ["regressed"]


def graded_suite(question="Is it good?"):
    """The judge gives the number that ends the reply."""
    rubric = {"question": question, "scale": {str(step): f"step {step}" for step in range(1, 6)}, "pass_at": 4}
    judge = "judge = lambda rubric, sample: int(sample['output'][-1])"
    return write(scripted_suite(cases=1), {"rubrics/polite.yaml": rubric, "judge.py": judge})


def labelled(project, folder, said, *marks):
    reply(folder, c0=said)
    made = run(project, folder, settle=True)
    for reviewer, mark in zip("abc", marks, strict=False):
        label(project, made, "c0", "polite", mark, by=reviewer)
    return made


@pytest.mark.parametrize(
    "old, old_marks, new, new_marks, regressed",
    [
        ("ok 5", [], "ok, now 5", [4, 1], True),
        ("ok 5", [], "ok, now 5", ["pass", 1], True),
        ("ok 5", [], "ok, now 5", ["pass", "pass", 1], True),
        ("ok 2", [3, 5], "ok, now 2", [], True),
        ("ok 5", ["fail"], "ok, now 1", ["fail"], True),
        ("ok 5", ["fail"], "ok, now 5", [1], True),
        ("ok 5", ["fail"], "ok, now 5", [3], False),
        ("ok 5", [4, 1], "ok 5", [], False),
        ("ok 5", ["fail"], "ok 5", [], False),
    ],
)
def test_a_tie_or_a_bare_fail_hides_no_fall_in_the_score(project, old, old_marks, new, new_marks, regressed):
    approve_run(project, labelled(project, folder := graded_suite(), old, *old_marks))
    labelled(project, folder, new, *new_marks)
    assert ("regressed" in codes(project, run(project, folder, settle=True))) == regressed


def test_a_passing_score_under_the_judges_outlives_a_new_wording(project):
    labelled(project, graded_suite(), "ok, worse 5", 4)
    approve_run(project, labelled(project, folder := graded_suite("Is it very good?"), "ok 5"))
    assert "regressed" in codes(project, labelled(project, folder, "ok, worse 5"))


def test_a_failing_score_under_another_wording_never_raises_the_judges(project):
    labelled(project, graded_suite(), "ok, worse 1", 2)
    approve_run(project, labelled(project, folder := graded_suite("Is it very good?"), "ok 2"))
    assert "regressed" in codes(project, labelled(project, folder, "ok, worse 1"))


def test_a_failure_under_another_wording_lowers_the_bar_only_for_its_own_output(project):
    labelled(project, graded_suite(), "ok 5", 1)
    approve_run(project, labelled(project, folder := graded_suite("Is it very good?"), "ok 5"))
    assert "regressed" not in codes(project, labelled(project, folder, "ok 5"))
    assert "regressed" in codes(project, labelled(project, folder, "ok, worse 2", 2))


def test_a_suspended_score_of_the_baseline_is_named(project):
    labelled(project, graded_suite(), "ok 4", 5)
    approve_run(project, labelled(project, folder := graded_suite("Is it very good?"), "ok 4"))
    reasons = gate(project, labelled(project, folder, "ok, now 4")).verdict.reasons
    assert "labels_unconfirmed" in [each.code for each in reasons]


@pytest.mark.parametrize(
    "decisions, stands",
    [
        ([(0, "accept"), (1, "reject"), (0, None)], True),
        ([(1, "reject"), (0, "accept"), (0, None)], True),
        ([(0, "reject"), (0, "accept"), (1, "reject"), (0, None)], True),
        ([(1, "reject"), (0, "accept")], False),
        ([(1, "reject"), (0, None)], False),
        ([(1, "reject"), (1, "accept"), (1, None)], False),
    ],
)
def test_withdrawing_an_accept_lifts_no_reject_of_another_run(project, decisions, stands):
    folder = scripted_suite(cases=1)
    runs = [run(project, folder), run(project, folder)]
    for which, choice in decisions:
        decide(project, runs[which], ["c0"], choice)
    assert ("rejected" in codes(project, run(project, folder))) == stands


def test_renaming_a_case_whose_approved_output_was_failed_is_no_regression(project):
    label(project, run_and_approve(project, folder := scripted_suite(cases=1), settle=True), "c0", "polite", "fail")
    edit(folder, cases=[{"id": "renamed", "input": "c0"}])
    assert codes(project, run(project, folder, settle=True)) == ["suite_changed"]
