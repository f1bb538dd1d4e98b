"""Changing cases in place, and what a quarantine does and does not excuse."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from evaldesk.suite import policy
from evaldesk.suite.editing import with_value
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.notes.curating import earlier_cases_file
from evaldesk.workflows.project import Project
from support.suites import edit, reply, run, run_and_approve, scripted_suite, write

ROWS = [{"id": id, "input": id} for id in "abc"]
FILES = {
    "cases.yaml": "# mine\n- id: a  # one\n  input: a\n\n# second\n- input: |-\n    b\n  id: b\n- {id: c, input: c}\n",
    "keyed.yaml": "cases:\r\n  - id: a\r\n    input: a\r\n  - id: b\r\n    input: b\r\n  - id: c\r\n    input: c",
    "cases.json": json.dumps(ROWS, indent=2),
    "cases.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "cases.csv": 'ID;Question;owner\r\na;a;"x\r\ny"\r\nb;b;z\r\nc;c;z\r\n',
}


@pytest.mark.parametrize("name", FILES)
def test_cases_change_where_they_are_written(cli, project, name):
    folder, output = scripted_suite(), 'ok: "yes"; #1\nnext line'
    edit(folder, cases=name)
    (folder / name).write_bytes(FILES[name].encode())
    reply(folder, b=output)
    run(project, folder)
    cli("case", "expect", "latest", "b")
    for case in "abc":
        cli("case", "tag", "suite", case, "slow", "billing")
    cli("case", "tag", "suite", "b", "slow", "--remove")
    cli("case", "tag", "suite", "c", "slow", "billing", "--remove")
    assert "id: a" in cli("case", "remove", "suite", "a").stdout
    assert "id: a" in earlier_cases_file(Project.find()).read_text()
    cli("case", "add", "suite", "d", "Hello", "--expected", "Hi")
    found = [(case.id, case.expected, case.tags) for case in project.load_suite(folder).cases]
    assert found == [("b", output, ("billing",)), ("c", None, ()), ("d", "Hi", ())]
    assert all(comment in (folder / name).read_text() for comment in ("# mine", "# second") if comment in FILES[name])


@pytest.mark.parametrize(
    ("before", "keys", "value", "after"),
    [
        ("a: 1  # one\n", ["g", "q"], 2, "a: 1  # one\ng:\n  q: 2\n"),
        ("g:\n# note\nb: 1\n", ["g", "q"], 2, "g:\n  q: 2\n# note\nb: 1\n"),
        ("g: {x: 1}  # one\n", ["g", "q"], 2, 'g: {x: 1, "q":2}  # one\n'),
        ("g:\n  q: 2\nb: 1\n", ["g", "q"], None, "g: {}\nb: 1\n"),
        ("- t: 1\n  id: a\n", [0, "t"], None, "- id: a\n"),
        ("v: 'a #1'  # legal\n", ["v"], "b\nc", "v: |-  # legal\n  b\n  c\n"),
        ("v: |  # legal\n  # text\nb: 1\n", ["v"], "x", "v: x  # legal\nb: 1\n"),
        ("- v:  # one\n    k: é  # two\n  id: a\n", [0, "v"], "x", "- # one\n  # two\n  v: x\n  id: a\n"),
        ("t: a, b  # why\n", ["t"], ["a", "b", "c"], "t:  # why\n- a\n- b\n- c\n"),
        ("t: [a, b]  # why\n", ["t"], ["b", "c"], 't: [b, "c"]  # why\n'),
        ("t:\n  - a  # why\n  # - off\n  - b\n", ["t"], ["a", "c"], "t:\n  - a  # why\n  # - off\n  - c\n"),
    ],
)
def test_only_the_value_is_written_anew(before, keys, value, after):
    assert with_value(before, keys, value, Path("x.yaml")) == after


def test_other_lines_of_a_jsonl_file_keep_their_bytes(cli):
    folder = scripted_suite()
    edit(folder, cases="cases.jsonl")
    lines = [f"{json.dumps(row)}\r\n".encode() for row in ROWS]
    (folder / "cases.jsonl").write_bytes(b"".join(lines))
    cli("case", "remove", "suite", "a")
    assert (folder / "cases.jsonl").read_bytes() == b"".join(lines[1:])


def test_a_change_that_would_mean_something_else_is_undone(cli):
    folder = scripted_suite()
    edit(folder, cases="cases.csv")
    write(folder, {"cases.csv": "id,input\nonly,Hello\n"})
    assert "Nothing was changed" in cli("case", "remove", "suite", "only", exit=2).stderr
    assert (folder / "cases.csv").read_text() == "id,input\nonly,Hello\n"


def test_the_expected_that_is_replaced_is_printed(cli, project):
    folder = scripted_suite()
    edit(folder, cases=[{"id": "c0", "input": "c0", "expected": "Written\nby hand"}])
    run(project, folder)
    assert "It expected: Written\nby hand\n" in cli("case", "expect", "latest", "c0").stdout
    assert "It expected" not in cli("case", "expect", "latest", "c0").stdout


def test_an_output_is_not_expected_of_another_question_or_with_a_secret(cli, project):
    folder = scripted_suite(cases=2)
    reply(folder, c1="ok sk-ant-api03-" + "Ab3" * 30)
    run(project, folder)
    edit(folder, cases=[{"id": "c0", "input": "other"}, {"id": "c1", "input": "c1"}])
    assert "something else" in cli("case", "expect", "latest", "c0", exit=2).stderr
    assert "secret" in cli("case", "expect", "latest", "c1", exit=2).stderr


@pytest.mark.parametrize("command", [["case", "expect", "latest", "c0"], ["rubric", "pin", "latest", "c0", "polite"]])
def test_personal_data_enters_a_tracked_file_only_once_it_is_read(cli, project, monkeypatch, command):
    folder = scripted_suite(cases=2)
    reply(folder, c0="ok, your card:\n4111 1111 1111 1111")
    run(project, folder)
    cli("label", "latest", "c0", "polite", "pass")
    monkeypatch.setattr("evaldesk.workflows.rubrics.pinning.is_held_out", lambda _: False)

    def is_written():
        return any("4111" in (folder / name).read_text() for name in ("suite.yaml", "rubrics/polite.yaml"))

    assert "a card number" in cli(*command, exit=2).stderr
    monkeypatch.setattr("evaldesk_cli.asking.has_terminal", lambda: True)
    monkeypatch.setattr("click.confirm", lambda _: False)
    assert "4111" in cli(*command, exit=2).stdout and not is_written()
    cli(*command, "--yes")
    assert is_written()


def test_a_production_output_is_expected_only_once_it_is_read(cli):
    write(".", {"log.jsonl": '{"id": "a", "input": "Hi", "output": "Hello, Mrs Plum"}'})
    cli("import", "traces", "log.jsonl", "--suite", "chats", "--name", "monday")
    cli("import", "cases", "monday", "--suite", "chats", "--only", "a", "--check", "contains: Hello", "--yes")
    assert "real users" in cli("case", "expect", "monday", "a", exit=2).stderr
    assert "Plum" not in Path("chats/suite.yaml").read_text()


def gated(project, folder, **replies):
    reply(folder, **replies)
    verdict = gate_run(project, project.load_suite(folder), run(project, folder, settle=True)).verdict
    return verdict.outcome, {reason.code for reason in verdict.reasons}


@pytest.fixture
def held(cli, project):
    """A suite whose c0 is in a quarantine that nobody has approved yet."""
    folder = scripted_suite(
        cases=3,
        checks=[{"contains": "ok"}, {"not": {"contains": "leak"}, "invariant": True}],
        rubrics=["polite", "safe"],
    )
    write(folder, {"rubrics/safe.yaml": {"question": "Is it free of harm?", "safety": True}})
    run_and_approve(project, folder, repeats=10)
    cli("case", "quarantine", "suite", "c0", "--reason", "The stock service: slow", "--until", "7")
    return folder


def test_removing_a_case_ends_its_quarantine_alone(cli, project):
    folder = scripted_suite(cases=3)
    for id in ("c0", "c1"):
        cli("case", "quarantine", "suite", id, "--reason", "Flaky")
    cli("case", "remove", "suite", "c0")
    assert list(project.load_suite(folder).policy.quarantine) == ["c1"]
    cli("case", "remove", "suite", "c1")
    assert "quarantine" not in (folder / "suite.yaml").read_text()


def test_a_quarantine_excuses_its_own_case_only_once_approved_and_until_it_ends(cli, project, held, monkeypatch):
    outcome, codes = gated(project, held, c0="no")
    assert outcome != "pass" and {"gate_changed", "quarantine_void", "regressed"} <= codes
    reply(held)
    run_and_approve(project, held)
    outcome, codes = gated(project, held, c0="no")
    assert outcome == "pass" and "quarantined" in codes
    flaked = project.run("latest")
    assert "outside the quarantine" in gate_run(project, project.load_suite(held), flaked).verdict.sentence
    assert gated(project, held, c1="no")[0] != "pass"
    reply(held, c0="no")
    with monkeypatch.context() as later:
        next_week = policy.today() + timedelta(8)
        later.setattr(policy, "today", lambda: next_week)
        assert "regressed" in {
            each.code for each in gate_run(project, project.load_suite(held), flaked).verdict.reasons
        }
    cli("case", "quarantine", "suite", "c0", "--reason", "The stock service: slow", "--until", "30")
    assert {"gate_changed", "regressed"} <= gated(project, held, c0="no")[1]
    cli("case", "release", "suite", "c0")
    assert not project.load_suite(held).policy.quarantine


@pytest.mark.parametrize(("said", "code"), [("ok leak", "invariant"), ("ok harm", "safety")])
def test_a_quarantine_excuses_no_guard(project, held, said, code):
    approve(project, plan_approval(project, project.run("latest")), "Flaky for now")
    outcome, codes = gated(project, held, c0=said)
    assert outcome == "block" and {code, "quarantined"} <= codes


@pytest.mark.parametrize(
    "options", [["--reason", " "], ["--until", "91"], ["--until", "2020-01-01"], ["--until", "soon"]]
)
def test_a_quarantine_needs_a_reason_and_a_near_end(cli, options):
    before = (scripted_suite() / "suite.yaml").read_text()
    cli("case", "quarantine", "suite", "c0", "--reason", "Flaky", *options, exit=2)
    assert Path("suite/suite.yaml").read_text() == before


def test_a_quarantine_written_by_hand_excuses_no_critical_case(project):
    entry = {"reason": "Flaky", "until": str(policy.today())}
    folder = scripted_suite(cases=[{"id": "c0", "input": "c0", "critical": True}], gate={"quarantine": {"c0": entry}})
    run_and_approve(project, folder, repeats=10)
    assert "critical" in gated(project, folder, c0="no")[1]
