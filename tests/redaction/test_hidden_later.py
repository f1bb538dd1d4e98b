"""A file that a run rested on is made private afterwards, or reaches the agent as a value."""

import json
import shutil
from pathlib import Path

import pytest

from support.leaks import decoded
from support.private_files import AGENT, KINDS, PUBLIC, ignore
from support.suites import edit, scripted_suite, write
from support.teams import commit, git

TEXT = "Ottoline canary is behind on her mortgage"
ECHO = "import os\ndef answer(input):\n    return 'ok ' + os.environ['PROMPT']"
FILES = KINDS | {
    "data": ({"local.txt": TEXT, "agent.py": "def answer(i):\n    return 'ok ' + open('local.txt').read()[9:15]"}, {}),
    "unseen": ({"local.txt": TEXT, "a.sh": "echo ok; cat l*.txt"}, {"target": {"command": "sh a.sh"}}),
    "variable": ({"local.txt": TEXT, "agent.py": ECHO}, {}),
    "traces": ({"local.jsonl": json.dumps({"id": "t0", "input": TEXT, "output": "ok"})}, {}),
}


def untracked(kind):
    """The suite's one untracked file."""
    files, settings = FILES[kind]
    folder = scripted_suite(**{"cases": [PUBLIC]} | settings)
    write(folder, {"agent.py": AGENT % "", "reply.txt": "ok"} | files)
    git(".", "init")
    ignore("local.*")
    commit(".")
    ignore("")
    Path("out").mkdir()
    return folder / next(iter(files))


def leaves(cli, run="first"):
    cli("export", run, "-o", "out/b.evaldesk")
    text = decoded(Path("out/b.evaldesk"))
    Path("out/b.evaldesk").unlink()
    return "canary" in text


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_private_once_it_is_ignored_moved_there_or_deleted(cli, monkeypatch, kind):
    monkeypatch.setenv("PROMPT", TEXT)
    path = untracked(kind)
    cli(*(("import", "traces", path, "--suite") if kind == "traces" else ("run",)), "suite", "--name", "first")
    path = path.rename(path.with_name("renamed"))
    assert leaves(cli)
    path = path.rename("out/moved")
    assert not leaves(cli)
    path.unlink()
    assert not leaves(cli)
    ignore("local.*")
    assert not leaves(cli)


@pytest.mark.parametrize("kind", ["cases", "data"])
def test_an_edit_hides_nothing_unless_the_earlier_text_went_to_an_ignored_place(cli, kind):
    path = untracked(kind)
    cli("run", "suite", "--name", "first")
    earlier = path.read_text()
    path.write_text("- {id: p0, input: a sample}")
    write("out", {"local~": earlier})
    assert leaves(cli)
    Path("out/local~").rename("out/real")
    commit(".")
    assert not leaves(cli)


def test_what_git_has_had_stays_public_unless_it_is_ignored(cli):
    path = untracked("data")
    cli("run", "suite", "--name", "first")
    commit(".")
    path.unlink()
    commit(".")
    assert leaves(cli)
    ignore("local.*")
    assert not leaves(cli)


def test_a_suite_that_git_never_had_is_private_once_its_folder_has_gone(cli):
    git(".", "init")
    ignore("")
    Path("out").mkdir()
    cli("run", folder := scripted_suite(cases=[{"id": "a", "input": TEXT}]), "--name", "first")
    assert leaves(cli)
    shutil.rmtree(folder)
    assert not leaves(cli)


def test_cases_that_went_to_a_public_file_stay_public(cli):
    path = untracked("sheet")
    cli("run", "suite", "--name", "first")
    write("suite", {"more.csv": path.read_text() + "p1,another,\n"})
    path.unlink()
    edit(path.parent, cases=[PUBLIC, "more.csv"])
    assert leaves(cli)


def test_another_worktree_does_not_take_an_untracked_file_for_gone(cli, monkeypatch, tmp_path_factory):
    path = untracked("data").resolve()
    cli("run", "suite", "--name", "first")
    git(".", "worktree", "add", str(other := tmp_path_factory.mktemp("other")))
    monkeypatch.chdir(write(other, {"out/a": ""}))
    assert leaves(cli)
    path.unlink()
    assert not leaves(cli)


def test_pruning_another_run_forgets_nothing(cli):
    path = untracked("unseen")
    for name in ("old", "first"):
        cli("run", "suite", "--name", name)
    cli("prune", "--keep", "1", "--older-than", "0")
    path.unlink()
    assert not leaves(cli)


@pytest.mark.parametrize("way", ["variable", "override", "part", "escaped", "tracked"])
def test_a_file_whose_text_is_passed_as_a_value_counts_as_read(cli, monkeypatch, way):
    path = untracked("variable")
    ignore("local.*")
    monkeypatch.setenv("PROMPT", "nothing" if way == "override" else TEXT)
    path.write_text(f"{TEXT}\n" + ("and so on\n" * 50 if way == "part" else ""))
    if way == "escaped":
        path.write_text(json.dumps([TEXT.replace(" is ", "\nis ")]))
    if way == "override":
        write("suite", {"agent.py": "def answer(input, session):\n    return 'ok ' + session['params']['x']"})
    if way == "tracked":
        write("suite", {"prompt.txt": TEXT})
        path.rename("out/prompt.txt")
        commit(".")
    cli("run", "suite", "--name", "first", *(["--set", f"target.params.x={TEXT}"] if way == "override" else []))
    assert leaves(cli) == (way == "tracked")


def test_a_file_of_secrets_is_found_deep_in_an_ignored_folder(cli, monkeypatch):
    untracked("variable")
    monkeypatch.setenv("PROMPT", "zq81canary44Xv7")
    write("out", {"deploy/env/staging.env": "PROMPT=zq81canary44Xv7"})
    cli("run", "suite", "--name", "first")
    assert not leaves(cli)


def test_a_file_that_was_seen_to_be_ignored_stays_private_until_git_tracks_it(cli):
    untracked("data")
    cli("run", "suite", "--name", "first")
    ignore("local.*")
    assert not leaves(cli)
    ignore("")
    assert not leaves(cli)
    commit(".")
    assert leaves(cli)
