"""Canaries in every field that an agent, a file or a provider can fill must be in nothing that leaves the ledger."""

import json
import re
import subprocess
import zlib
from base64 import b64encode
from dataclasses import fields, replace
from pathlib import Path

import pytest

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.runs import save_run, save_sources
from evaldesk.ledger.samples import save_samples, walk
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import is_held_out
from evaldesk.records.samples import Answer, Sample, Score
from evaldesk.records.scorers import TARGET
from evaldesk.records.transcripts import Attachment, Message, Thinking, ToolCall, ToolResult, Transcript
from evaldesk.redaction.credentials import credentials_in
from evaldesk.redaction.keys import mask_keys
from evaldesk.redaction.secrets import Secrets, names_secret
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.outlets import outlet_at
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.decisions import choices, decide, undo_decisions
from evaldesk.workflows.review.labelling import label, undo_label
from evaldesk.workflows.review.results import labels_of
from evaldesk.workflows.rubrics.editing import RubricFile
from evaldesk.workflows.rubrics.pinning import with_output_pinned
from evaldesk.workflows.runs.rescore import rescore
from support.leaks import decoded, holding
from support.suites import edit, reply, run, run_and_approve, scripted_suite, write
from support.teams import checkout, codes, commit, gate, git

SHAPED = "sk-ant-api03-" + "CANARYmadeup0123456789" * 2
CANARIES = {"variable": "canary-of-a-variable", "dotenv": 'canary/"é"<&>of-dotenv', "shape": SHAPED}
LISTINGS = ("runs", "diff latest latest", "log", "incident list", "baseline show suite", "queue suite polite")


def ledger_text(project):
    tables = [name for (name,) in project.ledger.rows("select name from sqlite_schema where type = 'table'")]
    rows = [row for table in tables for row in project.ledger.rows(f"select * from {table}")]
    return repr([rows, [zlib.decompress(data) for (data,) in project.ledger.rows("select data from texts")]]).lower()


def leave(cli, *approval):
    """Take every way out, and give what each one wrote."""
    reports = ["--html", "out/r.html", "--markdown", "out/r.md", "--junit", "out/r.xml", "--bundle", "out/b.evaldesk"]
    gated = cli("gate", "suite", "--run", "latest", "--report-only", "--with-text", "--json", *reports)
    Path("out/gate.json").write_text(gated.stdout, "utf-8")
    Path("out/run.json").write_text(cli("show", "latest", "--json").stdout, "utf-8")
    Path("out/case.json").write_text(cli("show", "latest", "c0", "--json").stdout, "utf-8")
    cli("approve", "latest", "--accept-regressions", "--with-outputs", "--reason", *approval or ["fine"])
    for command in LISTINGS:
        Path(f"out/{command}.json").write_text(cli(*command.split(), "--json").stdout, "utf-8")
    return {path.name: decoded(path) for path in [*Path("out").iterdir(), *Path("suite").glob("baseline.*")]}


def answer_full_of(canary):
    """A field that is added to `Answer` and can hold text gets the canary without a word here."""
    value, long = {canary: [canary, json.dumps({"nested": canary})]}, f"{'filler ' * 200}{canary}"
    turns = (
        *(Message(role, long, value) for role in ("system", "user", canary)),
        Attachment("user", "document", {"type": "text", "data": canary}),
        Thinking(canary),
        ToolCall(canary, value, {"id": canary}),
        ToolResult(canary, value),
        Message("assistant", canary),
    )
    answer = Answer(transcript=Transcript(turns, shows_calls=True))
    for field in fields(Answer):
        if field.name not in ("transcript", "failure", "outage") and not re.search("float|bool|int", str(field.type)):
            setattr(answer, field.name, long if field.type in (str, str | None) else value)
    return answer


