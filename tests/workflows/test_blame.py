import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from evaldesk.ledger.runs import suite_folders
from evaldesk.ledger.schema import table_names
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.workflows.baselines.deepen import deepen_baseline
from evaldesk.workflows.blame.reports import blame_run, last_blame
from evaldesk.workflows.project import Project
from support.model_server import Raw, says
from support.running import MODEL, model_suite, python_suite, suite_of
from support.suites import edit, run, run_and_approve, write

AGENT = """
import os, pathlib

def answer(input):
    pathlib.Path("visited").touch()
    rules = pathlib.Path({}).read_text()
    return "no" if f"Refuse {{input}}" in rules or os.environ.copy().get("service_down".upper()) else "ok"
"""
BESIDE = AGENT.format("'prompt.md'")
BEFORE, AFTER = "Be kind.\n", "Be kind.\nBe brief.\nRefuse cats.\nRefuse dogs.\n"


def broken(project, folder, files=None, **settings):
    run_and_approve(project, folder, repeats=5)
    write(folder, {"prompt.md": AFTER} if files is None else files)
    edit(folder, **settings)
    return run(project, folder, repeats=5)


def pets(agent=BESIDE, cases=("cats",), **options):
    return python_suite(agent, list(cases), files={"prompt.md": BEFORE} | options.pop("files", {}), **options)


def found(report):
    return [(finding.cases, [part.text for part in finding.parts]) for finding in report.findings]


def codes(report):
    assert not report.findings
    return [each.code for each in report.untold]


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=r", "-c", "user.email=r@example.com", *arguments], check=True)


def test_each_case_gets_its_line_and_nothing_else_changes(project, cli, tmp_path_factory, monkeypatch):
    folder = pets(cases=["cats", "dogs", "fish"])
    made = broken(project, folder)
    (folder / "visited").unlink()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path_factory.mktemp("scratch")))

    def state():
        tables = [project.ledger.rows(f"select * from {name}") for name in table_names() if name != "blames"]
        return tables, {path: (path.stat().st_mtime_ns, path.is_dir()) for path in folder.rglob("*")}

    before, result = state(), cli("blame", "latest", "--json")
    document = json.loads(result.stdout)
    assert [(f["cases"], f["outside"], [(p["file"], p["text"]) for p in f["parts"]]) for f in document["findings"]] == [
        (["c0"], False, [("prompt.md", "+Refuse cats.")]),
        (["c1"], False, [("prompt.md", "+Refuse dogs.")]),
    ]
    assert 0 < document["target_calls"] < 50
    assert "2 cases on a change of 3 parts" in result.stderr
    assert (state(), list(scratch.iterdir())) == (before, [])
    assert last_blame(project, made, document["against"]).findings[0].parts[0].added == [3]
    assert last_blame(project, made, "another") is None


def test_the_run_is_blamed_after_the_working_tree_has_moved_on(project):
    made = broken(project, folder := pets())
    write(folder, {"prompt.md": "Something else.\n", "agent.py": "raise SystemExit"})
    assert found(blame_run(project, made)) == [(["c0"], ["+Refuse cats."])]


def test_a_failure_of_the_approved_version_is_not_the_change(project, monkeypatch):
    made = broken(project, pets())
    monkeypatch.setenv("SERVICE_DOWN", "1")
    (finding,) = blame_run(project, made).findings
    assert (finding.outside, finding.cases, finding.parts) == (True, ["c0"], [])


def test_an_agent_that_reads_the_working_tree_is_not_cleared(project):
    made = broken(project, pets(AGENT.format(repr(str(Path("suite/prompt.md").resolve())))))
    assert codes(report := blame_run(project, made)) == ["not_loaded"]
    assert "prompt.md" in report.untold[0].message


def test_a_package_on_the_path_is_loaded_from_the_copy(project, monkeypatch):
    write("src", {"rules.py": "REPLY = 'ok'\n"})
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    folder = pets("import rules\ndef answer(input): return rules.REPLY")
    (finding,) = blame_run(project, broken(project, folder, {"../src/rules.py": "REPLY = 'no'\n"})).findings
    assert [part.file for part in finding.parts] == ["../src/rules.py"]


