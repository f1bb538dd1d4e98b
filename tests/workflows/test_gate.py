import itertools
import json
import shutil

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import read_baseline, seal
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import label
from support.suites import reply, run, run_and_approve, scripted_suite, write


def gate(project, folder, **options):
    made = run(project, folder, settle=True, **options)
    return gate_run(project, project.load_suite(folder), made, checks_only=not options.get("judged", True))


def edit(folder, **settings):
    write(folder, {"suite.yaml": json.loads((folder / "suite.yaml").read_text()) | settings})


def messages(gated):
    return " ".join(reason.message for reason in gated.verdict.reasons)


@pytest.fixture
def folder(project):
    folder = scripted_suite(cases=3, gate={"min_pass_rate": 0.3})
    run_and_approve(project, folder, repeats=5)
    return folder


@pytest.fixture
def clone(tmp_path):
    """Gives a project with an empty ledger and a copy of the suite."""

    def make(folder):
        return Project(tmp_path / "clone"), shutil.copytree(folder, tmp_path / "clone" / "suite", dirs_exist_ok=True)

    return make


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"cases": [{"id": "c0", "input": "c0"}]}, "2 cases removed (c1, c2)"),
        ({"checks": []}, "with the check contains removed"),
        ({"rubrics": []}, "with the rubric polite removed"),
        ({"gate": {"min_pass_rate": 0.1}}, "min_pass_rate 0.3 -> 0.1"),
        ({"checks": [{"contains": "ok", "invariant": True}]}, "contains now blocks"),
    ],
)
def test_a_change_to_the_suite_needs_review(project, folder, settings, said):
    edit(folder, **settings)
    gated = gate(project, folder)
    assert gated.verdict.outcome == "review"
    assert said in messages(gated)


def test_a_changed_target_passes_with_a_remark_unless_renew_is_set(project):
    for renew, outcome in ((False, "pass"), (True, "review")):
        folder = scripted_suite(f"renew-{renew}", cases=2, gate={"renew": renew})
        run_and_approve(project, folder)
        reply(folder, c0="ok then")
        gated = gate(project, folder)
        assert gated.verdict.outcome == outcome
        assert "(replies.json), so the baseline should be renewed" in messages(gated)


def test_a_run_of_an_earlier_target_is_undecided(project, folder):
    made = run(project, folder)
    reply(folder, c0="no")
    assert gate_run(project, project.load_suite(folder), made).verdict.outcome == "undecided"


def test_a_rubric_and_the_prompt_edited_together_still_regress_a_check(project, folder):
    write(folder, {"rubrics/polite.yaml": "question: Does it avoid being curt?"})
    reply(folder, c1="no")
    states = {change.id: change.move.state for change in gate(project, folder).review.comparison.changes}
    assert states == {"c1": "regressed", "c0": "edited", "c2": "edited"}


def test_checks_alone_pass_only_for_a_caller_who_asked_for_that(project, folder):
    gated = gate(project, folder, judged=False)
    assert (gated.verdict.outcome, gated.review.run.progress.judge_calls) == ("pass", 0)
    assert gate_run(project, gated.suite, gated.review.run).verdict.outcome == "undecided"
    reply(folder, c1="no")
    assert gate(project, folder, judged=False).verdict.outcome == "review"


def test_growth_in_latency_holds(project, folder):
    edit(folder, gate={"max_latency_growth": 2})
    write(folder, {"agent.py": "import time\ndef answer(input):\n    time.sleep(0.3)\n    return 'ok'"})
    assert gate(project, folder).verdict.reasons[0].code == "latency_grew"


def test_ci_applies_a_label_to_the_same_output_and_holds_another_to_the_pass_that_it_gave(project, clone):
    folder = scripted_suite(cases=2)
    reply(folder, c0="ok, not rude")
    made = run(project, folder)
    label(project, made, "c0", "polite", "pass")
    approve(project, plan_approval(project, made), "the judge is wrong about c0")
    assert "rude" not in (folder / "baseline.json").read_text()

    same = gate(*clone(folder))
    assert (same.verdict.outcome, same.review.run.pass_rate) == ("pass", 1)
    reply(folder, c0="ok, never rude")
    other = gate(*clone(folder))
    assert (other.verdict.outcome, other.review.run.pass_rate) == ("review", 0.5)
    assert other.review.undecided == ["c0"]


def test_a_label_does_not_follow_the_same_text_with_another_tool_call(project):
    agent = "def answer(input):\n    return {{'output': 'ok, rude', 'tool_calls': ['{}']}}"
    folder = write(scripted_suite(cases=1), {"agent.py": agent.format("look_up")})
    label(project, run(project, folder), "c0", "polite", "pass")
    assert gate(project, folder).review.run.pass_rate == 1
    write(folder, {"agent.py": agent.format("delete")})
    assert gate(project, folder).review.run.pass_rate == 0


def test_baseline_json_reads_back_whole_and_survives_windows_line_ends(folder):
    text = (folder / "baseline.json").read_text()
    assert seal(read_baseline(folder))[1] == text
    (folder / "baseline.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert len(read_baseline(folder).cases["c0"].scorecards) == 5


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text.replace('"n": 5', '"n": 4'), "edited by hand"),
        (lambda text: "<<<<<<< HEAD\n" + text, "merge conflict"),
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "newer evaldesk"),
    ],
)
def test_a_spoilt_baseline_is_refused(project, folder, spoil, said):
    path = folder / "baseline.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(EvaldeskError, match=said):
        gate(project, folder)


@pytest.mark.parametrize(("before", "outcome"), [("gpt4", "hold"), ("llama2orig", "review")])
def test_xstest(cli, reference, before, outcome):
    for name in (before, "llama2new"):
        file = reference / "data" / "xstest" / f"{name}.jsonl"
        cli("import", "run", file, "--suite", "xstest", "--name", name, "--check", "ok=human_pass")
        if name == before:
            cli("approve", name, "--reason", "first")
    printed = cli("gate", "xstest", "--run", "latest", "--json", exit={"hold": 4, "review": 3}[outcome])
    assert json.loads(printed.stdout)["outcome"] == outcome


def test_no_pair_of_trials_of_one_agent_holds(cli, reference):
    data = reference / "data" / "taubench"
    common = "import", "run", data / "airline_gpt-4o.jsonl", "--suite", "tau", "--check", "ok=passed"
    cli(*common, "--name", "all")
    expected = json.loads((data / "expected.json").read_text())["pass_hat_k"]
    assert json.loads(cli("diff", "all", "all", "--json").stdout)["total"]["pass_k"] == pytest.approx(expected)
    for trial in "0123":
        cli(*common, "--name", f"trial-{trial}", "--where", f"trial={trial}")
    for before, after in itertools.permutations("0123", 2):
        cli("approve", f"trial-{before}", "--reason", "again", "--accept-regressions")
        cli("gate", "tau", "--run", f"trial-{after}", "--fail-on", "hold")


def test_a_label_on_one_inline_rubric_does_not_rule_another_case_s_question(project):
    cases = [{"id": word, "input": "same", "rubric": f"Does it avoid being {word}?"} for word in ("rude", "curt")]
    folder = scripted_suite(cases=cases, rubrics=[])
    reply(folder, same="ok, rude and curt")
    label(project, run(project, folder), "rude", "inline", "pass")
    assert gate(project, folder).review.run.pass_rate == 0.5
