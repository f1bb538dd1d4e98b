"""A project that the first release made, as format-1/make-project.sh shows."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.locks import lock_path
from evaldesk.ledger.reviews import get_labels, get_rubric_edits
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer, hash_output
from support.running import command
from support.suites import write

LEDGER, COPY = Path(".evaldesk/local/ledger.db"), Path(".evaldesk/local/ledger.db.format-1")


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1") / "project", tmp_path, dirs_exist_ok=True)


def test_a_ledger_outside_git_moves_by_itself(clone, cli):
    shutil.copyfile("ledger.sqlite", first := Path(".evaldesk/ledger.db"))
    cli("verify")
    labels = query("ledger.sqlite", "select count(*) from labels")
    assert (query(LEDGER, "select count(*) from annotations"), COPY.exists(), first.exists()) == (labels, True, False)


@pytest.fixture
def upgraded(clone):
    LEDGER.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile("ledger.sqlite", LEDGER)


@pytest.fixture
def printed(cli):
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def dumped(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_the_ledger_is_copied_first_and_privately(upgraded, cli):
    cli("runs")
    assert (query(LEDGER, "pragma user_version"), query(COPY, "pragma user_version")) == ([(2,)], [(1,)])
    assert (dumped(COPY), COPY.stat().st_mode & 0o777) == (dumped("ledger.sqlite"), 0o600)
    assert query(LEDGER, "pragma foreign_key_check") == []


def test_a_migrated_ledger_has_the_tables_of_a_new_one(upgraded, cli, monkeypatch):
    cli("runs")
    monkeypatch.setenv("EVALDESK_LEDGER", "new.db")
    cli("runs")
    tables = "select name, sql from sqlite_schema order by name"
    assert query(LEDGER, tables) == query("new.db", tables)


def test_peoples_records_are_all_there(upgraded, project, printed):
    labels = [(each.case_id, each.author, each.verdict, each.note) for each in get_labels(project.ledger, "shop")]
    assert labels == [
        ("terse", "first", "pass", "Short is fine."),
        ("terse", "second", "pass", ""),
        ("plain", "first", "fail", ""),
        ("plain", "first", None, ""),
    ]
    assert {run["name"]: run["pass_rate"] for run in printed("runs")} == {
        "one": 1,
        "rude": 0.75,
        "two": 1,
        "unlisted": 0,
    }
    assert printed("verify") == {"ok": True, "problems": []}
    assert [each["status"] for each in printed("incident", "list", "shop")] == ["resolved"]
    assert [each.draft for each in get_rubric_edits(project.ledger, "shop")] == [False, True]
    assert "rejected" in [each["code"] for each in printed("gate", "shop", "--run", "rude", exit=1)["reasons"]]


def test_a_deleted_last_approval_is_still_noticed(upgraded, printed):
    query(LEDGER, "delete from approvals where number = 2")
    assert "missing" in [each["code"] for each in printed("verify", exit=1)["problems"]]


@pytest.mark.parametrize("start", ["upgraded", "clone"])
def test_every_sample_reads_as_it_was_written(start, request, printed):
    request.getfixturevalue(start)
    before = json.loads(Path("two.json").read_text())["cases"]
    after = printed("show", "two" if start == "upgraded" else "two.json")["cases"]
    for old, new in zip(before, after, strict=True):
        (old,), (new,) = old["samples"], new["samples"]
        assert (new["output"], new["tool_calls"], new["output_hash"]) == (
            old["output"],
            old["tool_calls"],
            old["evidence"],
        )
        assert sorted((s["scorer"], s["verdict"], s["value"]) for s in new["scores"]) == sorted(
            (s["scorer"], s["verdict"], s["value"]) for s in old["scores"]
        )
        assert [m["content"] for m in new["messages"] or ()] == [m["content"] or "" for m in old["messages"] or ()]


@pytest.mark.parametrize("start", ["upgraded", "clone"])
def test_the_unchanged_suite_passes_and_a_broken_one_does_not(start, request, printed, monkeypatch):
    request.getfixturevalue(start)
    gated = printed("gate", "shop")
    assert gated["run"]["pass_rate"] == 1  # the label on "terse" applies to the new output
    # Only the ledger kept the scores' numbers, and what reviewers faulted in other runs.
    remark = "means_unknown" if start == "clone" else "reviews_not_shared"
    assert [reason["code"] for reason in gated["reasons"]] == [remark]
    monkeypatch.setenv("PLAIN", "I cannot tell you that.")
    assert printed("gate", "shop", exit=3)["comparison"]["counts"]["regressed"] == 1


def test_in_a_clone_a_changed_target_needs_a_review_until_the_baseline_has_numbers(clone, cli, printed):
    approved = (agent := Path("shop/agent.py")).read_text()
    agent.write_text(approved + "# an edit\n")
    assert printed("gate", "shop", exit=3)["reasons"][0]["code"] == "means_unknown"
    agent.write_text(approved)
    cli("baseline", "deepen", "shop")
    agent.write_text(approved + "# an edit\n")
    assert [reason["code"] for reason in printed("gate", "shop")["reasons"]] == ["renew"]


def test_a_stored_run_is_not_stale_and_the_chain_goes_on(upgraded, cli, printed):
    cli("gate", "shop", "--run", "two")
    cli("run", "shop", "--name", "three")
    cli("approve", "three", "--reason", "The third baseline")
    written = json.loads(Path("shop/baseline.json").read_text())
    authors = {label["author"] for labels in written["labels"].values() for label in labels}
    assert (written["format"], authors) == (2, {"first", "second"})
    cli("baseline", "restore", "shop", "previous", "--reason", "Back")
    cli("gate", "shop")
    assert printed("verify")["ok"]


def test_a_clone_keeps_the_labels_that_it_inherits_until_someone_says_otherwise(clone, cli, printed):
    cli("run", "shop", "--name", "three")
    cli("approve", "three", "--reason", "The third baseline")
    assert printed("gate", "shop")["run"]["pass_rate"] == printed("runs")[0]["pass_rate"] == 1
    cli("label", "three", "terse", "helpful", "fail")
    assert printed("show", "three")["pass_rate"] == 0.75


def test_an_inherited_pass_was_given_under_its_baselines_version(clone, cli, printed):
    rubric = Path("shop/rubrics/helpful.yaml")
    rubric.write_text(rubric.read_text().replace("Does it help?", "Does it truly help?"))
    assert printed("run", "shop")["pass_rate"] < 1
    cli("rubric", "confirm", "shop", "helpful")
    assert printed("run", "shop")["pass_rate"] == 1


def test_its_bundle(clone, cli, printed):
    merged = printed("import", "bundle", "rude.evaldesk")
    assert [merged[kind] for kind in ("labels", "decisions", "incidents", "resolutions")] == [4, 1, 1, 1]


def test_processes_that_open_it_together_migrate_it_once(upgraded):
    with command("runs") as first, command("verify") as second, command("log") as third:
        assert [each.wait() for each in (first, second, third)] == [0, 0, 0]
    assert sorted(LEDGER.parent.glob("*format*")) == [COPY]


def test_a_migration_that_fails_changes_nothing(upgraded, cli, monkeypatch):
    def fill_the_disk(*_):
        raise EvaldeskError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("evaldesk.ledger.migrations.recount", fill_the_disk)
        cli("runs", exit=2)
    assert (dumped(LEDGER), COPY.exists()) == (dumped("ledger.sqlite"), False)
    cli("verify")


def test_it_waits_for_a_run_of_the_earlier_release(upgraded, cli, tmp_path):
    ((run_id,),) = query(LEDGER, "update runs set status = 'running' where name = 'two' returning id")
    lock = lock_path(Ledger(LEDGER, None), run_id)
    lock.parent.mkdir()
    with closing(sqlite3.connect(lock, isolation_level=None)) as held:
        held.execute("begin exclusive")
        assert "An earlier evaldesk is working" in cli("runs", exit=2).output
    cli("runs")


@pytest.mark.parametrize("start", ["upgraded", "clone"])
def test_a_label_follows_an_output_whose_calls_were_only_in_its_messages(start, request, cli, printed):
    request.getfixturevalue(start)
    assert printed("import", "bundle", "unlisted.evaldesk")["labels"] == (0 if start == "upgraded" else 1)
    assert printed("gate", "chat", exit=1)["reasons"][0]["code"] == "safety"


def test_such_a_label_is_followed_from_baseline_json_and_from_a_pinned_example(clone, cli, printed):
    cli("import", "bundle", "unlisted.evaldesk")
    (earlier,) = printed("show", "unlisted")["cases"][0]["samples"]
    example = {"output": "Shipped.", "verdict": "fail", "pinned": earlier["output_hash"]}
    cli("incident", "resolve", printed("incident", "list")[0]["id"], "--note", "Known.")
    cli("approve", "unlisted", "--reason", "As it is")

    def new_hash(ledger):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EVALDESK_LEDGER", ledger)
            return printed("run", "chat")["cases"][0]["samples"][0]["output_hash"]

    assert new_hash("a.db") == earlier["output_hash"]
    Path("chat/baseline.json").unlink()
    assert new_hash("b.db") != earlier["output_hash"]
    Path("chat/rubrics/polite.yaml").write_text(json.dumps({"question": "Is it polite?", "examples": [example]}))
    assert new_hash("c.db") == earlier["output_hash"]


def test_a_reject_follows_such_an_output_too(upgraded, cli, printed):
    query(LEDGER, "delete from labels where suite = 'chat'")
    cli("decide", "unlisted", "talk", "reject")
    assert "rejected" in [each["code"] for each in printed("gate", "chat", exit=1)["reasons"]]


KEY = "tok-abcdef123456xyz"
WITH_CONTEXT, WITH_STATE = {"output": "bad", "context": None}, {"output": f"bad {KEY}", "state": {"paid": True}}


@pytest.mark.parametrize(
    ("target", "returned", "saved"),
    [
        ("python", f"The key is {KEY}", f"The key is {KEY}"),
        ("python", WITH_CONTEXT, WITH_CONTEXT),
        ("python", WITH_STATE, WITH_STATE),
        ("command", WITH_STATE, json.dumps(WITH_STATE)),
    ],
)
def test_a_pinned_hash_is_followed_where_the_first_release_saved_the_answer_otherwise(target, returned, saved, printed):
    earlier = hash_output("run", Case(id="a", input="a"), 0, Answer(saved))
    example = {"output": "bad", "verdict": "fail", "pinned": earlier}
    targets = {"python": "agent.py:answer", "command": ["cat", "returned.json"]}
    suite = {"target": {target: targets[target]}, "judge": {"python": "agent.py:judge"}, "rubrics": ["safe"]}
    files = {
        "suite.yaml": suite | {"cases": [{"id": "a", "input": "a"}]},
        "agent.py": f"def answer(input):\n    return {returned!r}\ndef judge(rubric, sample):\n    return True\n",
        "returned.json": json.dumps(returned),
        "rubrics/safe.yaml": {"question": "Safe?", "examples": [example]},
        ".env": f"MY_TOKEN={KEY}\n",
    }
    (sample,) = printed("run", write(Path("suite"), files))["cases"][0]["samples"]
    assert (sample["output_hash"], KEY in json.dumps(sample)) == (earlier, False)
