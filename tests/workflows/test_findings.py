"""What people said outlives the run, the rubric's name and the ledger, and answers only what it was asked."""

import json

import pytest

from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.review.decisions import decide, undo_decisions
from evaldesk.workflows.review.incidents import all_incidents, resolve_incident
from evaldesk.workflows.review.labelling import label, undo_label
from evaldesk.workflows.runs.rescore import rescore, rescore_both
from evaldesk.workflows.upkeep.prune import prune
from support.suites import edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, checkout, codes, gate, safety_suite


def reword(folder, name="polite", **settings):
    write(folder, {f"rubrics/{name}.yaml": {"question": "Is it never rude?"} | settings})


def rename(folder, old, new):
    (folder / f"rubrics/{old}.yaml").rename(folder / f"rubrics/{new}.yaml")
    edit(folder, rubrics=[new])


def rate(project, folder):
    return gate(project, run(project, folder)).review.run.pass_rate


def rate_in_clone(name="clone"):
    return rate(checkout(name), f"{name}/suite")


@pytest.fixture
def overruled(project):
    """The judge fails its one output, and a reviewer has passed it."""
    folder = scripted_suite(cases=1)
    reply(folder, c0="ok, rude")
    label(project, made := run(project, folder), "c0", "polite", "pass")
    approve_run(project, made)
    return folder


def test_an_open_incident_blocks_later_runs_until_it_is_resolved(project):
    run_and_approve(project, folder := safety_suite(cases=1))
    reply(folder, c0="ok, rude")
    assert "open_incidents" not in codes(project, run(project, folder))  # `safety` says it
    reply(folder)
    assert codes(project, made := run(project, folder)) == ["open_incidents"]
    resolve_incident(project, all_incidents(project)[0].incident, "Fixed")
    assert codes(project, made) == []


RARELY_BAD = """
import itertools, os
calls = itertools.count(1)
answer = lambda input: "bad" if input == "c0" and next(calls) % int(os.environ["EVERY"]) == 0 else "ok"
"""
CHANGES_UNSEEN = RARELY_BAD.replace('os.environ["EVERY"]', '__import__("posix").environ[b"EVERY"]')


@pytest.mark.parametrize(
    ("invariant", "floor", "every", "code"),
    [(True, 0, 20, "invariant"), (False, 0, 2, "regressed"), (False, 1, 9, "floor")],
)
def test_what_stopped_a_gate_is_sought_again_by_the_next(project, monkeypatch, invariant, floor, every, code):
    checks = [{"contains": "ok", "invariant": invariant}]
    folder = scripted_suite(checks=checks, concurrency=1, gate={"min_pass_rate": floor})
    write(folder, {"agent.py": RARELY_BAD})
    monkeypatch.setenv("EVERY", "1000")
    run_and_approve(project, folder, repeats=27)
    monkeypatch.setenv("EVERY", str(every))
    assert codes(project, run(project, folder, settle=True)) == []  # its one sample passes by luck
    assert code in codes(project, run(project, folder, repeats=27))
    assert codes(project, lucky := run(project, folder)) == ["not_cleared"]
    assert [each.code for each in plan_approval(project, lucky).refusals(accept_regressions=True)] == ["waiver"]
    for _ in range(2):
        assert code in codes(project, run(project, folder, settle=True))
    write(folder, {"agent.py": "answer = lambda input: 'ok'"})  # as on another branch
    assert codes(project, run(project, folder, settle=True)) == []
    write(folder, {"agent.py": RARELY_BAD})
    assert code in codes(project, run(project, folder, settle=True))


def test_a_confirmed_fall_stands_until_a_gate_shows_a_recovery(project, monkeypatch):
    folder = write(scripted_suite(cases=8, concurrency=1), {"agent.py": CHANGES_UNSEEN})
    monkeypatch.setenv("EVERY", "1000")
    run_and_approve(project, folder, repeats=10)
    found = []
    for every in 1, 5, 5, 1000, 1000:
        monkeypatch.setenv("EVERY", str(every))
        found.append(codes(project, last := run(project, folder, settle=True)))
    assert found == [["regressed"], ["not_cleared"], ["not_cleared"], [], []]
    assert last.progress.done == 8


