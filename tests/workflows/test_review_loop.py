from functools import partial

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.background import Job
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.review.decisions import choices, decide, undo_decisions
from evaldesk.workflows.review.labelling import label, undo_label
from evaldesk.workflows.review.results import recent_runs
from evaldesk.workflows.runs.rescore import rescore_both
from evaldesk.workflows.runs.sampling import RunOptions, run_suite
from support.suites import reply, run, run_and_approve, scripted_suite, write


def gate(project, made):
    return gate_run(project, project.suite_of(made), made)


def states(project, made):
    changes = gate(project, made).review.comparison.changes
    return {change.id: change.move.state for change in changes if change.move.state != "unchanged"}


def test_a_regression_is_confirmed_accepted_and_approved(project):
    folder = scripted_suite()
    run_and_approve(project, folder, repeats=10)
    reply(folder, c1="no")
    candidate = run(project, folder, settle=True)

    gated = gate(project, candidate)
    assert gated.verdict.outcome == "review"
    assert gated.review.comparison.by_id["c1"].move.confirmed
    assert candidate.pass_rate == pytest.approx(5 / 6)
    with pytest.raises(EvaldeskError, match="must be accepted first: c1"):
        approve(project, plan_approval(project, candidate), "fine")

    decide(project, candidate, ["c1"], "accept")
    assert gate(project, candidate).verdict.outcome == "review"
    approve(project, plan_approval(project, candidate), "fine")
    assert gate(project, candidate).verdict.outcome == "pass"
    assert gate(project, run(project, folder, settle=True)).verdict.outcome == "pass"


def test_a_label_overrides_the_judge_until_undone(project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    reply(folder, c2="ok, not rude")
    candidate = run(project, folder)
    assert states(project, candidate) == {"c2": "regressed"}

    made = label(project, candidate, "c2", "polite", "pass")
    assert states(project, candidate) == {}
    assert recent_runs(project)[0].pass_rate == 1
    assert states(project, run(project, folder)) == {}

    undo_label(project, made)
    assert states(project, candidate) == {"c2": "regressed"}


def test_a_rubric_edit_rejudges_both_sides_without_the_agent(project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    reply(folder, c2="ok, not rude", c3="ok, curt")
    candidate = run(project, folder)
    write(folder, {"rubrics/polite.yaml": "question: Does it avoid being curt?"})
    assert gate(project, candidate).verdict.outcome == "undecided"

    rescored = rescore_both(project, candidate)
    assert rescored.progress.target_calls == 6
    assert states(project, candidate) == {"c3": "regressed"}
    assert "suite_changed" in [reason.code for reason in gate(project, candidate).verdict.reasons]


def test_undo_brings_back_the_earlier_decision(project):
    made = run(project, scripted_suite())
    decide(project, made, ["c0"], "reject")
    undo_decisions(project, decide(project, made, ["c0", "c1"], "accept"))
    assert choices(project, made) == {"c0": "reject"}


def test_a_run_in_the_background_lands_in_the_ledger(project):
    job = Job(project, partial(run_suite, project, project.load_suite(scripted_suite()), RunOptions(name="behind")))
    assert job.result().status == "complete"
    assert project.run("behind").pass_rate == 1


def test_reuse_sees_an_edit_to_a_file_that_the_agent_reads(project):
    folder = scripted_suite()
    run(project, folder)
    assert run(project, folder, reuse=True).progress.target_calls == 0
    reply(folder, c0="no")
    again = run(project, folder, reuse=True)
    assert (again.progress.target_calls, again.progress.failed) == (6, 1)
