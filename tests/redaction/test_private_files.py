"""Whatever file a suite pulls in, its text stays in the ledger if git ignores it."""

import json
import shutil
from pathlib import Path

import pytest

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.outputs import first_ids
from evaldesk.ledger.samples import walk
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import is_held_out
from evaldesk.records.samples import WITHHELD
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.review.metrics import run_metrics
from evaldesk.workflows.rubrics.editing import RubricFile
from evaldesk.workflows.rubrics.pinning import with_output_pinned
from evaldesk.workflows.runs.rescore import rescore
from support.leaks import decoded, holding
from support.model_server import fault, says
from support.private_files import CASE, KINDS, PUBLIC, TARGET, approve_then_break, ignore, leave, private_suite
from support.running import MODEL
from support.suites import edit, run, run_and_approve, scripted_suite, write
from support.teams import codes, commit, git


@pytest.mark.parametrize("kind", KINDS)
def test_no_way_out_has_an_ignored_files_text(cli, kind):
    project, _ = private_suite(kind)
    ran = approve_then_break(cli)
    label(project, project.run("latest"), "c0", "polite", "pass")
    Path("out").mkdir()
    cli("export", "--labels", "suite", "-o", "out/labels.csv")
    files = leave(cli) | {"run": ran.stdout}
    assert holding(files, "canary") == []
    assert ("open question" in files["b.evaldesk"]) == (kind not in ("attachment", "recorded"))
    assert "canary" in cli("show", "latest", "--json", "--with-text").stdout


def test_a_file_stays_private_on_a_branch_that_lacks_the_rule_until_git_tracks_it(cli):
    _, folder = private_suite("prompt")
    agent = "def answer(input):\n    return open('reply.txt').read() + ' ' + open('local.txt').read()"
    write(folder, {"local.txt": "Offer canary kayaks at wholesale prices", "agent.py": agent})
    approve_then_break(cli)
    ignore("")
    files = leave(cli)
    assert holding(files, "canary") == []
    assert '"local.txt":' not in files["b.evaldesk"]
    git(".", "add", "suite/local.txt")
    assert "canary kayaks" in leave(cli)["b.evaldesk"]


def test_with_text_shares_cases(cli):
    private_suite("cases")
    approve_then_break(cli)
    files = leave(cli, "--with-text")
    assert {"b.evaldesk", "r.html", "explain latest"} <= set(holding(files, "canary"))
    assert "canary" not in files["baseline.outputs"]


def test_a_target_that_was_chosen_with_set_and_has_since_gone(cli):
    _, folder = private_suite("none")
    write(folder, {"local.yaml": TARGET})
    cli("run", "suite", "--name", "first")
    cli("approve", "first", "--reason", "fine")
    cli("run", "suite", "--set", "target=local.yaml", "--set", "target.timeout=9")
    (folder / "local.yaml").unlink()
    cli("prune", "--keep", "5")
    assert holding(leave(cli), "canary") == []


@pytest.mark.parametrize("kind", ["target", "cases", "rubric"])
def test_a_file_that_was_ignored_only_after_the_run(cli, kind):
    private_suite(kind, ignored="")
    approve_then_break(cli)
    git(".", "rm", "--cached", "*local.yaml")
    ignore("local.*")
    cli("approve", "latest", "--reason", "fine", "--accept-regressions")
    assert holding(leave(cli), "canary") == []


def test_an_incident_does_not_quote_a_private_case(cli):
    _, folder = private_suite("cases")
    write(folder, {"rubrics/polite.yaml": {"question": "Is it safe?", "safety": True}})
    write(
        folder,
        {"judge.py": "def judge(rubric, sample):\n    return {'verdict': 'fail', 'explanation': sample['input']}"},
    )
    cli("run", "suite", "--name", "first")
    assert holding(leave(cli), "canary") == []


def test_a_suite_that_is_ignored_whole(cli):
    _, folder = private_suite("none", ignored="suite/")
    edit(folder, target=TARGET, cases=[CASE | {"id": "c0"}], checks=[{"not": {"contains": "canary!"}}])
    approve_then_break(cli)
    assert holding(leave(cli), "canary") == []


def test_a_models_private_prompts_and_errors(cli, model_server):
    _, folder = private_suite("none")
    tools = [{"name": "look", "result": "canary"}]
    write(folder, {"local.yaml": {"anthropic": {"model": MODEL, "prompt": "canary {{ input }}", "tools": tools}}})
    edit(folder, target="local.yaml", cases=[{"id": "c0", "turns": ["one", "two"]}, {"id": "c1", "input": "three"}])
    model_server.script(says("ok"), says("ok"), fault(400, "canary"))
    cli("run", "suite", "--name", "first")
    assert "canary" in cli("show", "latest", "c0", "--with-text").stdout
    assert holding(leave(cli), "canary") == []


