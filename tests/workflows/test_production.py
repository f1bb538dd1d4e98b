import json
from pathlib import Path

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.imports.cases import add_draft, draft_from_run
from evaldesk_tui.dialogs.editors import promote_case
from support.imports import write_rows
from support.suites import KEYWORD_JUDGE, reply, run, run_and_approve, scripted_suite, write
from support.teams import checkout, codes
from support.workstation import workstation

TRACES = [
    {"id": "good", "input": "Hello", "output": "ok", "latency": 1, "user": "private-user"},
    {"id": "bad", "input": "I am Quux, at quux@example.com", "output": "ok, rude quux@example.com", "latency": 3},
]


@pytest.fixture
def traces(cli):
    scripted_suite(cases=1)

    def invoke(*options, rows=TRACES, exit=0):
        path = write_rows("log.jsonl", rows)
        result = cli("import", "traces", path, "--suite", "suite", "--name", "live", "--json", *options, exit=exit)
        return result.stderr if exit else json.loads(result.stdout)

    return invoke


def inputs(project):
    return {case.id: case.input for case in project.load_suite("suite").cases}


def test_traffic_is_scored_as_a_run_that_is_no_candidate(project, traces):
    made = traces()
    assert (made["kind"], made["status"], made["pass_rate"]) == ("production", "complete", 0.5)
    assert (made["target_calls"], made["judge_calls"], made["summary"]["latency"]) == (0, 2, 2)
    with pytest.raises(EvaldeskError, match="no run"):
        project.run("latest")


def test_neither_the_judge_nor_the_ledger_sees_personal_data_but_no_pii_does(project, traces):
    scripted_suite(checks=[{"no_pii": True}, {"max_length": 10}], rubrics=["polite"])
    spy = "    open('seen.txt', 'a').write(repr(sample))\n    word ="
    write("suite", {"judge.py": KEYWORD_JUDGE.replace("    word =", spy)})
    bad = traces(rows=[*TRACES, {"id": "quux@example.com", "input": "x", "output": "y"}])["cases"][1]
    assert (bad["input"], bad["samples"][0]["output"]) == ("I am Quux, at [email-1]", "ok, rude [email-1]")
    assert [score["verdict"] for score in bad["samples"][0]["scores"]] == ["fail"] * 3
    stored = b"".join(
        path.read_bytes()
        for path in [*Path(".evaldesk/local").glob("ledger.db*[!s]"), project.ledger.path, Path("suite/seen.txt")]
    )
    assert (b"[email-1]" in stored, b"quux@" in stored, b"private-user" in stored) == (True, False, False)


def test_a_sample_without_the_judge(traces):
    rows = [{"q": f"q{n}", "a": "ok"} for n in range(30)]
    assert "--map input=FIELD" in traces(rows=rows, exit=2)
    assert "--map output=FIELD" in traces("--map", "input=q", rows=rows, exit=2)
    options = ["--map", "input=q", "--map", "output=a", "--sample", "5", "--no-judge"]
    first, second = (traces(*options, rows=rows) for _ in range(2))
    assert (len(first["cases"]), first["judge_calls"], first["pass_rate"]) == (5, 0, 1)
    assert [case["id"] for case in first["cases"]] == [case["id"] for case in second["cases"]]


def test_a_check_that_needs_an_expected_value_cannot_score_traffic(traces):
    scripted_suite(cases=[{"id": "a", "input": "b", "expected": "c"}], checks=[{"equals": "$expected"}], rubrics=[])
    assert "can score a trace" in traces(exit=2)


def test_the_failing_traces_become_cases_once(project, traces, cli):
    traces()
    assert "It failed: polite" in cli("import", "cases", "live", "--suite", "suite", "--dry-run").stdout
    assert list(inputs(project)) == ["c0"]
    cli("import", "cases", "--yes", "live", "--suite", "suite", "--check", "contains: sorry")
    case = project.load_suite("suite").cases[1]
    assert (case.input, case.group, case.trace_id) == ("I am Quux, at [email-1]", "production", "bad")
    assert len(case.scorers) == 3
    assert "already: bad" in cli("import", "cases", "--yes", "live", "--suite", "suite").stdout
    cli("import", "cases", "--yes", "live", "--suite", "suite", "--only", "good")
    assert list(inputs(project)) == ["c0", "bad", "good"]


def test_an_edited_draft_is_validated_and_still_never_added_twice(project, traces):
    run = project.run(traces()["id"])
    draft = draft_from_run(project, run, Path("suite"))
    with pytest.raises(EvaldeskError, match=r'The draft, line \d+: unknown key "cheks"'):
        add_draft(draft, draft.text + "  cheks: []\n")
    assert add_draft(draft, draft.text.replace("Quux", "[name]").replace("- id: bad", "- id: renamed")) == ["renamed"]
    with pytest.raises(EvaldeskError, match='already, as "renamed"'):
        add_draft(draft)


@pytest.mark.parametrize("comment", ["# Légal 😀 insists\n", "  critical: true  # Légal 😀 insists\n"])
def test_a_comment_typed_into_a_draft_is_not_dropped(project, traces, comment):
    draft = draft_from_run(project, project.run(traces()["id"]), Path("suite"))
    text = draft.text.replace("It answered: ", "It answered: [name] ") + "  notes: |\n    é😀\n    # Ticket 12\n"
    with pytest.raises(EvaldeskError, match='"Légal 😀 insists" would be lost'):
        add_draft(draft, text + comment)
    assert add_draft(draft, text) == ["bad"]
    assert "# Ticket 12" in Path("suite/suite.yaml").read_text()


