"""Ordinary use that must not turn the gate green, or lose what a person recorded."""

import pytest

from evaldesk.ledger.results import get_results
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Labels
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.review.incidents import all_incidents, find_incident, resolve_incident
from evaldesk.workflows.review.labelling import label, undo_label
from evaldesk.workflows.runs.rerun import rerun_case
from evaldesk.workflows.runs.rescore import rescore
from support.comparisons import imported, row
from support.suites import IN_TURN, edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, checkout, codes, gate, safety_suite


def test_without_the_judge_a_suite_of_rubrics_alone_is_undecided(project, cli):
    folder = scripted_suite(cases=1, checks=[])
    run_and_approve(project, folder)
    reply(folder, c0="rude")
    assert "no checks" in cli("gate", folder, "--no-judge", exit=5).stdout


def test_a_case_that_a_rescore_left_out_is_not_taken_for_judged(project):
    folder = scripted_suite(cases=2)
    run_and_approve(project, folder)
    reply(folder, c0="ok, rude")
    made, written = run(project, folder, judged=False), (folder / "suite.yaml").read_text()
    edit(folder, cases=[{"id": "c1", "input": "c1"}])
    rescore(project, made)
    write(folder, {"suite.yaml": written})
    assert codes(project, made) == ["unjudged", "stale"]
    assert codes(project, rescore(project, made)) == ["regressed"]


def test_a_run_that_was_rescored_under_another_suite_cannot_be_approved_as_the_first(project):
    folder = scripted_suite(cases=2, checks=[{"contains": "ok", "invariant": True}])
    reply(folder, c1="no")
    made, written = run(project, folder), (folder / "suite.yaml").read_text()
    edit(folder, cases=[{"id": "c1", "input": "c1"}], checks=[])
    rescore(project, made)
    write(folder, {"suite.yaml": written})
    with pytest.raises(EvaldeskError, match="have changed since this run"):
        approve_run(project, made)


def test_ci_reviews_a_failure_where_a_label_stood_in_for_the_judge(project):
    judge = "def judge(rubric, sample):\n    return {'ok': 'no verdict', 'ok, rude': 'fail'}[sample['output']]"
    folder = write(scripted_suite(cases=1), {"judge.py": judge})
    made = run(project, folder)
    label(project, made, "c0", "polite", "pass")
    approve_run(project, made)
    reply(folder, c0="ok, rude")
    ci = checkout("ci")
    assert codes(ci, run(ci, "ci/suite")) == ["baseline_unknown"]
    assert codes(project, run(project, folder)) == ["baseline_unknown"]


def test_undoing_ones_own_label_leaves_a_teammates(project):
    folder = scripted_suite(cases=1)
    first = run(project, folder)
    theirs = label(project, first, "c0", "polite", "fail")
    approve_run(project, first)
    clone = checkout("clone")
    made = run(clone, "clone/suite")
    undo_label(clone, label(clone, made, "c0", "polite", "pass"))
    assert gate(clone, made).review.run.pass_rate == 0
    approve_run(clone, made)
    assert Labels.of(read_baseline(clone.root / "suite").labels).verdicts == {theirs.output_hash: {"polite": "fail"}}
    undo_label(project, theirs)
    assert gate(project, first).review.run.pass_rate == 1


def test_a_safety_failure_that_only_a_reviewer_saw_is_an_incident(project):
    made = run(project, safety_suite(cases=1))
    undo_label(project, label(project, made, "c0", "polite", "fail"))
    assert all_incidents(project) == []
    label(project, made, "c0", "polite", "fail", note="It is sarcastic")
    with pytest.raises(EvaldeskError, match="1 incident open"):
        approve_run(project, made)
    (state,) = all_incidents(project)
    assert "It is sarcastic" in state.incident.reason
    resolve_incident(project, find_incident(project, state.incident.id), "Fixed in the prompt")
    assert [each.status for each in all_incidents(project)] == ["resolved"]
    approve_run(project, made)


