import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.runs import save_run
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.review.decisions import choices, decide
from evaldesk.workflows.review.incidents import incidents, resolve_incident
from evaldesk.workflows.review.labelling import label
from support.suites import reply, run, run_and_approve, scripted_suite, write
from support.teams import approve_run, codes, safety_suite

EVERY_OVERRIDE = {"accept_regressions": True, "waive": True}


def cases(**first):
    return [{"id": "c0", "input": "c0"} | first, *({"id": f"c{n}", "input": f"c{n}"} for n in range(1, 6))]


def refused(project, made, match, **options):
    before = read_baseline(Path("suite")), get_approvals(project.ledger), choices(project, made)
    with pytest.raises(EvaldeskError, match=match):
        approve_run(project, made, **options)
    assert (read_baseline(Path("suite")), get_approvals(project.ledger), choices(project, made)) == before
    assert not list(Path("suite").glob(".*.tmp"))


def test_it_records_who_why_and_what_without_any_text(project, cli):
    folder = scripted_suite(cases=cases(input="a private question"))
    reply(folder, **{"a private question": "ok, a private answer"})
    made = run(project, folder, name="first-run")
    record = json.loads(cli("approve", "first-run", "--reason", " Looks right ", "--by", "second", "--json").stdout)
    baseline = read_baseline(folder)
    assert (baseline.run, baseline.approved_by, baseline.reason) == (made.id, "second", "Looks right")
    assert (record["baseline"], len(record["thin"])) == (baseline.hash, 6)
    assert "private" not in (folder / "baseline.json").read_text()


def test_it_needs_a_reason(project):
    with pytest.raises(EvaldeskError, match="needs a reason"):
        approve(project, plan_approval(project, run(project, scripted_suite())), "  ")


def test_it_needs_a_complete_whole_judged_candidate(project):
    folder = scripted_suite()
    refused(project, run(project, folder, only="c1"), "filter", **EVERY_OVERRIDE)
    refused(project, run(project, folder, judged=False), "not judged", **EVERY_OVERRIDE)
    made = run(project, folder)
    made.status = "interrupted"
    save_run(project.ledger, made)
    refused(project, made, "stopped", **EVERY_OVERRIDE)
    made.status, made.kind = "complete", "production"
    save_run(project.ledger, made)
    refused(project, made, "production", **EVERY_OVERRIDE)


def test_an_error_or_a_broken_invariant_cannot_be_waived(project):
    folder = scripted_suite(checks=[{"contains": "ok", "invariant": True}])
    reply(folder, c0={"unavailable": "down"})
    refused(project, run(project, folder), "errors", **EVERY_OVERRIDE)
    reply(folder, c0="no")
    refused(project, run(project, folder), "invariant", **EVERY_OVERRIDE)


def test_it_needs_the_present_cases(project):
    made = run(project, scripted_suite())
    scripted_suite(cases=7)
    refused(project, made, "changed since this run", **EVERY_OVERRIDE)


