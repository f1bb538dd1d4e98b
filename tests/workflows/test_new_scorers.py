"""Counts outlive an edit that their scorers did not notice, but a new scorer must read the approved agent."""

import pytest

from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.baselines.approve import plan_approval
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.runs.rescore import rescore_both
from support.suites import IN_TURN, edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, codes, commit, gate, git

FLAKY = ["ok"] * 9 + ["no"]


def second_version(project, first, second, **settings):
    """Approved on few samples. The other case is flaky, so that a gain may be luck."""
    folder = write(scripted_suite(cases=2, **settings), {"agent.py": IN_TURN})
    reply(folder, c0=first, c1=FLAKY)
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0=second, c1=FLAKY)
    return folder, run_and_approve(project, folder)


def state(project, made):
    return gate(project, made).review.comparison.by_id["c0"].move.state


@pytest.mark.parametrize("checks", [["ok", "please"], ["please"]])
def test_a_check_for_what_was_already_fixed_catches_its_return(project, checks):
    folder, approved = second_version(project, ["ok"], ["ok, please"], rubrics=[])
    edit(folder, checks=[{"contains": word} for word in checks])
    approve_run(project, rescore_both(project, approved), accept_regressions=True)
    reply(folder, c0=["ok"], c1=FLAKY)
    assert state(project, run(project, folder, settle=True)) == "regressed"


def test_a_break_that_comes_with_an_edited_check_is_held_against_the_approved_agent(project):
    folder, _ = second_version(project, ["ok"], ["ok, please"])
    edit(folder, checks=[{"contains": "please"}])
    reply(folder, c0=["ok"], c1=FLAKY)
    assert state(project, run(project, folder, settle=True)) == "regressed"


def test_a_gate_after_an_edited_check_renews_the_counts_in_full(project):
    folder, _ = second_version(project, ["ok", "ok, please"], ["ok, please"])
    edit(folder, checks=[{"contains": "please"}])
    made = run_and_approve(project, folder, settle=True)
    case = read_baseline(folder).cases["c0"]
    assert (case.run, case.depth, {each.failed for each in case.scorecards}) == (made.id, 10, {frozenset()})


def test_a_case_that_seldom_passed_is_taken_as_fixed_and_a_flakier_one_is_named(project):
    folder, approved = second_version(project, ["ok"] * 3 + ["no"] * 7, ["ok"])
    assert read_baseline(folder).cases["c0"].run == approved.id
    reply(folder, c0=["ok", "no"], c1=FLAKY)
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0=["ok"], c1=FLAKY)
    warnings = plan_approval(project, run(project, folder)).warnings
    assert [(each.code, each.cases) for each in warnings] == [("gains_unknown", ("c0",))]


def test_a_corrected_helper_of_a_check_renews_the_case_that_it_failed(project):
    folder = write(scripted_suite(cases=2, checks=[{"python": "check.py:fine"}]), {"agent.py": IN_TURN})
    write(folder, {"check.py": "import words\nfine = lambda sample: sample['output'] in words.FINE"})
    reply(folder, c0=["yes"], c1=FLAKY)
    for fine, repeats in (["ok"], 10), (["ok", "yes"], 1):
        run_and_approve(project, write(folder, {"words.py": f"FINE = {fine}"}), repeats=repeats)
    reply(folder, c0=["no"], c1=FLAKY)
    assert codes(project, run(project, folder, settle=True)) == ["regressed"]


def test_a_label_that_leaves_no_number_to_compare_is_remarked_on(project):
    rubric = {"question": "Polite?", "scale": {"1": "no", "5": "yes"}, "pass_at": 3}
    judge = "judge = lambda rubric, sample: 5 if sample['output'] == 'ok' else 2"
    folder = write(scripted_suite(cases=2), {"judge.py": judge, "rubrics/polite.yaml": rubric})
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0="ok then")
    label(project, made := run(project, folder), "c0", "polite", "pass")
    assert [each.cases for each in gate(project, made).verdict.reasons if each.code == "judge_overruled"] == [("c0",)]


def graded(**settings):
    """The judge's score is the output's last digit."""
    rubric = {"question": "Polite?", "scale": {"1": "no", "5": "yes"}, "pass_at": 3}
    files = {"judge.py": "judge = lambda rubric, sample: int(sample['output'][-1])", "rubrics/polite.yaml": rubric}
    folder = write(scripted_suite(cases=2, **settings), files)
    reply(folder, c0="ok 3", c1="ok 5")
    return folder, rubric


@pytest.mark.parametrize(("reworded", "improved"), [(1, 1), (1, 3), (3, 1)])
def test_a_gain_on_a_scorer_with_few_samples_is_approved(project, reworded, improved):
    folder, rubric = graded()
    run_and_approve(project, folder, repeats=10)
    run_and_approve(project, write(folder, {"rubrics/polite.yaml": rubric | {"question": "Kind?"}}), repeats=reworded)
    reply(folder, c0="ok 4", c1="ok 5")
    run_and_approve(project, folder, repeats=improved)
    reply(folder, c0="ok 3", c1="ok 5")
    assert state(project, run(project, folder, settle=True)) == "regressed"


def test_a_failing_label_without_a_score_hides_no_later_fall(project):
    folder, _ = graded()
    label(project, approved := run_and_approve(project, folder, repeats=10), "c1", "polite", "fail")
    assert codes(project, approved) == []
    reply(folder, c0="ok 3", c1="ok 1")
    assert "regressed" in codes(project, run(project, folder, settle=True))


@pytest.mark.parametrize(("question", "warned"), [("Polite?", False), ("Kind?", True)])
def test_an_approval_says_when_failing_labels_stop_applying(project, question, warned):
    folder, rubric = graded()
    label(project, run_and_approve(project, folder), "c1", "polite", "fail")
    edit(write(folder, {"rubrics/kind.yaml": rubric | {"question": question}}), rubrics=["kind"])
    plan = plan_approval(project, run(project, folder))
    assert ("labels_orphaned" in [each.code for each in plan.warnings]) == warned


@pytest.mark.parametrize(("allowed", "found"), [("ok, known", []), ("ok, known\nok, new", ["suite_changed"])])
def test_a_file_that_a_check_reads_only_on_a_failure_cannot_be_loosened_unseen(project, allowed, found):
    check = "fine = lambda sample: sample['output'] == 'ok' or sample['output'] in open('allowed.txt').read()"
    folder = scripted_suite(cases=2, checks=[{"python": "check.py:fine"}])
    git(write(folder, {"check.py": check, "allowed.txt": "ok, known"}), "init")
    commit(folder)
    run_and_approve(project, folder, repeats=5)
    reply(write(folder, {"allowed.txt": allowed}), c0=allowed.splitlines()[-1])
    assert codes(project, run(project, folder, settle=True)) == found


def test_an_old_pass_without_a_score_does_not_stand_in_for_an_approved_gain(project):
    folder, _ = graded()
    reply(folder, c0="ok 2", c1="ok 5")
    label(project, first := run(project, folder, settle=True), "c0", "polite", "pass")
    approve_run(project, first)
    reply(folder, c0="ok 5", c1="ok 5")
    run_and_approve(project, folder, settle=True)
    reply(folder, c0="ok 2", c1="ok 5")
    back = run(project, folder, settle=True)
    assert codes(project, back) == ["means_unknown"]
    approve_run(project, back)
    assert codes(project, run(project, folder, settle=True)) == []