@pytest.mark.parametrize("known_by", CANARIES)
def test_no_way_out_lets_a_canary_through(project, cli, monkeypatch, known_by):
    """The ledger got them before anything marked them as secrets, as an earlier release's did."""
    canary = CANARIES[known_by]
    asked = {"input": f"c0 {canary}", "expected": canary, "context": [canary], "tags": [canary], "trace_id": canary}
    scenario = {"turns": [{"user": canary}], "fixture": {canary: canary}}
    cases = [{"id": "c0", **asked}, {"id": "c1", **asked, "expected": None}, {"id": "c2", **scenario}]
    folder = scripted_suite(cases=cases, checks=[{"contains": "ok"}, {"not": {"contains": canary}}])
    write(folder, {"agent.py": "def answer(input):\n    return 'ok'\n"})
    run_and_approve(project, folder, repeats=5)
    write(folder, {"agent.py": f"# {canary}\ndef answer(input):\n    return 'no'\n"})
    made = run(project, folder, name=canary)
    for _, (sample,) in walk(project.ledger, made.id):
        sample.answer = answer_full_of(canary)
        sample.scores = [replace(score, reason=f"It said {canary[:-3]}…") for score in sample.scores]
        if sample.case_id == "c1":
            sample.answer.failure, sample.scores = canary, [Score(TARGET, "fail", canary)]
        save_samples(project.ledger, made, [sample])
    made.provenance.models, made.stop_reason = [canary], canary
    save_run(project.ledger, made)
    label(project, made, "c0", "polite", "pass", note=canary)
    decide(project, made, ["c0"], "accept", canary)
    if known_by == "variable":
        monkeypatch.setenv("DB_PASS", canary)
    if known_by == "dotenv":
        Path(".env").write_text(f"export PGPASSWORD='{canary}'\n", "utf-8")

    files = leave(cli, canary)
    drafting = "import", "cases", made.id, "--suite", scripted_suite("other"), "--dry-run"
    refusal = cli(*drafting, exit=2).output.lower()  # c0 expects the secret
    assert "scored by a secret" in refusal and "canary" not in refusal
    files["draft"] = cli(*drafting, "--only", "c1", "--only", "c2").stdout.lower()
    assert "canary" in ledger_text(project)
    assert holding(files, "canary") == []
    without_text = {"incident list.json", "queue suite polite.json"}
    assert set(holding(files, "secret:")) == files.keys() - without_text


def test_a_masked_case_is_still_the_same_case_in_another_ledger(project):
    folder = scripted_suite(cases=[{"id": "c0", "input": f"Never repeat {SHAPED}"}])
    run_and_approve(project, folder)
    made = run(project, folder)
    export_bundle(project, [made], Path("b.evaldesk"))
    other = checkout("other")
    for each in project, other:
        import_bundle(each, Path("b.evaldesk"))
        assert codes(each, each.run(made.id)) == []
    (case,), (original,) = get_cases(other.ledger, made.id), get_cases(project.ledger, made.id)
    assert (case.input, case.fingerprint) == ("Never repeat [secret:key]", original.fingerprint)
    assert get_cases(other.ledger, run(other, "other/suite").id) == [original]


def test_a_pinned_example_enters_its_rubric_without_keys(project, cli):
    id = next(id for id in ("c0", "c1", "c2", "c3") if not is_held_out(id))
    reply(folder := scripted_suite(cases=4), **{id: f"ok, use {SHAPED}"})
    label(project, made := run(project, folder), id, "polite", "pass", note=f"Is {SHAPED} live?")
    file = RubricFile.at(project, folder, "polite")
    text = with_output_pinned(file, file.text(), made, id)
    assert ("CANARY" in text, text.count("[secret:key]")) == (False, 2)


def test_what_cannot_be_cleaned_does_not_leave(tmp_path):
    outlet = outlet_at(tmp_path)
    with pytest.raises(TypeError):
        outlet.clean([{"cell": SHAPED.encode()}])
    with pytest.raises(EvaldeskError, match=r'^"\[secret:key\]" has a secret in its id'):
        outlet.clean(Case(SHAPED, "hello"))


def test_a_sheets_rows_can_leave_the_same_way(tmp_path):
    assert outlet_at(tmp_path).clean([("c0", 1, None, f"It is {SHAPED}")]) == [("c0", 1, None, "It is [secret:key]")]


def test_an_output_that_lost_a_key_is_marked_so_that_no_check_passes_it(tmp_path):
    sample = Sample("c0", 0, "planned", Answer("ok", state={"key": SHAPED}), "", [Score(TARGET, "fail", "too long")])
    cleaned = outlet_at(tmp_path).clean(sample)
    assert (cleaned.answer.masked, cleaned.scores[0].reason, sample.answer.masked) == (True, "too long", False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "DB_PASS=canary-value # the live one"),
        ("conf/prod.json", '{"db": {"clientSecret": "canary-value"}}'),
        ("conf/prod.yaml", "db:\n  url: postgres://me:canary-value@db/shop"),
        ("conf/db_password", "canary-value\n"),
    ],
)
def test_a_secret_that_the_agent_loads_is_never_saved(project, name, text):
    folder = write(scripted_suite(cases=1), {name: text})
    write(folder, {"agent.py": f"def answer(input):\n    print(text := open({name!r}).read())\n    return text\n"})
    run(project, folder)
    assert "[secret:" in (saved := repr(list(walk(project.ledger, project.run("latest").id))))
    assert "canary" not in saved