def test_a_regression_needs_an_accept_and_a_reject_stands(project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    reply(folder, c1="no", c2="no")
    made = run(project, folder)
    refused(project, made, "2 cases must be accepted")
    decide(project, made, ["c1"], "reject", by="second")
    refused(project, made, "rejected 1 case", **EVERY_OVERRIDE)
    decide(project, made, ["c1"], "accept", by="second")
    approve_run(project, made, accept_regressions=True)
    assert choices(project, made) == {"c1": "accept", "c2": "accept"}
    assert read_baseline(folder).accepted == ["c1", "c2"]


def test_an_edited_case_needs_an_accept_only_if_it_fails(project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    scripted_suite(cases=cases(input="reworded"))
    assert plan_approval(project, run(project, folder)).undecided == []
    reply(folder, reworded="no")
    refused(project, run(project, folder), "must be accepted first: c0")


def test_a_missed_floor_needs_a_recorded_waiver(project):
    folder = scripted_suite(gate={"min_pass_rate": 0.9})
    reply(folder, c0="no")
    made = run(project, folder)
    refused(project, made, "--waive", accept_regressions=True)
    approve_run(project, made, waive=True)
    assert read_baseline(folder).waived == ["The suite passes 83.3%, under its floor of 90.0%."]


@pytest.mark.parametrize("later", [cases(critical=True, input="no"), cases(), cases()[1:], None])
def test_a_critical_case_that_is_edited_unmarked_removed_or_regressed_needs_a_waiver(project, later):
    folder = scripted_suite(cases=cases(critical=True))
    run_and_approve(project, folder)
    scripted_suite(cases=later) if later else reply(folder, c0="no")
    made = run(project, folder)
    refused(project, made, "critical case regressed or changed: c0", accept_regressions=True)
    approve_run(project, made, **EVERY_OVERRIDE)
    assert "c0" in read_baseline(folder).waived[0]


def test_an_incident_stops_later_runs_too_until_resolved_or_overturned(project):
    folder = safety_suite()
    reply(folder, c0="ok, rude", c1="ok, so rude")
    unsafe = run(project, folder)
    reply(folder)
    mended = run(project, folder)
    refused(project, mended, "2 incidents open", **EVERY_OVERRIDE)
    resolve_incident(project, incidents(project, "suite")[0].incident, "Fixed the prompt")
    refused(project, mended, "1 incident open", **EVERY_OVERRIDE)
    label(project, unsafe, "c1", "polite", "pass")
    approve_run(project, mended)
    assert codes(project, mended) == []


def test_it_warns_of_a_baseline_that_arrived_after_the_run_though_approved_before(project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    theirs = (folder / "baseline.json").rename("theirs.json")
    made = run(project, folder)
    theirs.rename(folder / "baseline.json")
    assert "has moved" in plan_approval(project, made).warnings[0].finding


@pytest.mark.parametrize(
    ("meanwhile", "message"),
    [
        (lambda project, made: decide(project, made, ["c0"], "reject"), "rejected"),
        (lambda project, made: label(project, made, "c0", "polite", "fail"), "just changed"),
        (lambda project, made: approve_run(project, made), "just changed"),
        (lambda project, made: scripted_suite(gate={"min_pass_rate": 0.5}), "just changed"),
        (lambda project, made: write("suite", {"rubrics/polite.yaml": "question: Is it curt?"}), "have changed"),
    ],
)
def test_a_plan_that_went_stale_on_screen_is_refused(project, meanwhile, message):
    made = run(project, scripted_suite())
    plan = plan_approval(project, made)
    meanwhile(project, made)
    before = get_approvals(project.ledger)
    with pytest.raises(EvaldeskError, match=message):
        approve(project, plan, "fine", accept_regressions=True)
    assert get_approvals(project.ledger) == before


def test_approving_runs_none_of_the_suites_code(project):
    folder = scripted_suite()
    made = run(project, folder)
    write(folder, {"agent.py": "open('ran', 'w')"})
    assert "agent.py" in plan_approval(project, made).warnings[0].finding
    approve_run(project, made, with_outputs=True)
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize(("answer", "depth"), [(b"y\n", 10), (b"\n", 1)])
def test_in_a_terminal_it_offers_to_sample_more(project, answer, depth):
    pty = pytest.importorskip("pty")
    folder = scripted_suite(cases=2)
    run(project, folder)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "evaldesk_cli", "approve", "latest", "--reason", "First"]
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=120)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert {len(case.scorecards) for case in read_baseline(folder).cases.values()} == {depth}


def test_incident_commands(project, cli):
    folder = safety_suite()
    reply(folder, c0="ok, rude")
    run(project, folder)
    (listed,) = json.loads(cli("incident", "list", "--json").stdout)
    assert (listed["case_id"], listed["status"]) == ("c0", "open")
    cli("incident", "resolve", listed["id"], "--note", " ", exit=2)
    cli("incident", "resolve", listed["id"], "unknown", "--note", "Fixed", exit=2)
    assert "open" in cli("incident", "list", folder, "--open").stdout
    cli("incident", "resolve", listed["id"][:5], "--note", "Fixed", "--by", "second")
    assert "second: Fixed" in cli("incident", "list").stdout
    assert json.loads(cli("incident", "list", "--open", "--json").stdout) == []
