"""Runs and notes that quote a private file: what leaves of them, and what can be done with the rest."""

import json
import shutil
from pathlib import Path

import pytest

from evaldesk.ledger.samples import save_samples, walk
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import WITHHELD
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.outlets import outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import label
from redaction.test_outlet import answer_full_of
from redaction.test_private_files import PUBLIC, approve_then_break, exported, leave, private_suite
from redaction.test_quotations import PROMPT, RULE
from support.leaks import decoded, holding
from support.model_server import fault
from support.running import MODEL
from support.suites import edit, run, write
from support.teams import commit, git

QUOTING_JUDGE = f"def judge(rubric, sample):\n    return 'ok' in sample['output'], 'It says: ' + {RULE[::-1]!r}[::-1]"


@pytest.mark.parametrize("then", ["kept", "edited", "deleted and pruned"])
@pytest.mark.parametrize("name", ["local.txt", ".local/prompt.txt"])
def test_no_field_quotes_a_file_that_the_agent_read(cli, name, then):
    project, folder = private_suite("none", ignored="*local*")
    write(folder, {name: PROMPT, "agent.py": f"open({name!r}).read()\ndef answer(input):\n    return 'ok'"})
    made = run(project, folder, name="first")
    for _, (sample,) in walk(project.ledger, made.id):
        sample.answer = answer_full_of(RULE)
        sample.scores[0].reason = RULE
        save_samples(project.ledger, made, [sample])
    label(project, made, "c0", "polite", "pass", note=RULE)
    if then == "edited":
        write(folder, {name: "Be brief."})
    elif then != "kept":
        (folder / name).unlink()
        cli("prune")
    cli("approve", "first", "--reason", RULE, "--with-outputs")
    Path("out").mkdir()
    cli("export", "--labels", "suite", "-o", "out/labels.csv")
    assert holding(files := leave(cli), "canary") == []
    assert "filler" in files["baseline.outputs"]
    assert "canary" in cli("show", "latest", "--json", "--with-text").stdout
    assert "git ignores" in cli("case", "expect", "first", "c0", exit=2).stderr


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"local.yaml": [{"id": "p0", "input": PROMPT}]}, {"cases": [PUBLIC, "local.yaml"]}),
        ({"rubrics/local.yaml": {"question": PROMPT}}, {"rubrics": ["polite", "local"]}),
        ({"local.yaml": {"python": "agent.py:answer", "params": {"rules": PROMPT}}}, {"target": "local.yaml"}),
        ({"local.js": PROMPT, "judge.py": f"open('local.js').read()\n{QUOTING_JUDGE}"}, {}),
    ],
)
def test_a_public_cases_reason_quotes_nothing_private(cli, files, settings):
    _, folder = private_suite("none")
    edit(write(folder, {"judge.py": QUOTING_JUDGE} | files), **settings)
    approve_then_break(cli)
    assert holding(left := leave(cli), "canary") == []
    assert f"it says: {WITHHELD}" in left["baseline.outputs"]


def test_a_providers_echo_is_in_no_file_or_log(cli, model_server):
    _, folder = private_suite("none")
    edit(write(folder, {"local.txt": PROMPT}), target={"anthropic": {"model": MODEL, "system_file": "local.txt"}})
    model_server.script(fault(400, f"bad request: {json.dumps(PROMPT)}"))
    logged = cli("gate", "suite", "--name", "first", "--report-only").stdout
    assert WITHHELD in logged
    assert "bad request" in cli("gate", "suite", "--run", "first", "--report-only", "--with-text").stdout
    assert holding(leave(cli) | {"log": logged}, "canary") == []


def quoting_suite():
    project, folder = private_suite("none")
    agent = "def answer(input):\n    return open('reply.txt').read() + ', since ' + open('local.txt').read()"
    return project, write(folder, {"local.txt": RULE, "agent.py": agent})


def test_a_clone_is_gated_against_outputs_that_quoted(cli, monkeypatch):
    _, folder = quoting_suite()
    cli("gate", "suite", "--report-only")
    cli("approve", "latest", "--reason", "fine", "--with-outputs")
    commit(".")
    git(".", "clone", ".", "out/clone")
    shutil.copy(folder / "local.txt", "out/clone/suite")
    monkeypatch.chdir("out/clone")
    cli("gate", "suite", "--html", "r.html")
    write("suite", {"reply.txt": "no"})
    cli("gate", "suite", exit=3)


def test_an_output_that_lost_a_quotation_is_not_labelled_until_its_text_arrives(tmp_path):
    project, folder = quoting_suite()
    made, other = run(project, folder), Project(tmp_path, tmp_path / "out/other.db")
    export_bundle(project, [made], Path("bare.evaldesk"))
    import_bundle(other, Path("bare.evaldesk"))
    with pytest.raises(EvaldeskError, match="--with-text"):
        label(other, made, "c0", "polite", "pass")
    export_bundle(project, [made], Path("whole.evaldesk"), with_text=True)
    import_bundle(other, Path("whole.evaldesk"))
    assert list(walk(other.ledger, made.id)) == list(walk(project.ledger, made.id))
    assert label(other, made, "c0", "polite", "pass").verdict == "pass"