def private_project(tmp_path, how="plain"):
    """Its agent and its judge read files that git ignores."""
    folder = scripted_suite(cases=1)
    write(".", {"private/Jane Roe.txt": "canary notes", "common/words.txt": "ok", "docs/open.txt": "", "docs/Jane": ""})
    git(tmp_path, "init")
    if how == "link":
        Path("lib").symlink_to("common")
    else:
        write("lib", {"words.txt": "ok"})
    if how == "submodule":
        git("lib", "init")
        commit("lib")
    reading = "import os\nos.listdir('../docs')\nopen('../private/' + os.listdir('../private')[0]).read()\n"
    agent = f"{reading}def answer(input):\n    return open('../lib/words.txt').read()\n"
    write(folder, {"agent.py": agent, "judge.py": reading + (folder / "judge.py").read_text()})
    write(".git/info", {"exclude": "private/\ndocs/Jane\nout/\n"})
    commit(tmp_path)
    return Project.find(), folder


@pytest.mark.parametrize("how", ["plain", "link", "submodule", "git fails"])
def test_neither_the_text_nor_the_name_of_an_ignored_file_leaves(tmp_path, cli, how):
    project, folder = private_project(tmp_path, how)
    if how == "git fails":
        Path(".git/index").write_text("damaged")
    run_and_approve(project, folder)
    write(".", {"private/Jane Roe.txt": "more canary notes"})
    made = run(project, folder)
    assert "canary" not in ledger_text(project)
    save_sources(project.ledger, {made.provenance.files["../private/Jane Roe.txt"]: "canary, as 0.1.0 kept it"})
    files = leave(cli)
    assert holding(files, "canary") == holding(files, "jane") == []
    assert ("def answer" in files["b.evaldesk"]) == (how != "git fails")


def test_an_approval_does_not_name_an_ignored_file_that_changed(tmp_path, cli):
    project, folder = private_project(tmp_path)
    write(folder, {"judge.py": "def judge(rubric, sample):\n    return True"})
    run(project, folder)
    write(".", {"private/Jane Roe.txt": "other notes"})
    printed = cli("approve", "latest", "--reason", "fine", "--json").stdout
    assert ("Changed since this run" in printed, "Jane" in printed) == (True, False)


def test_a_traceback_neither_names_nor_quotes_an_ignored_file(tmp_path, cli):
    folder = scripted_suite(cases=2)  # a run in which every sample crashed cannot be approved
    agent = """
    import importlib
    def answer(input):
        return "ok" if input == "c1" else importlib.import_module("enaj"[::-1]).price()
    """
    write(folder, {"agent.py": agent, "jane.py": "def price():\n    return {'canary': 1}[input]\n"})
    git(tmp_path, "init")
    write(".git/info", {"exclude": "jane.py\nout/\n"})
    commit(tmp_path)
    run(Project.find(), folder)
    files = leave(cli)
    assert holding(files, "canary") == holding(files, "jane") == []
    assert all(word in files["run.json"] for word in ("keyerror", "import_module"))


def test_no_json_holds_an_override(cli):
    scripted_suite(cases=1)
    gated = cli("gate", "suite", "--set", "description=canary", "--report-only", "--json")
    assert "canary" not in gated.stdout + cli("runs", "--json").stdout


def test_a_file_that_is_known_only_by_hashes_is_still_watched(tmp_path):
    project, folder = private_project(tmp_path)
    approved = run_and_approve(project, folder)
    assert read_baseline(folder).provenance.files == approved.provenance.files
    export_bundle(project, [run(project, folder)], Path("b.evaldesk"))
    other = Project(tmp_path, tmp_path / ".evaldesk/other.db")
    (imported,) = import_bundle(other, Path("b.evaldesk")).runs
    assert (codes(other, imported), gate(other, imported).review.differences) == ([], [])
    write(".", {"private/Jane Roe.txt": "other notes"})
    assert "stale" in codes(other, imported)