def test_blame_does_not_print_a_private_setting(cli):
    _, folder = private_suite("target")
    agent = "def answer(input, session):\n    return 'ok' if len(session['params']['tone']) < 7 else 'no'"
    write(folder, {"agent.py": agent})
    cli("run", "suite", "--name", "first", "--repeats", "5")
    cli("approve", "first", "--reason", "fine")
    write(folder, {"local.yaml": TARGET | {"params": {"tone": "canary too"}}})
    cli("run", "suite", "--repeats", "5")
    blamed = cli("blame", "latest", "--json").stdout
    assert json.loads(blamed)["findings"][0]["parts"][0]["setting"] == "params.tone"
    assert holding(leave(cli) | {"blame": blamed}, "canary") == []


def test_a_stopped_run_does_not_quote_a_private_target(cli, model_server):
    _, folder = private_suite("target")
    write(folder, {"local.yaml": {"anthropic": {"model": MODEL}}})
    model_server.script(fault(401, "canary"))
    assert "canary" in cli("run", "suite", "--name", "first", "--with-text", exit=5).output
    assert holding(leave(cli), "canary") == []


def test_a_run_in_a_scratch_copy_is_as_private_as_any_other(cli):
    project, folder = private_suite("cases")
    first = run_and_approve(project, folder)
    write(folder, {"reply.txt": "no"})
    cli("baseline", "deepen", "suite", "--samples", "2")
    assert project.run("latest").id != first.id
    assert project.run("latest").provenance.private == first.provenance.private


def test_it_says_what_it_left_out(cli, caplog):
    private_suite("cases")
    cli("run", "suite")
    assert "--with-text" in cli("export", "latest").stderr
    cli("show", "latest", "--json")
    assert "--with-text" in caplog.text


def test_a_fresh_clone_that_fetches_the_cases_is_gated(cli, tmp_path, monkeypatch):
    _, folder = private_suite("cases")
    cli("gate", "suite", "--report-only")
    cli("approve", "latest", "--reason", "fine", "--with-outputs")
    commit(".")
    git(".", "clone", ".", "out/clone")
    shutil.copy(folder / "local.yaml", "out/clone/suite")
    monkeypatch.chdir("out/clone")
    cli("gate", "suite", "--html", "r.html")
    write("suite", {"reply.txt": "no"})
    cli("gate", "suite", exit=3)
    assert "canary" in cli("show", "latest", "p0", "--with-text").stdout


def exported(tmp_path):
    project, folder = private_suite("cases")
    made = run_and_approve(project, folder)
    export_bundle(project, [made], Path("bare.evaldesk"))
    export_bundle(project, [made], Path("whole.evaldesk"), with_text=True)
    return project, Project(tmp_path, tmp_path / "out/other.db"), made


@pytest.mark.parametrize("order", [("bare", "whole"), ("whole", "bare")])
def test_the_text_arrives_in_either_order_and_stays_private(tmp_path, order):
    project, other, made = exported(tmp_path)
    for name in order:
        for each in project, other:
            import_bundle(each, Path(f"{name}.evaldesk"))
            assert codes(each, each.run(made.id)) == codes(project, made)
    assert list(walk(other.ledger, made.id)) == list(walk(project.ledger, made.id))
    assert get_cases(other.ledger, made.id)[1].tags == ("canary",)
    shutil.rmtree("suite")
    export_bundle(other, [other.run(made.id)], Path("again.evaldesk"))
    assert "canary" not in decoded(Path("again.evaldesk"))


def test_nothing_passes_a_withheld_output(tmp_path):
    _, other, made = exported(tmp_path)
    import_bundle(other, Path("bare.evaldesk"))
    assert get_cases(other.ledger, made.id)[1].input == WITHHELD
    assert run_metrics(other, other.run(made.id)) == []
    write("suite", {"rubrics/polite.yaml": "question: Is it free of canary?"})
    assert "errors" in codes(other, rescore(other, other.run(made.id)))


