"""Whatever a command without `sources` may have read makes its run stale, and ordinary work does not."""

from pathlib import Path

import pytest

from evaldesk.workflows.project import Project
from support.running import suite_of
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


def test_sources_take_its_place(folder):
    edit(folder, target={"command": "sh agent.sh", "sources": ["../prompts/*"]})
    made = run(project := Project.find(), folder)
    Path("notes").write_text("more")
    assert "stale" not in codes(project, made)