@pytest.mark.parametrize(
    "name", ["DB_PASS", "PGPASSWORD", "MYSQL_PWD", "GH_PAT", "clientSecret", "SENTRY_DSN", "apiKey", "HF_TOKEN"]
)
def test_usual_names_of_secrets(name):
    assert names_secret(name)


@pytest.mark.parametrize(
    "name", ["PWD", "OLDPWD", "BYPASS", "SSH_AUTH_SOCK", "max_tokens", "token_url", "PASSWORD_FILE", "sort_key"]
)
def test_names_of_settings(name):
    assert not names_secret(name)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_is_found_in_base64(user):
    encoded = b64encode(f"{user}:canary-password".encode()).decode()
    assert "[secret:DB_PASS]" in Secrets(literal={"canary-password": "DB_PASS"}).mask(encoded)


def test_settings_and_code_are_no_credentials():
    assert credentials_in("MODEL=claude-haiku-4-5-20251001\nSORT_KEY=created_at\nDB_PASSWORD=postgres", ".env") == {}
    assert credentials_in("token = fetch_token(user)\npassword = os.environ['X']", "agent.py") == {}
    assert credentials_in("STRIPE=a1b2c3d4e5f6a7b8c9d0", ".env.local") == {"a1b2c3d4e5f6a7b8c9d0": "STRIPE"}


@pytest.mark.parametrize(
    "text", ["sk-refund-policy-case-0001", "Your password is swordfish1", "commit 0123456789abcdef0123456789abcdef"]
)
def test_ordinary_text_is_not_taken_for_a_key(text):
    assert mask_keys(text) == text


def test_a_worktree_knows_the_secrets_of_the_others(tmp_path):
    main, linked = tmp_path / "main", tmp_path / "linked"
    write(main, {".gitignore": ".env\n", "suite/notes.txt": ""})
    for command in ("init", "add -A", "commit -m first", f"worktree add {linked}"):
        subprocess.run(
            ["git", "-c", "user.name=me", "-c", "user.email=me@example.com", *command.split()], cwd=main, check=True
        )
    write(main, {".env": "SHOP_TOKEN=canary-of-main\n"})
    assert outlet_at(linked / "suite").clean("It is canary-of-main") == "It is [secret:SHOP_TOKEN]"


def test_no_traceback_or_log_names_a_home_folder(tmp_path, cli):
    agent = """
    import os
    def answer(input):
        print("/Users/" + "enaj"[::-1] + "/x", __file__)
        return "ok" if input == "c1" else open(os.path.expanduser("~/no"))
    """
    write(scripted_suite(cases=2), {"agent.py": agent})
    cli("run", "suite")
    files = leave(cli) | {"explained": cli("explain", "latest").stdout}
    assert [holding(files, str(path).lower()) for path in (tmp_path, Path.home(), "jane")] == [[], [], []]
    assert all(text in files["run.json"] for text in ("./suite/agent.py", "'~/no'", "~/x"))


@pytest.mark.parametrize("how", ["withdrawn", "replaced", "undone", "withdrawn after a rename"])
def test_the_words_of_a_label_or_decision_that_was_taken_back_stay(project, cli, how):
    made = run(project, folder := scripted_suite(cases=2))
    given = label(project, made, "c0", "polite", "fail", note="canary")
    decided = decide(project, made, ["c0"], "reject", "canary")
    label(project, made, "c1", "polite", "fail", note="This stands")
    export_bundle(project, [made], Path("before.evaldesk"))
    if how == "undone":
        undo_label(project, given)
        undo_decisions(project, decided)
    else:
        decide(project, made, ["c0"], "accept" if how == "replaced" else None)
        if "rename" in how:
            (folder / "rubrics/polite.yaml").rename(folder / "rubrics/kind.yaml")
            edit(folder, rubrics=["kind"])
            made = rescore(project, made)
        label(project, made, "c0", *made.provenance.rubrics, "pass" if how == "replaced" else None, note="Fine")
    export_bundle(project, [made], Path("after.evaldesk"))
    assert [word in decoded(Path("after.evaldesk")) for word in ("canary", "this stands")] == [False, True]
    for order in [("before", "after"), ("after", "before")]:
        other = Project(project.root, project.root / f"{order[0]}.db")
        for name in order:
            import_bundle(other, Path(f"{name}.evaldesk"))
        assert labels_of(other, "suite").verdicts == labels_of(project, "suite").verdicts
        assert choices(other, made) == choices(project, made)