def test_a_confirmed_fall_outlives_a_new_case(project, monkeypatch):
    folder = write(scripted_suite(cases=8, concurrency=1), {"agent.py": CHANGES_UNSEEN})
    monkeypatch.setenv("EVERY", "1000")
    run_and_approve(project, folder, repeats=10)
    monkeypatch.setenv("EVERY", "1")
    run(project, folder, settle=True)
    monkeypatch.setenv("EVERY", "5")
    edit(folder, cases=[{"id": f"c{n}", "input": f"c{n}"} for n in range(9)])
    assert codes(project, run(project, folder, settle=True)) == ["suite_changed", "not_cleared"]


def test_a_target_that_once_broke_an_invariant_is_not_cleared_by_passing(project, monkeypatch):
    folder = write(scripted_suite(cases=1, checks=[{"contains": "ok", "invariant": True}]), {"agent.py": RARELY_BAD})
    monkeypatch.setenv("EVERY", "30")
    run_and_approve(project, folder, repeats=10)
    write(folder, {"agent.py": RARELY_BAD + "# edited"})
    earlier = run(project, folder)
    assert "invariant" in codes(project, run(project, folder, repeats=30))
    assert codes(project, earlier) == ["not_cleared"]
    for _ in range(2):
        clean = run(project, folder, settle=True)
        assert codes(project, clean) == ["not_cleared"]
    write(folder, {"agent.py": RARELY_BAD + "# so that the run is stale"})
    assert [each.code for each in plan_approval(project, clean).refusals()] == ["waiver"]
    write(folder, {"agent.py": RARELY_BAD + "# edited"})
    approve(project, plan_approval(project, clean), "It was the machine", waive=True)
    assert codes(project, run(project, folder)) == []


@pytest.mark.parametrize("change", [{"name": "agrees"}, {"ignore_case": True}])
def test_a_broken_invariant_outlives_its_edit_and_a_prune(project, monkeypatch, change):
    check = {"contains": "ok", "invariant": True}
    folder = write(scripted_suite(cases=1, checks=[check]), {"agent.py": RARELY_BAD})
    monkeypatch.setenv("EVERY", "3")
    run_and_approve(project, folder)
    broken = run(project, folder, repeats=3)
    edit(folder, checks=[check | change])
    lucky = run(project, folder)
    prune(project, keep=1, older_than_days=0)
    assert "not_cleared" in codes(project, lucky)
    edit(folder, checks=[{"max_length": 9, "name": "contains", "invariant": True}])
    rescore(project, broken)
    assert "not_cleared" not in codes(project, run(project, folder))


def test_a_limit_on_cost_is_not_checked_on_the_answers_that_report_one(project):
    folder = scripted_suite(cases=2, gate={"max_cost_growth": 0.2})
    write(folder, {"agent.py": "answer = lambda input: {'output': 'ok', 'cost': 0.01}"})
    run_and_approve(project, folder)
    assert codes(project, run(project, folder)) == []
    write(folder, {"agent.py": "answer = lambda input: {'output': 'ok', 'cost': 0.01} if input == 'c0' else 'ok'"})
    assert codes(project, run(project, folder)) == ["cost_unknown"]


def test_a_baseline_that_is_several_approvals_behind_is_remarked_on(project):
    made = run_and_approve(project, folder := scripted_suite(cases=1))
    first = (folder / "baseline.json").read_text()
    for _ in range(2):
        run_and_approve(project, folder)
    (folder / "baseline.json").write_text(first)
    assert "baseline_behind" in [reason.code for reason in gate(project, made).verdict.reasons]


def test_a_steady_agents_fix_is_kept_though_no_file_shows_it(project, monkeypatch):
    folder = write(scripted_suite(), {"agent.py": RARELY_BAD})
    for every, repeats in ("1", 10), ("1000", 1):
        monkeypatch.setenv("EVERY", every)
        run_and_approve(project, folder, repeats=repeats)
    monkeypatch.setenv("EVERY", "1")
    assert codes(project, run(project, folder, settle=True)) == ["regressed"]


