"""What a target uses and also changes counts as its run left it."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from evaldesk.ledger.runs import save_run
from evaldesk.provenance.final_hashes import changes_after
from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.runs.sampling import resume_run
from support.running import python_suite, suite_of
from support.suites import run, run_and_approve, write
from support.teams import codes, commit, git

REMEMBERS = """
import glob, os, sqlite3
os.makedirs("notes", exist_ok=True)
def answer(input):
    text = open("rewritten").read()
    with open("rewritten", "w") as file: file.write(text + "+")
    with open("appended", "a+") as file: file.write("+")
    with open("made", "w") as file: file.write("+")
    open("made").read()
    with open("only-appended", "a") as file: file.write("+")
    with open("only-written", "w") as file: file.write("+")
    with sqlite3.connect("shop.db") as shop:
        shop.execute("create table if not exists t(a)"), shop.execute("insert into t values (1)")
    open(f"notes/{len(glob.glob('notes/*'))}", "w").close()
    return "ok"
"""
COUNTS = "def answer(input):\n    with open('count', 'a+') as file: file.write('+')\n    return 'ok'"
PRIVATE = "a file that git ignores or that lies outside the project"


def changes(project, made):
    return changes_after(project.ledger, made, project.suite_of(made))


@contextmanager
def edited(path):
    was = path.read_bytes() if path.exists() else None
    path.write_text("a person's")
    yield
    path.unlink() if was is None else path.write_bytes(was)


def test_a_persons_edit_counts_and_a_later_runs_writes_do_not(project):
    folder = python_suite(REMEMBERS, files={"rewritten": "", "only-appended": ""})
    runs = [run(project, folder), run(project, folder), run(project, folder, reuse=True)]
    assert [(made.progress.target_calls, changes(project, made)) for made in runs] == [(1, []), (1, []), (0, [])]
    counted = {name: [name] for name in ("rewritten", "appended", "made")}
    counted |= {"notes/new": ["the list of files in notes/"], "only-appended": [], "only-written": []}
    for name, expected in counted.items():
        with edited(folder / name):
            assert [changes(project, made) for made in runs] == [expected] * 3
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as shop:
        shop.execute("insert into t values (2)")
    later = run(project, folder, reuse=True)
    assert later.progress.target_calls == 1
    assert ["stale" in codes(project, made) for made in (*runs, later)] == [True, True, True, False]


def test_only_a_run_that_was_killed_is_resumed_after_a_change(project):
    made = run(project, folder := python_suite(COUNTS))
    write(folder, {"count": "more"})
    with pytest.raises(EvaldeskError, match=r"count\. Samples would mix"):
        resume_run(project, made)
    made.status, made.finished_at = "interrupted", None
    save_run(project.ledger, made)
    assert changes(project, resume_run(project, made)) == []


def test_a_new_file_in_the_suites_folder_or_the_root_if_the_agent_lists_it(project, cli):
    agent = "import glob\nanswer = lambda input: str(['ok', glob.glob('*.md'), glob.glob('../*.md')])"
    made = run_and_approve(project, folder := python_suite(agent))
    cli("gate", folder, "--run", "latest", "--html", folder / "report.html", "--markdown", "report.md")
    write(folder, {".#a.md": "", "agent.log": ""})
    assert changes(project, made) == []
    write(folder, {"a.md": "", "../a.md": ""})
    assert changes(project, made) == ["the list of files in ../", "the list of files in ./"]


def test_data_beyond_the_project(project, tmp_path_factory):
    beyond = write(tmp_path_factory.mktemp("beyond"), {"faq.txt": "ok", ".tool/token": ""})
    agent = f"answer = lambda input: [open(f'{beyond}/{{name}}').read() for name in ('faq.txt', '.tool/token')]"
    made = run(project, python_suite(agent))
    write(beyond, {".tool/token": "renewed"})
    assert changes(project, made) == []
    write(beyond, {"faq.txt": "no"})
    assert changes(project, made) == [PRIVATE]


def test_what_a_command_writes_and_the_data_that_git_ignores(project):
    script = "echo ok | tee -a memory made agent.log; cat ../index/*"
    folder = suite_of({"command": "sh agent.sh"}, files={"agent.sh": script, "memory": "", "../index/acme": "facts"})
    git(".", "init")
    write(".", {".git/info/exclude": "index\n"})
    commit(".")
    made = run(project, folder)
    counted = {"memory": ["memory"], "../index/acme": [PRIVATE], "../index/new": [PRIVATE], "agent.log": []}
    for name, expected in counted.items():
        with edited(folder / name):
            assert changes(project, made) == expected
    git(".", "checkout", ".")
    Path("suite/made").unlink()
    assert "stale" not in codes(project, made)
    Path("suite/memory").unlink()
    assert "stale" in codes(project, made)