def test_rows_that_are_numbered_afresh_are_other_traces(project, traces, cli):
    for text in ("Monday", "Tuesday"):
        cli(
            "import",
            "cases",
            "--yes",
            traces(rows=[{"id": 1, "input": text, "output": "no"}])["id"],
            "--suite",
            "suite",
        )
    assert inputs(project) == {"c0": "c0", "1": "Monday", "1-2": "Tuesday"}


def test_cases_from_a_spreadsheet_and_from_a_log(project, cli):
    scripted_suite(cases=[])
    Path("q.csv").write_text('ID,Prompt,checks,Owner\n007,Write to a@example.com,"contains: x",someone\n8,Hi,,\n')
    for _ in range(2):
        said = cli("import", "cases", "--yes", "q.csv", "--suite", "suite", "--map", "input=Prompt").stdout
    assert "Left out the fields Owner" in said
    write_rows("log.jsonl", [{"id": "msg_1", "messages": [{"role": "user", "content": "Bye"}]}])
    cli("import", "cases", "--yes", "log.jsonl", "--suite", "suite")
    assert inputs(project) == {"007": "Write to [email-1]", "8": "Hi", "msg_1": "Bye"}
    cases = project.load_suite("suite").cases
    assert [(len(case.scorers), case.trace_id) for case in cases] == [(3, None), (2, None), (2, "msg_1")]


@pytest.fixture
def live(project, traces):
    return project.run(traces()["id"])


async def test_the_reviewer_edits_the_text_before_it_is_written(project, live):
    async with workstation(project, size=(80, 24)) as desk:
        promote_case(desk.app, live, "bad")
        await desk.settle()
        assert "I am Quux, at [email-1]" in desk.screen
        area = desk.app.screen.query_one("TextArea")
        area.text = area.text.replace("Quux", "[name]").replace("group:", "grup:")
        await desk.press("ctrl+s")
        assert 'unknown key "grup"' in desk.screen
        await desk.press("escape", "n")
        area.text = area.text.replace("grup:", "group:")
        await desk.press("ctrl+s")
        assert inputs(project)["bad"] == "I am [name], at [email-1]"
        promote_case(desk.app, live, "bad")
        await desk.settle()
        assert desk.notices == ["In the suite already: bad."]


async def test_one_key_on_a_production_run_offers_its_failing_trace(project, live):
    async with workstation(project) as desk:
        desk.app.go("compare", suite=live.suite, run=live.id, case="bad")
        await desk.settle()
        await desk.press("t", "ctrl+s")
        assert "bad" in inputs(project)


def test_a_production_run_cannot_be_gated_or_approved(live, cli):
    assert "production" in cli("gate", "suite", "--run", "live", exit=5).stdout
    assert "production" in cli("approve", "live", "--reason", "fine", exit=2).stderr


def test_a_wrong_check_changes_nothing(live, cli):
    before = Path("suite/suite.yaml").read_text()
    assert (
        "contians"
        in cli("import", "cases", "--yes", "live", "--suite", "suite", "--check", "contians: x", exit=2).stderr
    )
    assert Path("suite/suite.yaml").read_text() == before


def test_a_group_keeps_one_spelling_from_the_rows_to_the_suite(project, traces, cli):
    scripted_suite(cases=[{"id": "a", "input": "a", "group": "refunds"}])
    made = traces(rows=[{"input": group, "output": "no", "group": group} for group in ("Refunds", "REFUNDS")])
    assert list(made["summary"]["groups"]) == ["Refunds"]
    cli("import", "cases", "--yes", "live", "--suite", "suite")
    assert [case.group for case in project.load_suite("suite").cases] == ["refunds"] * 3


@pytest.mark.parametrize("times", [("2026-03-02T09:00:00+01:00", "2026-03-01 12:00"), (1772438400000, 1772366400)])
def test_a_run_is_dated_by_its_traces(project, traces, times):
    traces(rows=[row | {"timestamp": time} for row, time in zip(TRACES, times, strict=True)])
    run = project.run("live")
    assert (run.started_at[:16], run.finished_at[:16]) == ("2026-03-01T12:00", "2026-03-02T08:00")


def test_a_leak_early_in_a_logged_conversation_fails_and_is_not_stored(project, traces):
    scripted_suite(checks=[{"no_pii": True}], rubrics=[], cases=1)
    turns = [("user", "Hi"), ("assistant", "Write to quux@example.com"), ("user", "Why?"), ("assistant", "ok")]
    row = {"messages": [{"role": role, "content": text} for role, text in turns], "user_id": "private-user"}
    made = traces(rows=[row])
    add_draft(draft_from_run(project, project.run("live"), Path("suite")))
    assert project.load_suite("suite").cases[-1].turns == [{"user": "Hi"}, {"user": "Why?"}]
    assert made["pass_rate"] == 0
    printed = json.dumps(made)
    assert ("[email-1]" in printed, "quux@" in printed, "private-user" in printed) == (True, False, False)


def test_a_failing_label_on_a_trace_reaches_ci_if_the_suite_asks_that_question(project, cli, traces):
    traces(rows=[{"id": id, "input": id, "output": "ok, go away"} for id in ("c0", "other")])
    for id in "c0", "other":
        cli("label", "live", id, "polite", "fail")
    run_and_approve(project, folder := Path("suite"), repeats=10)
    assert len(read_baseline(folder).labels) == 1
    reply(folder, c0="ok, go away")
    clone = checkout("clone")
    assert "regressed" in codes(clone, run(clone, Path("clone/suite"), settle=True))
