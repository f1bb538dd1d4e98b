"""A fault that only people saw is not gone because the agent has found other words."""

from pathlib import Path

import pytest

from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.labelling import label
from support.suites import SCRIPTED_AGENT, edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, checkout, codes

LINGERS = ["faulted_before"]
AFRESH = """
import json, pathlib, time

def answer(input):
    return f'{json.loads(pathlib.Path("replies.json").read_text()).get(input, "ok")} {time.time_ns()}'
"""


def faulted(project, how, said="ok, whatever", agent=AFRESH, **options):
    """Gives the folder, with the faulted target in it, and the approved run."""
    approved = run_and_approve(project, folder := write(scripted_suite(cases=2), {"agent.py": agent}), settle=True)
    reply(folder, c0=said)
    made = run(project, folder, **options)
    decide(project, made, ["c0"], "reject") if how == "reject" else label(project, made, "c0", "polite", "fail")
    return folder, approved


def gated(project, folder):
    return codes(project, run(project, folder, settle=True))


@pytest.mark.parametrize("how", ["fail", "reject"])
def test_it_outlives_an_edit_until_an_approval_accepts_the_case(project, how):
    folder, _ = faulted(project, how)
    reply(folder)
    assert gated(project, folder) == []
    reply(folder, c0="ok, whatever you say")
    assert gated(project, folder) == LINGERS
    run_and_approve(project, folder, settle=True)
    reply(folder, c0="ok, and welcome")
    assert gated(project, folder) == []
    reply(folder, c0="ok, whatever")
    assert gated(project, folder) == LINGERS


@pytest.mark.parametrize("how", ["fail", "reject"])
def test_it_outlives_another_approval_of_the_approved_target_and_reaches_a_clone(project, how):
    folder, approved = faulted(project, how)
    approve_run(project, approved)
    assert gated(project, folder) == LINGERS
    assert gated(checkout("clone"), Path("clone/suite")) == LINGERS


def test_one_failed_sample_among_many_is_enough(project):
    folder, _ = faulted(project, "fail", repeats=10)
    assert codes(project, project.run("latest")) == gated(project, folder) == LINGERS


@pytest.mark.parametrize("how", ["fail", "reject"])
@pytest.mark.parametrize("said, agent", [("ok, rude", AFRESH), ("ok, whatever", SCRIPTED_AGENT)])
def test_an_edit_ends_one_that_the_judge_saw_or_that_a_steady_agent_no_longer_gives(project, how, said, agent):
    folder, _ = faulted(project, how, said, agent)
    reply(folder, c0="ok, and welcome")
    assert gated(project, folder) == []


def test_labels_on_the_approved_target_hold_no_edit_back(project):
    folder, _ = faulted(project, "fail")
    edit(folder, cases=[{"id": "c1", "input": "c1"}])
    reply(folder)
    run_and_approve(project, folder, settle=True)
    label(project, run(project, folder), "c1", "polite", "fail")
    reply(folder, c1="ok, and welcome")
    assert gated(project, folder) == []


def test_it_lingers_where_only_the_faulted_target_was_seen_to_vary(project):
    run_and_approve(project, folder := scripted_suite(cases=1), settle=True)
    decide(project, run(project, write(folder, {"agent.py": AFRESH})), ["c0"], "reject")
    assert gated(project, folder) == LINGERS
    assert codes(project, run(project, write(folder, {"agent.py": f"{AFRESH}# a comment"}))) == LINGERS