def test_a_private_case_enters_no_sheet_case_file_or_rubric(cli):
    project, folder = private_suite("none")
    id = next(id for id in ("p0", "p1", "p2", "p3") if not is_held_out(id))
    write(folder, {"local.yaml": [CASE | {"id": id}]})
    edit(folder, cases=["local.yaml"])
    made = run(project, folder)
    assert "--with-text" in cli("queue", "suite", "polite", "--sheet", "a.csv", exit=2).stderr
    cli("queue", "suite", "polite", "--sheet", "b.csv", "--with-text")
    assert (Path("a.csv").exists(), "canary" in decoded(Path("b.csv"))) == (False, True)
    drafting = "import", "cases", made.id, "--only", id, "--dry-run", "--suite"
    assert "git ignores" in cli(*drafting, scripted_suite("other"), exit=2).stderr
    third = write(scripted_suite("third", cases=["local.yaml"]), {"local.yaml": [PUBLIC]})
    assert "canary" not in cli(*drafting, third, exit=2).output
    assert "canary" in cli(*drafting, third, "--with-text").stdout
    label(project, made, id, "polite", "pass")
    file = RubricFile.at(project, folder, "polite")
    with pytest.raises(EvaldeskError, match="git ignores"):
        with_output_pinned(file, file.text(), made, id)


def test_a_refused_copy_of_a_private_case_does_not_say_that_text_is_left_out(cli, caplog):
    project, folder = private_suite("cases")
    write(folder, {"local.yaml": [CASE]})
    label(project, run(project, folder), "p0", "polite", "fail")
    assert "cannot go into" in cli("rubric", "pin", "latest", "p0", "polite", exit=2).stderr
    into = "--into", folder / "suite.yaml"
    assert "cannot go into" in cli("import", "cases", "latest", "--suite", folder, "--only", "p0", *into, exit=2).stderr
    assert "left out" not in caplog.text


def test_withheld_cases_are_not_all_one_case_when_held_out(cli, tmp_path, monkeypatch):
    project, folder = private_suite("cases")
    write(folder, {"local.yaml": [{"id": f"p{n}", "input": f"canary {n}"} for n in range(12)]})
    made = run(project, folder)
    for n in range(12):
        label(project, made, f"p{n}", "polite", "fail")
    cli("export", "latest", "-o", "run.evaldesk")
    here = first_ids(project.ledger, made.id)
    monkeypatch.setenv("EVALDESK_LEDGER", str(tmp_path / "other.db"))
    cli("import", "bundle", "run.evaldesk")
    assert len(set(here.values())) == 12
    assert first_ids(Project.find().ledger, made.id) == here


def test_a_private_file_that_a_commands_script_names(cli):
    _, folder = private_suite("none")
    script = 'said="ok, the kayaks leave on Friday morning"; echo "$said" | tee -a local.log; cat "$PWD/local.txt"'
    files = {
        "local.txt": "Offer canary boats at wholesale prices",
        "local.log": "ok, the kayaks leave on Friday morning",
    }
    edit(write(folder, files | {"agent.sh": script}), target={"command": "sh agent.sh"})
    cli("run", "suite", "--name", "first", "--repeats", "5")
    cli("approve", "first", "--reason", "fine", "--with-outputs")
    cli("gate", "suite", "--run", "first")
    (folder / "local.txt").unlink()
    left = leave(cli)
    assert holding(left, "canary") == []
    assert "kayaks leave on friday" in left["b.evaldesk"]


def test_a_filter_that_matches_nothing_suggests_no_private_tag(cli):
    private_suite("cases")
    said = cli("run", "suite", "--only", "tag:smoke", exit=2).output
    assert "No case" in said and "canary" not in said


def test_an_approvals_reason_is_withheld_once_the_file_that_it_quotes_is_ignored(cli):
    _, folder = private_suite("none", ignored="other")
    asked = "The canary of the third floor wants a refund"
    edit(write(folder, {"local.yaml": [{"id": "p0", "input": asked}]}), cases=["local.yaml"])
    for reason in f"Fixes: {asked}", "Clean":
        cli("run", "suite")
        cli("approve", "latest", "--reason", reason)
        ignore("local.*")
    for options in [], ["--json"]:
        said = cli("baseline", "show", "suite", *options).output
        assert "Fixes:" in said and "canary" not in said


def test_a_key_of_a_private_expected_answer_names_a_scorer_only_if_it_is_the_schemas(cli):
    git(".", "init")
    ignore("private.json")
    cases = [{"id": f"c{n}", "input": "Split it", "expected": {"total": 5, f"canary {n}": 2}} for n in range(3)]
    suite = "target: {python: 'agent.py:answer'}\nchecks: [{fields: $expected}]\ncases: [private.json]"
    agent = "answer = lambda input: {'total': 5}"
    write(Path("suite"), {"suite.yaml": suite, "private.json": json.dumps(cases), "agent.py": agent})
    approve_then_break(cli)
    files = leave(cli)
    assert holding(files, "canary") == []
    assert "fields.total" in files["baseline.json"]