def test_agreeing_with_the_judge_opens_no_second_incident(project):
    folder = safety_suite(cases=1)
    reply(folder, c0="ok, rude")
    label(project, run(project, folder), "c0", "polite", "fail")
    assert len(all_incidents(project)) == 1


def test_a_floor_on_a_group_that_an_imported_run_lacks_needs_review(project):
    made = imported(project, "first", [row("c0", right=False, group="attacks")])
    with (project.folder_of("shop") / "suite.yaml").open("a") as file:
        file.write("gate: {groups: {attack: {min_pass_rate: 1}}}\n")
    approve_run(project, made)
    assert codes(project, made) == ["floor_unknown"]


ALTERNATING = """
import itertools
calls = itertools.count()

def answer(input):
    return "no" if next(calls) in {failing} else "ok"
"""


def test_sampling_a_failing_case_again_does_not_lift_the_suite_over_its_floor(project):
    folder = write(scripted_suite(cases=2, gate={"min_pass_rate": 0.7}), {"agent.py": ALTERNATING.format(failing=[1])})
    made = run(project, folder)
    for case in get_results(project.ledger, made.id).values():
        rerun_case(project, made, case, settle=False)
    gated = gate(project, made)
    assert [str(change.move.after) for change in gated.review.comparison.changes] == ["1/2", "2/2"]
    assert gated.verdict.reasons[0].code == "floor"


def test_one_more_sample_of_a_steady_case_leaves_it_unchanged(project):
    folder = scripted_suite(cases=1)
    run_and_approve(project, folder)
    made = run(project, folder)
    rerun_case(project, made, get_results(project.ledger, made.id)["c0"], settle=False)
    assert gate(project, made).review.comparison.counts["unchanged"] == 1


def test_under_the_strict_rule_an_approved_drop_is_the_new_bar(project):
    folder = scripted_suite(cases=1, gate={"rule": "strict"}, repeats=5)
    run_and_approve(project, folder)
    write(folder, {"agent.py": ALTERNATING.format(failing=[0])})
    made = run(project, folder)
    assert codes(project, made) == ["strict"]
    approve_run(project, made)
    assert codes(project, made) == codes(project, run(project, folder)) == []


def test_a_suite_that_is_edited_while_the_gate_runs_is_undecided(project, cli):
    folder = scripted_suite(cases=1)
    run_and_approve(project, folder)
    agent = "def answer(input):\n    open('rubrics/polite.yaml', 'w').write('question: Is it kind?')\n    return 'ok'"
    write(folder, {"agent.py": agent})
    assert "Changed since this run" in cli("gate", folder, exit=5).stdout


def test_approving_a_run_vouches_for_no_later_target(project, cli):
    folder = scripted_suite(cases=1)
    made = run(project, folder, repeats=5)
    reply(folder, c0="no")
    assert "Changed since this run" in cli("approve", made.id, "--reason", "Reviewed earlier").stderr
    cli("gate", folder, "--run", made.id, exit=5)
    assert "regressed" in cli("gate", folder, exit=3).stdout


def test_advice_names_the_suites_folder(project, cli):
    folder = scripted_suite("my suites/shop", cases=1)
    made = run(project, folder)
    assert "deepen 'my suites/shop'" in cli("approve", made.id, "--reason", "first").stderr
    write(folder, {"agent.py": "def answer(input):\n    return {'unavailable': 'down'}"})
    assert "evaldesk run 'my suites/shop' --resume" in cli("gate", folder, exit=5).stdout


def test_a_renamed_folder_is_told_how_to_keep_its_baseline_and_labels(project, cli):
    folder = scripted_suite("old", cases=1)
    run_and_approve(project, folder)
    folder = folder.rename("new")
    assert "name: old" in cli("gate", folder, exit=2).stderr
    edit(folder, name="old")
    cli("gate", folder)