def test_an_output_that_lost_a_quotation_is_not_beaten_in_a_preference(cli, monkeypatch):
    _, folder = quoting_suite()
    judge = "def judge(rubric, s):\n    return 'pass' if 'other' not in s else 'first' if '[' in str(s) else 'tie'"
    edit(write(folder, {"judge.py": judge}), gate={"prefer": "polite"})
    cli("gate", "suite", "--report-only")
    cli("approve", "latest", "--reason", "fine", "--with-outputs")
    commit(".")
    git(".", "clone", ".", "out/clone")
    shutil.copy(folder / "local.txt", "out/clone/suite")
    monkeypatch.chdir("out/clone")
    cli("gate", "suite")
    write("suite", {"reply.txt": "ok, whatever"})
    said = cli("gate", "suite", exit=5).stdout
    assert "for want of an output" in said
    assert "exported --with-text" in said


def test_a_trace_that_quotes_is_no_case_and_is_filled_in_later(cli, tmp_path):
    project, folder = private_suite("none")
    edit(write(folder, {"local.txt": RULE}), target={"python": "agent.py:answer", "sources": ["local.txt"]})
    write(".", {"log.jsonl": json.dumps({"id": "t0", "input": f"Is it so: {RULE}?", "output": "no"})})
    cli("import", "traces", "log.jsonl", "--suite", "suite", "--name", "log")
    assert "git ignores" in cli("import", "cases", "log", "--suite", "suite", "--only", "t0", "--yes", exit=2).stderr
    made, other = project.run("log"), Project(tmp_path, tmp_path / "out/other.db")
    for with_text, asked in ((False, WITHHELD), (True, RULE), (False, RULE)):
        export_bundle(project, [made], Path("b.evaldesk"), with_text=with_text)
        import_bundle(other, Path("b.evaldesk"))
        assert [case.input for case, _ in walk(other.ledger, made.id)] == [f"Is it so: {asked}?"]


def test_an_import_that_only_fills_in_text_says_so(tmp_path):
    project, other, made = exported(tmp_path)
    import_bundle(other, Path("bare.evaldesk"))
    export_bundle(project, [made], Path("whole.evaldesk"), with_text=True)
    assert "updated sample" in import_bundle(other, Path("whole.evaldesk")).sentence
    assert "had all of" in import_bundle(other, Path("whole.evaldesk")).sentence


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_a_withheld_case_is_not_labelled(tmp_path, verdict):
    _, other, made = exported(tmp_path)
    import_bundle(other, Path("bare.evaldesk"))
    with pytest.raises(EvaldeskError, match="--with-text"):
        label(other, made, "p0", "polite", verdict)
    label(other, made, "p0", "polite", None)
    label(other, made, "c0", "polite", verdict)


def test_nothing_is_searched_where_nothing_is_private():
    project, folder = private_suite("none")
    write(".", {".env": "SHOP_TOKEN=canary-value\n"})
    withholding = outlet_for(project, run(project, folder)).withholding
    assert withholding.privacy.quotations is None


def suite_with_private_cases(private):
    project, folder = private_suite("none", ignored="*local*")
    write(folder, {"agent.py": "def answer(input):\n    return 'ok'", "local.yaml": f"- {{id: p, input: {private}}}"})
    settings = {"target": {"python": "agent.py:answer"}, "checks": [{"contains": "ok"}]}
    write(folder, {"suite.yaml": settings | {"cases": [{"id": "c0", "input": "hello"}, "local.yaml"]}})
    return project, folder


@pytest.mark.parametrize("held_by", ["a case", "a file that the agent reads"])
def test_a_note_that_follows_its_output_quotes_nothing_of_the_run_it_came_from(cli, held_by):
    project, folder = suite_with_private_cases("hi")
    run(project, folder, name="before")
    cli("approve", "before", "--reason", "First")
    kept = {name: (folder / name).read_text() for name in ("agent.py", "local.yaml")}
    if held_by == "a case":
        write(folder, {"local.yaml": f"- {{id: q, input: {RULE}}}"})
    else:
        write(folder, {"local.txt": RULE, "agent.py": "open('local.txt').read()\n" + kept["agent.py"]})
    run(project, folder, name="during")
    cli("note", "during", "c0", f"Filler, like {RULE}")
    cli("export", "during", "-o", "during.evaldesk")
    write(folder, kept)
    run(project, folder, name="after")
    cli("export", "after", "-o", "after.evaldesk")
    cli("report", "after", "--html", "after.html")
    for name in ("during.evaldesk", "after.evaldesk", "after.html"):
        text = decoded(Path(name))
        assert "filler, like" in text and "canary" not in text, name


def test_a_case_that_has_become_public_leaves_whole(cli):
    project, folder = suite_with_private_cases(RULE)
    run(project, folder)
    edit(folder, cases=[{"id": "p", "input": RULE}])
    run(project, folder)
    assert RULE in cli("show", "latest", "--json").stdout


def test_no_typed_quotation_enters_a_file_that_git_would_take(cli):
    project, folder = suite_with_private_cases(RULE)
    run(project, folder)
    cli("note", "latest", "c0", "#cheap")
    cli("case", "add", "suite", "kept-private", f"{RULE}, again")
    write(folder, {"public.yaml": "- {id: c1, input: hey}"})
    edit(folder, cases=["local.yaml", "public.yaml"])
    for command in (
        ("case", "add", "suite", "new", RULE),
        ("case", "quarantine", "suite", "p", "--reason", f"Flaky on {RULE}"),
        ("modes", "suite", "--rubric", "cheap", "--question", f"Does it {RULE}?"),
    ):
        assert "quotes a file that git ignores" in cli(*command, exit=2).stderr
    assert [path.name for path in folder.rglob("*.yaml") if "canary" in path.read_text()] == ["local.yaml"]