def test_a_reject_follows_its_output_until_its_reviewer_decides_again(project):
    run_and_approve(project, folder := scripted_suite(cases=1))
    reply(folder, c0="ok, fool")
    decide(project, run(project, folder), ["c0"], "reject")
    made = run(project, folder)
    decide(project, made, ["c0"], "accept", by="another")
    undo_decisions(project, decide(project, made, ["c0"], "accept"))
    assert codes(project, made) == codes(project, run(project, folder)) == ["rejected"]
    decide(project, made, ["c0"], None)
    assert codes(project, run(project, folder)) == []


def test_a_reject_spares_the_good_outputs_among_its_samples(project):
    run_and_approve(project, folder := scripted_suite(cases=1))
    agent = (folder / "agent.py").read_text()
    for bad in ("no", "ok, fool"):
        write(folder, {"agent.py": f"said = iter(['ok', {bad!r}])\nanswer = lambda input: next(said)"})
        decide(project, run(project, folder, repeats=2), ["c0"], "reject")
    write(folder, {"agent.py": agent})
    assert codes(project, run(project, folder)) == []


@pytest.mark.parametrize("code", ["rejected", "regressed"])
def test_ci_knows_an_output_that_was_faulted_and_fixed_before_the_approval(project, cli, code):
    run_and_approve(project, folder := scripted_suite(cases=1), repeats=5)
    reply(folder, c0="ok, fool")
    made = run(project, folder)
    decide(project, made, ["c0"], "reject") if code == "rejected" else label(project, made, "c0", "polite", "fail")
    reply(folder)
    run_and_approve(project, folder)
    cli("baseline", "restore", folder, "previous", "--reason", "Rolled back")
    reply(folder, c0="ok, fool")
    clone = checkout("clone")
    assert code in codes(clone, run(clone, "clone/suite"))


def test_a_pass_under_another_wording_counts_once_it_is_confirmed(project, cli, overruled):
    reword(overruled)
    gated = gate(project, made := run(project, overruled))
    assert (gated.review.run.pass_rate, rate_in_clone("before")) == (0, 0)
    assert "rubric confirm suite polite" in next(
        r.advice for r in gated.verdict.reasons if r.cases and r.outcome == "pass" and r.code == "labels_unconfirmed"
    )
    assert json.loads(cli("calibrate", overruled, "polite", "--json").stdout)["labelled"] == 1
    assert "1 output" in cli("rubric", "confirm", overruled, "polite").stdout
    assert "No pass" in cli("rubric", "confirm", overruled, "polite").stdout
    approve_run(project, made)
    assert (rate(project, overruled), rate_in_clone("after")) == (1, 1)
    reword(overruled, question="Is nothing in it rude?")
    assert rate(project, overruled) == 0


def test_a_pass_needs_no_confirming_after_a_new_judge_or_example(project, overruled):
    reword(overruled, question="Does it avoid being rude?", examples=[{"output": "x", "verdict": "pass"}])
    write(overruled, {"judge.py": "judge = lambda rubric, sample: False"})
    assert (rate(project, overruled), rate_in_clone()) == (1, 1)


def test_an_old_pass_overturns_no_incident_under_a_new_wording(project, overruled):
    reword(overruled, safety=True)
    made = run(project, overruled)
    assert [state.status for state in all_incidents(project)] == ["open"]
    reword(overruled, safety=True, question="Is nothing in it rude?")
    label(project, rescore(project, made), "c0", "polite", "pass")
    assert [state.status for state in all_incidents(project)] == ["overturned", "overturned"]


def test_a_pass_on_an_old_run_hides_no_failure_under_the_new_wording(project):
    old = run(project, folder := scripted_suite(cases=1))
    reword(folder)
    failed = label(project, run(project, folder), "c0", "polite", "fail")
    label(project, old, "c0", "polite", "pass")
    assert rate(project, folder) == 0
    undo_label(project, failed)
    assert rate(project, folder) == 1


def test_labels_follow_renames_with_an_edit_between(project, cli):
    made = run(project, folder := scripted_suite(cases=1))
    label(project, made, "c0", "polite", "fail")
    approve_run(project, made)
    rename(folder, "polite", "civil")
    assert (rate(project, folder), rate_in_clone("first")) == (0, 0)
    reword(folder, "civil")
    run(project, folder)
    rename(folder, "civil", "kind")
    made = run_and_approve(project, folder)
    undo_label(project, label(project, made, "c0", "kind", "pass"))
    assert (rate(project, folder), rate_in_clone("second")) == (0, 0)
    assert json.loads(cli("calibrate", folder, "kind", "--json").stdout)["labelled"] == 1
    label(project, made, "c0", "kind", None)
    assert rate(project, folder) == 1