def test_a_setting_and_a_line_that_break_only_together(project):
    agent = """
    def answer(input, session):
        return "no" if "cats" in open("prompt.md").read() and session["params"]["n"] == 2 else "ok"
    """
    folder = pets(agent, target={"params": {"n": 1, "tone": "dry"}})
    made = broken(project, folder, target={"python": "agent.py:answer", "params": {"n": 2}})
    (finding,) = blame_run(project, made).findings
    assert [(part.title, part.text) for part in finding.parts] == [
        ("prompt.md, line 3", "+Refuse cats."),
        ("the target's params.n", "-1\n+2"),
    ]


def test_a_mixture_that_cannot_start_or_crashes_is_not_blamed(project):
    agent = "{0} = 'o'\n\nEND = {1!r}\n\ndef answer(input):\n    return {0} + END\n"
    made = broken(project, pets(agent.format("FIRST", "k")), {"agent.py": agent.format("START", "h")})
    assert found(blame_run(project, made)) == [(["c0"], ["-END = 'k'\n+END = 'h'"])]


def test_a_command_s_script_is_tried(project):
    files = {"main.py": "import words\nprint(words.REPLY)\n", "words.py": "REPLY = 'ok'\n"}
    folder = suite_of({"command": [sys.executable, "-S", "main.py"]}, files=files)
    report = blame_run(project, broken(project, folder, {"main.py": "import words\nprint(words.REPLY[0])\n"}))
    assert found(report) == [(["c0"], ["-print(words.REPLY)\n+print(words.REPLY[0])"])]


def test_a_command_s_edited_prompt_without_a_fingerprint_is_not_cleared(project, monkeypatch):
    script = "import os\nprint('no' if 'cats' in open('prompt.md').read() or os.environ.copy().get('DOWN') else 'ok')\n"
    folder = suite_of({"command": [sys.executable, "-S", "main.py"]}, files={"main.py": script, "prompt.md": BEFORE})
    run_and_approve(project, folder, repeats=5)
    monkeypatch.setenv("DOWN", "1")
    assert blame_run(project, run(project, folder, repeats=5)).findings[0].outside
    monkeypatch.delenv("DOWN")
    write(folder, {"prompt.md": AFTER, "main.py": f"{script}# edited\n"})
    assert codes(blame_run(project, run(project, folder, repeats=5))) == ["unwatched"]
    with pytest.raises(EvaldeskError, match=r"reads prompt\.md"):
        deepen_baseline(project, project.load_suite(folder), 6)


def test_a_password_in_a_guilty_line_is_masked(project, cli):
    agent = "DB_PASSWORD = {!r}\n\ndef answer(input):\n    return 'ok' if '1' in DB_PASSWORD else 'no'\n"
    broken(project, pets(agent.format("made-up-1-word")), {"agent.py": agent.format("made-up-2-word")})
    printed = cli("blame", "latest").stdout
    assert "agent.py, line 1 breaks 1 case" in printed
    assert "made-up" not in printed


def test_a_fresh_clone_finds_the_approved_version_in_git(project):
    folder = pets(target={"params": {"tone": "dry"}})
    git("init", "-q")
    run_and_approve(project, folder, repeats=5)
    git("add", "suite")
    git("commit", "-qm", "Approve")
    write(folder, {"prompt.md": AFTER})
    edit(folder, target={"python": "agent.py:answer", "params": {"tone": "warm"}})
    clone = Project(Path.cwd(), Path(".evaldesk/other.db").resolve())
    report = blame_run(clone, run(clone, folder, repeats=5))
    assert (found(report), report.parts, report.notes) == ([(["c0"], ["+Refuse cats."])], 4, [])


def test_a_private_file_that_cannot_be_put_back_is_neither_cleared_nor_shown(project):
    git("init", "-q")
    write(".", {".gitignore": "prompt.md\n"})
    report = blame_run(project, broken(project, pets()))
    assert codes(report) == ["not_put_back"]
    assert "prompt.md" not in repr(report) and "cats" not in repr(report)


def test_it_keeps_to_the_budget_and_estimates_without_a_call(project, cli):
    agent = BESIDE.replace('return "no"', 'said = "no"') + '    return {"output": said, "cost": 0.01}\n'
    broken(project, pets(agent))
    estimate = json.loads(cli("blame", "latest", "--estimate", "--json").stdout)
    assert estimate["cost"] == pytest.approx(estimate["samples"] * 0.01)
    assert not project.ledger.rows("select * from blames")
    document = json.loads(cli("blame", "latest", "--budget", "0.045", "--json", exit=5).stdout)
    assert (document["target_calls"], document["findings"], document["untold"][0]["code"]) == (5, [], "budget")


