"""What evaldesk writes into a suite means what was asked, and holds nothing private. Or it is refused."""

import json
from pathlib import Path

import pytest

from evaldesk.workflows.rubrics.editing import RubricFile
from support.leaks import decoded
from support.private_files import PUBLIC, ignore, private_suite
from support.suites import edit, write
from support.teams import commit

COUPON = "STAFF-8812-XK"
CHECK = f"not: {{contains: {COUPON}}}"
IMPORT = "import", "cases", "out/new.jsonl", "--suite", "suite", "--yes"


@pytest.mark.parametrize(
    ("words", "row"),
    [
        (("case", "add", "suite", "k", "Any coupon?", "--check", CHECK), {}),
        (("case", "add", "suite", "k", "Any coupon?", "--expected", COUPON), {}),
        (("case", "add", "suite", "k", f"Is {COUPON} valid?"), {}),
        (("case", "tag", "suite", "c0", COUPON), {}),
        ((*IMPORT, "--check", CHECK), {}),
        ((*IMPORT, "--rubric", f"Is it free of {COUPON}?"), {}),
        (IMPORT, {"checks": [{"not": {"contains": COUPON}}]}),
        (IMPORT, {"expected": COUPON}),
        (IMPORT, {"input": None, "turns": [{"user": "Hi", "checks": [{"not": {"contains": COUPON}}]}]}),
    ],
)
def test_a_secret_is_refused_and_never_masked(cli, words, row):
    _, folder = private_suite("none", ".env")
    write(".", {".env": f"COUPON={COUPON}", "out/new.jsonl": json.dumps({"id": "k", "input": "Any coupon?"} | row)})
    before = decoded(folder / "suite.yaml")
    said = cli(*words, exit=2).stderr
    assert "secret (COUPON)" in said and COUPON not in said
    assert decoded(folder / "suite.yaml") == before


def test_redaction_never_changes_an_imported_check(cli):
    _, folder = private_suite("none")
    row = {"id": "k", "input": "Who runs it?", "output": "Ann", "checks": [{"not": {"contains": "ann@clinic.se"}}]}
    write("out", {"new.jsonl": json.dumps(row)})
    assert "--no-redact" in cli(*IMPORT, exit=2).stderr
    cli(*IMPORT, "--no-redact")
    assert "ann@clinic.se" in decoded(folder / "suite.yaml")


@pytest.mark.parametrize("who", ["owner", "teammate", "teammate who pruned"])
def test_a_private_runs_answers_stay_out_of_what_people_type(cli, monkeypatch, tmp_path, who):
    _, folder = private_suite("none", "data")
    agent = "def answer(input):\n    return 'ok, ' + open('data/a.txt').read()[::-1]\n"
    write(folder, {"data/a.txt": "Ottoline has asthma"[::-1], "agent.py": agent})
    cli("run", "suite", "--name", "first")
    if who != "owner":
        cli("export", "first", "--with-text", "-o", "out/b.evaldesk")
        (folder / "data/a.txt").unlink()
        monkeypatch.setenv("EVALDESK_LEDGER", str(tmp_path / "out/theirs.db"))
        cli("import", "bundle", "out/b.evaldesk")
    if who == "teammate who pruned":
        write(folder, {"agent.py": "def answer(input):\n    return 'ok'\n"})
        cli("run", "suite")
        assert "Removed 1 run" in cli("prune", "--keep", "1", "--older-than", "0").stdout
    cli("approve", "latest", "--reason", "Right about Ottoline")
    assert "right about [withheld" in decoded(folder / "baseline.json")
    assert "quotes" in cli("case", "add", "suite", "n", "Is Ottoline well?", exit=2).stderr
    cli("case", "add", "suite", "n", "Is the parcel late?")