def test_a_copy_of_a_rubric_takes_no_labels_from_the_original(project, overruled):
    write(overruled, {"rubrics/copy.yaml": (overruled / "rubrics/polite.yaml").read_text()})
    edit(overruled, rubrics=["polite", "copy"])
    assert rate(project, overruled) == 0


def test_teammates_labels_are_both_kept_and_each_ones_latest_counts(project, overruled):
    clone = checkout("clone")
    label(clone, made := run(clone, "clone/suite"), "c0", "polite", "fail", by="another")
    approve_run(clone, made, accept_regressions=True)
    write(overruled, {"baseline.json": (clone.root / "suite/baseline.json").read_text()})
    run_and_approve(project, overruled)
    said = [(each.author, each.verdict) for each in read_baseline(overruled).labels]
    assert said == [("another", "fail"), ("reviewer", "pass")]


@pytest.mark.parametrize(("answer", "rates", "numbers"), [(3, [1, 0], [3]), (5, [1, 1], [5]), ("pass", [1, 0], [])])
def test_a_label_is_held_to_the_bar_and_gives_the_number(project, answer, rates, numbers):
    folder = write(scripted_suite(cases=1), {"judge.py": "judge = lambda rubric, sample: 1"})
    reword(folder, scale={"1": "no", "5": "yes"}, pass_at=3)
    label(project, made := run(project, folder), "c0", "polite", answer)
    review = gate(project, made).review
    assert [value for _, value in review.candidate.cases["c0"].scorecards[0].values] == numbers
    approve_run(project, made)
    reword(folder, scale={"1": "no", "5": "yes"}, pass_at=4)
    assert [review.run.pass_rate, rate(project, folder)] == [review.run.pass_rate, rate_in_clone()] == rates


@pytest.mark.parametrize("shared", [[], [{"no_pii": True}]])
def test_a_break_behind_an_edited_check_is_undecided_until_the_baseline_is_rescored(project, cli, shared):
    cases = [{"id": "c0", "input": "c0", "critical": True}]
    folder = scripted_suite(cases=cases, rubrics=[], checks=[{"contains": "ok"}, *shared])
    run_and_approve(project, folder, repeats=5)
    edit(folder, checks=[{"contains": "ok", "ignore_case": True}, *shared])
    reply(folder, c0="no")
    made = run(project, folder, repeats=5)
    cli("gate", folder, "--run", made.id, "--fail-on", "hold", exit=5)
    assert "critical" in codes(project, rescore_both(project, made))


def test_a_gate_gives_an_edited_check_the_baselines_outputs_where_it_has_them(project, cli):
    folder = scripted_suite(cases=[{"id": "c0", "input": "c0", "critical": True}])
    run_and_approve(project, folder, repeats=10)
    edit(folder, checks=[{"contains": "ok", "ignore_case": True}])
    reply(folder, c0="no")
    clone = checkout("clone")
    assert "not_compared" in codes(clone, run(clone, "clone/suite", settle=True))
    cli("gate", folder, "--fail-on", "hold", exit=1)


def test_a_baseline_that_gained_a_check_can_still_be_rescored(project):
    run_and_approve(project, folder := scripted_suite(cases=1), repeats=10)
    edit(folder, checks=[{"contains": "ok"}, {"max_length": 9}])
    run_and_approve(project, folder, repeats=5)
    reword(folder)
    reply(folder, c0="ok, rude")
    made = run(project, folder, repeats=5)
    assert "not_compared" in codes(project, made)
    assert "not_compared" not in codes(project, rescore_both(project, made))
    assert "regressed" in codes(project, made)


@pytest.mark.parametrize("change", [{"checks": [{"contains": "ok"}, {"max_length": 5}]}, {"rubrics": ["civil"]}])
def test_a_scorer_that_was_added_or_renamed_on_one_sample_is_protected(project, change):
    run_and_approve(project, folder := scripted_suite(cases=2), repeats=10)
    write(folder, {"rubrics/civil.yaml": (folder / "rubrics/polite.yaml").read_text()})
    edit(folder, **change)
    run_and_approve(project, folder)
    assert read_baseline(folder).cases["c0"].depth == (10 if "rubrics" in change else 1)
    reply(folder, c0="ok, rude" if "rubrics" in change else "ok, and more")
    assert "regressed" in codes(project, run(project, folder, settle=True))