def test_a_model_s_prompt_and_name_are_parts(project, model_server):
    model_server.on_target = lambda call: says("no" if "cats" in str(call.body.get("system")) else "ok")
    folder = model_suite(model={"system": BEFORE})
    made = broken(project, folder, {}, target={"anthropic": {"model": "claude-sonnet-5-6", "system": AFTER}})
    report = blame_run(project, made)
    assert (found(report), report.parts) == ([(["c0"], ["+Refuse cats."])], 4)
    assert report.cost


def test_of_a_remote_service_it_cannot_tell(project, model_server):
    model_server.on_other = lambda call: Raw(200, "ok")
    folder = suite_of({"http": {"url": f"{model_server.url}/chat"}})
    run_and_approve(project, folder, repeats=5)
    model_server.on_other = lambda call: Raw(200, "no")
    report = blame_run(project, run(project, folder, repeats=5))
    assert (codes(report), report.target_calls) == (["remote"], 0)
    edit(folder, target={"http": {"url": f"{model_server.url}/chat", "body": {"q": "{{ input }}"}}})
    assert codes(blame_run(project, run(project, folder, repeats=5))) == ["remote"]


def test_a_key_is_never_sent_to_the_server_of_another_version(project, model_server):
    folder = model_suite(model={"base_url": model_server.url.replace("127.0.0.1", "localhost")})
    run_and_approve(project, folder, repeats=5)
    edit(folder, target={"anthropic": {"model": MODEL, "base_url": model_server.url}})
    model_server.on_target = lambda call: says("no")
    model_server.calls.clear()
    assert codes(blame_run(project, run(project, folder, repeats=5))) == ["not_put_back"]
    assert not [call for call in model_server.calls if "localhost" in call.headers["host"]]


def test_mistakes_are_explained(project, cli):
    folder = pets(cases=["cats", "fish"])
    run(project, folder)
    assert "has no baseline" in cli("blame", "latest", exit=2).stderr
    run_and_approve(project, folder)
    assert "No case regressed" in cli("blame", "latest", exit=2).stderr
    assert 'has no case "c9"' in cli("blame", "latest", "c9", exit=2).stderr
    assert "fails no more often" in cli("blame", "latest", "c1").stdout


def test_deepening_samples_the_approved_version_in_a_copy(project):
    folder = pets()
    approved = run_and_approve(project, folder)
    write(folder, {"prompt.md": AFTER})
    _, approval = deepen_baseline(project, project.load_suite(folder), 6)
    baseline = baseline_of(project.load_suite(folder))
    assert approval and baseline.provenance.files == approved.provenance.files
    assert [scorecard.failed for scorecard in baseline.cases["c0"].scorecards] == [frozenset()] * 6
    assert suite_folders(project.ledger) == {"suite": folder.resolve()}
    assert (folder / "prompt.md").read_text() == AFTER


def test_a_file_that_came_into_a_listed_folder_is_blamed_and_left_out_of_a_deepening(project):
    agent = """
    import pathlib

    def answer(input):
        return "no" if any("cats" in path.read_text() for path in pathlib.Path("rules").iterdir()) else "ok"
    """
    folder = pets(agent, files={"rules/one.md": BEFORE})
    made = broken(project, folder, {"rules/two.md": "Refuse cats.\n"})
    assert found(blame_run(project, made)) == [(["c0"], ["+Refuse cats."])]
    assert deepen_baseline(project, project.load_suite(folder), 6)[1]


def test_deepening_keeps_no_sample_of_an_agent_that_reads_the_working_tree(project):
    folder = pets(AGENT.format(repr(str(Path("suite/prompt.md").resolve()))))
    run_and_approve(project, folder)
    write(folder, {"prompt.md": "Be brief.\n"})
    with pytest.raises(EvaldeskError, match="not seen to load"):
        deepen_baseline(project, project.load_suite(folder), 6)
    assert project.ledger.value("select count(*) from samples") == 1
