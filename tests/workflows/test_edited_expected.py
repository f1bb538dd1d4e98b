"""A failing label or a reject outlives an edit of the case's `expected`. A pass does not."""

from pathlib import Path

import pytest

from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.runs.rescore import rescore
from support.suites import edit, reply, run, run_and_approve, scripted_suite
from support.teams import checkout, codes, gate

BAD = "ok, whatever"


def expect(folder, expected, id="c0", input="c0"):
    edit(folder, cases=[{"id": id, "input": input, "expected": expected}])


def faulted(project, how, answer=BAD):
    expect(folder := scripted_suite(), "one")
    reply(folder, c0=answer, other=answer)
    made = run(project, folder)
    if how == "reject":
        decide(project, made, ["c0"], "reject")
    else:
        label(project, made, "c0", "polite", how)
    return folder, made


def is_stopped(project, made):
    return gate(project, made).review.run.pass_rate == 0 or "rejected" in codes(project, made)


@pytest.mark.parametrize("how", ["fail", "reject"])
def test_it_holds_here_and_in_a_clone_that_edits_it_again(project, how):
    folder, _ = faulted(project, how)
    expect(folder, "two", id="renamed")
    assert is_stopped(project, run(project, folder))
    reply(folder)
    run_and_approve(project, folder)
    clone, there = checkout("clone"), Path("clone/suite")
    expect(there, "three")
    assert not is_stopped(clone, run(clone, there))
    reply(there, c0=BAD)
    assert is_stopped(clone, run(clone, there))


@pytest.mark.parametrize("how", ["fail", "reject"])
def test_it_holds_through_a_rescore_and_after_it(project, how):
    folder, made = faulted(project, how)
    expect(folder, "two")
    assert is_stopped(project, rescore(project, made))
    assert is_stopped(project, run(project, folder))


def test_a_pass_and_another_input_start_afresh(project):
    folder, made = faulted(project, "fail", "ok, rude")
    label(project, made, "c0", "polite", "pass")
    expect(folder, "two")
    assert is_stopped(project, run(project, folder))
    folder, _ = faulted(project, "fail")
    expect(folder, "two", input="other")
    assert not is_stopped(project, run(project, folder))


def test_a_run_from_before_the_label_is_undecided(project):
    expect(folder := scripted_suite(), "one")
    reply(folder, c0=BAD)
    before = run(project, folder)
    expect(folder, "two")
    after = run_and_approve(project, folder)
    label(project, before, "c0", "polite", "fail")
    assert codes(project, after) == ["reviews_missed"]