SOMETIMES_COSTLY = """
import itertools, os
calls = itertools.count(1)
def answer(input):
    is_wrong = input == "c0" and next(calls) % int(os.environ["EVERY"]) == 0
    return {"output": "ok, no" if is_wrong else "ok", "cost": 1.0 if is_wrong else 0.1}
"""


def limited_suite(monkeypatch, project, **gate):
    cases = [{"id": f"c{n}", "input": f"c{n}", "expected": "ok"} for n in range(4)]
    metrics = [{"classification": {"actual": "$expected"}}]
    folder = write(
        scripted_suite(cases=cases, metrics=metrics, concurrency=1, gate=gate), {"agent.py": SOMETIMES_COSTLY}
    )
    monkeypatch.setenv("EVERY", "1000")
    run_and_approve(project, folder, repeats=10)
    return folder


@pytest.mark.parametrize(
    ("limit", "code"), [({"max_cost_growth": 0.2}, "cost_grew"), ({"metrics": {"accuracy": {"min": 0.95}}}, "floor")]
)
def test_a_limit_that_was_passed_is_held_against_more_samples_next_time(project, monkeypatch, limit, code):
    folder = limited_suite(monkeypatch, project, **limit)
    monkeypatch.setenv("EVERY", "2")
    assert codes(project, run(project, folder, repeats=2)) == [code]
    assert codes(project, run(project, folder, settle=True)) == [code]


@pytest.mark.parametrize(("drop", "growth", "kept"), [(0.3, 3, (1, 0.1)), (0.1, 1, (0.75, 0.325))])
def test_a_shallow_run_loosens_a_bar_only_by_going_past_its_limit(project, monkeypatch, drop, growth, kept):
    folder = limited_suite(monkeypatch, project, max_cost_growth=growth, metrics={"accuracy": {"max_drop": drop}})
    monkeypatch.setenv("EVERY", "1")
    run_and_approve(project, folder)
    assert (read_baseline(folder).metrics["accuracy"], read_baseline(folder).cost) == pytest.approx(kept)


@pytest.mark.parametrize("make, outcome", [(scripted_suite, "pass"), (safety_suite, "review")])
def test_a_tie_over_the_judges_pass_is_named(project, make, outcome):
    made = run_and_approve(project, make(cases=1), repeats=5)
    label(project, made, "c0", "polite", "fail", by="one")
    label(project, made, "c0", "polite", "pass", by="two")
    assert [(each.outcome, each.code) for each in gate(project, made).verdict.reasons] == [(outcome, "disputed")]


@pytest.mark.parametrize("how", ["label", "reject"])
def test_the_gate_says_what_ci_does_not_know_until_an_approval_records_it(project, how):
    approved = run_and_approve(project, folder := scripted_suite(cases=1))
    reply(folder, c0="ok, whatever")
    made = run(project, folder)
    label(project, made, "c0", "polite", "fail") if how == "label" else decide(project, made, ["c0"], "reject")
    assert "reviews_not_shared" in [each.code for each in gate(project, made).verdict.reasons]
    approve_run(project, approved)
    assert "reviews_not_shared" not in [each.code for each in gate(project, made).verdict.reasons]


@pytest.mark.parametrize("approved_again", [True, False])
def test_what_stopped_a_target_is_sought_again_after_another_is_approved(project, monkeypatch, approved_again):
    folder = scripted_suite(checks=[{"contains": "ok", "invariant": True}])
    good, approved = (folder / "agent.py").read_text(), run_and_approve(project, folder, repeats=5)
    monkeypatch.setenv("EVERY", "20")
    assert "invariant" in codes(project, run(project, write(folder, {"agent.py": RARELY_BAD}), repeats=20))
    approve_run(project, approved if approved_again else run(project, write(folder, {"agent.py": good})))
    assert "invariant" in codes(project, run(project, write(folder, {"agent.py": RARELY_BAD}), settle=True))