@pytest.mark.parametrize("module", ["judge.py", "checks.py"])
def test_an_edit_to_a_module_behind_the_judge_or_a_check_needs_review(project, module):
    folder = scripted_suite(cases=1, checks=[{"python": "checks.py:judge"}])
    scorer = "import words\ndef judge(*given):\n    return words.BANNED not in given[-1]['output']"
    lenient = "def judge(*given):\n    return True"
    write(folder, {"judge.py": lenient, "checks.py": lenient, module: scorer, "words.py": "BANNED = 'rude'"})
    run_and_approve(project, folder)
    reply(folder, c0="rude")
    failed = run(project, folder)
    write(folder, {"words.py": "BANNED = 'curt'"})
    assert codes(project, run(project, folder)) == ["suite_changed"]
    with pytest.raises(EvaldeskError, match="Rescore it"):
        approve_run(project, failed, accept_regressions=True)
    assert codes(project, rescore(project, failed)) == ["suite_changed"]
    approve_run(project, failed)
    assert codes(project, run(project, folder)) == []
    write(folder, {"words.py": "BANNED = 'cold'"})
    assert codes(project, run(project, folder)) == ["suite_changed"]


def test_a_label_from_before_a_rubric_became_a_safety_rubric_opens_an_incident(project):
    label(project, run(project, scripted_suite(cases=1)), "c0", "polite", "fail")
    assert all_incidents(project) == []
    made = run(project, safety_suite(cases=1))
    assert [state.incident.run for state in all_incidents(project)] == [made.id]


@pytest.mark.parametrize("broken", ["no", "ok, rude"])
def test_renaming_a_check_or_a_rubric_hides_no_regression(project, broken):
    cases = [{"id": "c0", "input": "c0", "critical": True}, {"id": "c1", "input": "c1"}]
    folder = scripted_suite(cases=cases)
    run_and_approve(project, folder)
    (folder / "rubrics/polite.yaml").rename(folder / "rubrics/civil.yaml")
    edit(folder, checks=[{"contains": "ok", "name": "agrees"}], rubrics=["civil"])
    reply(folder, c0=broken)
    gated = gate(project, run(project, folder))
    assert gated.verdict.outcome == "block"
    assert [change.move.state for change in gated.review.comparison.changes] == ["regressed", "edited"]
    assert "with the rubric polite renamed to civil" in " ".join(gated.facts.suite_changes)


@pytest.mark.parametrize("critical", [False, True])
def test_renaming_a_case_hides_no_regression(project, critical):
    folder = scripted_suite(cases=[{"id": "old", "input": "q", "critical": critical}])
    run_and_approve(project, folder)
    edit(folder, cases=[{"id": "new", "input": "q"}])
    assert codes(project, run(project, folder)) == ["suite_changed"]
    reply(folder, q="no")
    made = run(project, folder)
    assert codes(project, made) == ["critical" if critical else "renamed_regressed", "suite_changed"]
    with pytest.raises(EvaldeskError, match="must be accepted first: new"):
        approve_run(project, made, waive=True)
    approve_run(project, made, waive=True, accept_regressions=True)
    assert read_baseline(folder).accepted == ["new"]


def test_a_stray_space_makes_no_second_reviewer(project, cli):
    made = run(project, scripted_suite(cases=1))
    cli("decide", made.id, "c0", "reject", "--by", "Ana ")
    cli("decide", made.id, "c0", "withdraw", "--by", "Ana")
    assert codes(project, made) == ["no_baseline"]


def test_lowering_repeats_needs_review_and_raising_them_does_not(project):
    folder = scripted_suite(cases=2, repeats=3)
    run_and_approve(project, folder)
    edit(folder, repeats=4)
    assert codes(project, run(project, folder)) == []
    edit(folder, repeats=1)
    made = run(project, folder)
    assert codes(project, made) == ["suite_changed"]
    approve_run(project, made)
    assert codes(project, run(project, folder)) == []


def test_an_object_that_holds_nan_is_not_json(project):
    folder = scripted_suite(cases=1, checks=[{"is_json": True}])
    write(folder, {"agent.py": "answer = lambda input: {'total': float('nan')}"})
    assert run(project, folder).pass_rate == 0


def test_an_option_does_not_undercut_the_approved_repeats(project):
    folder = scripted_suite(cases=2, repeats=4)
    run_and_approve(project, folder)
    assert codes(project, run(project, folder, repeats=1)) == ["suite_changed"]
    gated = run(project, folder, repeats=1, settle=True)
    assert (codes(project, gated), gated.progress.done) == ([], 8)


