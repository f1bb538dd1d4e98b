"""Renaming a suite's folder does not hide what people said of it."""

from support.suites import edit, run, scripted_suite
from support.teams import git


def test_a_renamed_folder_does_not_pass_what_was_rejected(project, cli):
    run(project, folder := scripted_suite("old", cases=2))
    cli("decide", "latest", "c0", "reject", "--note", "wrong")
    folder = folder.rename("new")
    assert 'write "name: old"' in cli("gate", folder, exit=2).stderr
    edit(folder, name="old")
    assert "rejected" in cli("gate", folder, exit=1).output


def test_what_is_no_such_move(project, cli):
    run(project, unreviewed := scripted_suite("a", cases=2))
    run(project, reviewed := unreviewed.rename("b"))
    cli("label", "latest", "c0", "polite", "fail")
    cli("run", scripted_suite("copy", cases=2))
    edit(renamed := reviewed.rename("c"), name="c")
    cli("run", renamed)
    cli("run", scripted_suite("other", cases=[{"id": "c0", "input": "something else"}]))


def test_an_empty_list_says_where_a_renamed_projects_records_are(cli, monkeypatch, tmp_path):
    git(".", "init")
    scripted_suite("p/suite", cases=1)
    (tmp_path / "p/.evaldesk").mkdir()
    monkeypatch.chdir("p")
    cli("run", "suite")
    cli("note", "latest", "c0", "kept")
    monkeypatch.chdir((tmp_path / "p").rename(tmp_path / "q"))
    for command, exit in (("log", 0), ("runs", 0), ("incident list", 0), ("show latest", 2)):
        assert "projects/p/ledger.db" in cli(*command.split(), exit=exit).stderr
