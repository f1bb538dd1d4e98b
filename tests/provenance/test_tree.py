"""Whatever a target that cannot be watched may have read makes its run stale, and ordinary work does not."""

import subprocess
import sys
from pathlib import Path

import pytest

from evaldesk.workflows.project import Project
from support.model_server import ModelServer, Raw
from support.running import python_suite, suite_of
from support.suites import edit, run, run_and_approve, write
from support.teams import codes, commit, git

AGENT = "cat ../prompts/*; date +%N >> calls.txt; mktemp -p . > /dev/null"


@pytest.fixture
def folder():
    write(Path(), {"prompts/a": "ok", "notes": ""})
    git(".", "init")
    write(Path(), {".git/info/exclude": "ignored\n"})
    return suite_of({"command": "sh agent.sh"}, files={"agent.sh": AGENT})


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("prompts/a").write_text("no"),
        lambda: Path("prompts/b").write_text(""),
        lambda: Path("notes").unlink(),
        lambda: (Path("prompts/a").write_text("no"), commit(".")),
    ],
)
def test_any_change_that_git_would_track(folder, change, is_committed):
    if is_committed:
        commit(".")
    made = run(project := Project.find(), folder)
    assert run(project, folder, reuse=True).progress.target_calls == 0
    change()
    assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).progress.target_calls == made.progress.target_calls


def test_an_edit_that_is_taken_back_after_the_run(folder):
    commit(".")
    Path("prompts/a").write_text("ok, ok")
    made = run(project := Project.find(), folder)
    git(".", "checkout", "prompts")
    assert "stale" in codes(project, made)


def test_reviewing_approving_and_committing_change_nothing(folder, cli):
    edit(folder, cases="cases.yaml")
    write(folder, {"cases.yaml": "[{id: a, input: hi}]"})
    commit(".")
    reports = "--html", "r.html", "--markdown", "r.md", "--junit", "r.xml", "--bundle", "r.evaldesk"
    Path("r.json").write_text(cli("gate", folder, "--report-only", "--json", *reports).stdout)
    edit(folder, checks=[{"contains": "o"}])
    write(folder, {"cases.yaml": "- {id: a, input: hi}", "ignored": ""})
    cli("rescore", "latest")
    cli("approve", "latest", "--reason", "first")
    commit(".")
    git(".", "worktree", "add", "feature")
    cli("gate", folder, "--run", "latest")
    assert "tree" not in (folder / "baseline.json").read_text()


def test_it_is_no_change_since_the_baseline_and_stays_in_the_ledger(folder, cli):
    run_and_approve(Project.find(), folder)
    Path("acme").write_text("")
    said = cli("gate", folder, "--json").stdout + cli("run", folder, "--json").stdout
    assert "acme" not in said


def test_a_file_that_sources_leave_out(folder):
    edit(folder, target={"command": "sh agent.sh", "sources": ["../notes"]})
    made = run(project := Project.find(), folder)
    Path("prompts/a").write_text("no")
    assert "stale" in codes(project, made)


def test_a_service_whose_code_is_in_the_project(folder):
    with ModelServer() as server:
        server.on_other = lambda call: Raw(200, "ok")
        edit(folder, target={"http": f"{server.url}/chat"})
        made = run(project := Project.find(), folder)
    assert "stale" not in codes(project, made)
    Path("prompts/a").write_text("no")
    assert "stale" in codes(project, made)


def test_a_python_agent_that_reads_through_another_program(folder):
    agent = """
    import atexit, os, subprocess
    atexit.register(lambda: open("at-exit.txt", "a").write("bye"))
    def answer(input):
        return subprocess.check_output("cat ../prompts/*; date +%N >> calls.txt", shell=True, text=True)
    """
    first = run(project := Project.find(), python_suite(agent, target={"sources": ["../notes"]}))
    second, reused = run(project, folder), run(project, folder, reuse=True)
    assert reused.progress.target_calls == 0
    assert ["stale" in codes(project, made) for made in (first, second, reused)] == [False] * 3
    Path("prompts/a").write_text("no")
    assert ["stale" in codes(project, made) for made in (first, second, reused)] == [True] * 3


def test_a_python_agent_that_is_watched_has_only_its_own_files(folder):
    agent = "import sqlite3\nanswer = lambda input: sqlite3.connect(':memory:') and 'ok'"
    made = run(project := Project.find(), python_suite(agent))
    Path("notes").write_text("more")
    assert "stale" not in codes(project, made)


def test_logs_of_what_evaldesk_prints(folder):
    commit(".")
    project = Project.find()

    def shell(line):
        subprocess.run(f"{sys.executable} -m evaldesk_cli {line}", shell=True, capture_output=True, check=False)

    shell("gate suite | tee log | cat")
    shell("gate suite --run latest 2>&1 | tee second.txt")
    shell("gate suite --run latest > out.txt")
    assert all("REVIEW  " in Path(name).read_text() for name in ("log", "second.txt", "out.txt"))
    assert "stale" not in codes(project, project.run("latest"))
    Path("log").unlink()
    assert "stale" not in codes(project, project.run("latest"))
    Path("prompts/a").write_text(Path("out.txt").read_text())
    assert "stale" in codes(project, project.run("latest"))