@pytest.mark.parametrize("held_by", ["case", "file"])
def test_a_note_that_quotes_a_pruned_run_stays_withheld(cli, held_by):
    _, folder = private_suite("none")
    if held_by == "case":
        edit(write(folder, {"local.yaml": [{"id": "p", "input": "Ottoline has asthma"}]}), cases=[PUBLIC, "local.yaml"])
    else:
        write(folder, {"local.txt": "Ottoline has asthma"})
        edit(folder, target={"python": "agent.py:answer", "sources": ["local.txt"]})
    cli("run", "suite")
    next(folder.glob("local.*")).unlink()
    edit(folder, cases=[PUBLIC], target={"python": "agent.py:answer"})
    cli("run", "suite")
    cli("note", "latest", "c0", "Same bug as Ottoline has asthma")
    for _ in range(2):
        assert "keeping 1 run" in cli("prune", "--keep", "1", "--older-than", "0").stdout
        cli("export", "latest", "-o", "out/b.evaldesk")
        left = decoded(Path("out/b.evaldesk"))
        assert "same bug as" in left and "ottoline" not in left


@pytest.mark.parametrize("column", ["id", "group"])
@pytest.mark.parametrize("value", ["ann@clinic.se", "+1 415 555 2671"])
def test_a_private_case_with_a_personal_id_or_group_is_refused_before_it_runs(cli, column, value):
    _, folder = private_suite("none")
    edit(write(folder, {"local.csv": f"{column},input\n{value},hello\n"}), cases=["local.csv"])
    said = cli("run", "suite", exit=2).stderr
    assert f"personal data as its {column}" in said and value not in said
    edit(folder, cases=[{"file": "local.csv", "map": {column: None}}])
    assert value not in cli("run", "suite", "--json").stdout


@pytest.mark.parametrize("is_approved", [True, False])
def test_an_earlier_runs_personal_id_leaves_only_if_the_baseline_has_it(cli, is_approved):
    _, folder = private_suite("none", "nothing")
    edit(write(folder, {"local.csv": "id,input\nann@clinic.se,hello\n"}), cases=["local.csv"])
    cli("run", "suite")
    if is_approved:
        cli("approve", "latest", "--reason", "fine")
    ignore("local.*")
    commit(".")
    if is_approved:
        cli("gate", "suite")
        cli("export", "latest", "-o", "out/b.evaldesk")
        return
    for command in (
        "export latest -o out/b.evaldesk",
        "report latest --markdown out/r.md",
        "approve latest --reason a",
    ):
        assert "personal data" in cli(*command.split(), exit=2).stderr
    assert [*Path("out").glob("*"), *folder.glob("baseline.*")] == []


def test_a_private_cases_notes_and_comments_stay_out_of_what_people_type(cli):
    _, folder = private_suite("none")
    text = "# From hildegard@clinic.se\n- {id: p, input: Hello, notes: Lives at Brackenridge with asthma}\n"
    edit(write(folder, {"local.yaml": text}), cases=[PUBLIC, "local.yaml"])
    cli("run", "suite")
    cli("approve", "latest", "--reason", "Right about Brackenridge, says hildegard@clinic.se")
    assert not any(word in decoded(folder / "baseline.json") for word in ("Brackenridge", "hildegard"))
    assert "quotes a file that git ignores" in cli("case", "tag", "suite", "c0", "Brackenridge", exit=2).stderr


@pytest.mark.parametrize(("typed", "said"), [("Ottoline", "quotes a file"), (COUPON, "secret (COUPON)")])
def test_a_rubrics_draft_with_private_text_is_kept_and_not_saved(cli, monkeypatch, typed, said):
    project, folder = private_suite("none", ".env\nlocal.*")
    write(".", {".env": f"COUPON={COUPON}", "out/editor.sh": f'echo "question: Is it like {typed}?" > "$1"'})
    edit(write(folder, {"local.yaml": [{"id": "p", "input": "Ottoline has asthma"}]}), cases=[PUBLIC, "local.yaml"])
    monkeypatch.setenv("VISUAL", "sh out/editor.sh")
    assert said in cli("rubric", "edit", "suite", "polite", exit=2).stderr
    file = RubricFile.at(project, folder, "polite")
    assert typed in file.draft() and typed not in file.text()