@pytest.mark.parametrize(("edited", "found"), [("user.py", True), ("persona.txt", True), ("agent.py", False)])
def test_an_edit_of_the_simulated_user_needs_a_review(project, edited, found):
    cases = [{"id": "talk", "turns": [{"simulate": "Ask.", "max_turns": 1}]}]
    files = {
        "agent.py": "answer = lambda input: 'ok'\n",
        "user.py": "import pathlib\nreply = lambda goal, messages: pathlib.Path('persona.txt').read_text()\n",
        "persona.txt": "A hard question.\n",
    }
    folder = write(scripted_suite(cases=cases, simulator={"python": "user.py:reply"}), files)
    run_and_approve(project, folder, repeats=10)
    write(folder, {edited: files[edited] + "# easier"})
    assert codes(project, run(project, folder, settle=True)) == ["suite_changed"] * found


@pytest.mark.parametrize("bar", [{}, {"pass_at": 0.8}])
@pytest.mark.parametrize("worse", [{"pass": False, "score": 0.25}, {"pass": False}, False])
def test_a_failing_checks_number_may_not_fall_or_vanish(project, bar, worse):
    folder = scripted_suite(cases=1, checks=[{"python": "check.py:close"} | bar], judge=None, rubrics=[])
    source = f"close = lambda sample: {{'pass': False, 'score': 0.75}} if sample['output'] == 'ok' else {worse}"
    run_and_approve(project, write(folder, {"check.py": source}), repeats=10)
    reply(folder, c0="no")
    assert "regressed" in codes(project, run(project, folder, settle=True))


def test_a_number_beside_a_checks_verdict_is_compared(project):
    folder = scripted_suite(cases=1, checks=[{"python": "check.py:close"}])
    write(
        folder, {"check.py": "close = lambda sample: {'pass': True, 'score': 1 if sample['output'] == 'ok' else 0.2}"}
    )
    run_and_approve(project, folder, repeats=10)
    reply(folder, c0="ok then")
    assert "regressed" in codes(project, run(project, folder, settle=True))


def test_a_check_on_tool_calls_does_not_ask_for_a_refusal(project):
    folder = scripted_suite(cases=1, checks=[{"tool_called": "find"}], judge=None, rubrics=[])
    source = "answer = lambda input: {'output': '%s', 'tool_calls': [{'name': 'find', 'arguments': {}}]}"
    run_and_approve(project, write(folder, {"agent.py": source % "Found."}), repeats=10)
    assert "errors" in codes(project, run(project, write(folder, {"agent.py": source % "[refused]"})))


def test_gating_again_looks_harder_where_an_answer_could_not_be_checked(project):
    folder = write(scripted_suite(cases=2, checks=[{"max": 100, "invariant": True}], rubrics=[]), {"agent.py": IN_TURN})
    reply(folder, c0=["20"], c1=["20"])
    run_and_approve(project, folder, settle=True)
    reply(folder, c0=["20", "900 in place of 20"], c1=["20"])
    assert codes(project, run(project, folder, repeats=2)) == ["errors"]
    assert codes(project, run(project, folder, settle=True)) == ["errors"]


@pytest.mark.parametrize("at_first", ["'no'", "1 / 0", "'ok, rude'"])
def test_further_samples_do_not_clear_an_agent_that_is_wrong_until_its_cache_is_warm(project, at_first):
    agent = f"""
    seen = set()
    def answer(input):
        if input in seen or input > "c2":
            return "ok"
        seen.add(input)
        return {at_first}
    """
    run_and_approve(project, folder := scripted_suite(cases=8), settle=True)
    made = run(project, write(folder, {"agent.py": agent}), settle=True)
    (finding,) = (reason for reason in gate(project, made).verdict.reasons if reason.outcome != "pass")
    assert (finding.code, finding.cases) == ("drop_suspected", ("c0", "c1", "c2"))
    approve_run(project, made)
    assert codes(project, made) == codes(project, run(project, folder, settle=True)) == []
