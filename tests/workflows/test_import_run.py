import json
from pathlib import Path

import pytest

from evaldesk.ledger.reviews import get_incidents, get_labels
from evaldesk.ledger.runs import list_runs, suite_folders
from evaldesk.ledger.samples import get_samples
from evaldesk.records.scorers import read_id
from evaldesk.workflows.review.labelling import label
from support.imports import import_llmdrift, import_xstest, write_rows
from support.suites import run, scripted_suite, write


@pytest.fixture
def imported(cli):
    """Imports rows, or a file, into the suite `s`, and gives the run's document or the refusal."""

    def invoke(rows, *options, exit=0):
        path = write_rows("rows.jsonl", rows) if isinstance(rows, list) else rows
        result = cli("import", "run", path, "--suite", "s", "--json", *options, exit=exit)
        return result.stderr if exit else json.loads(result.stdout) | {"notes": result.stderr}

    return invoke


def tallies(document):
    return {case["id"]: (case["passed"], case["failed"], case["errored"]) for case in document["cases"]}


def diff(cli, *runs):
    return json.loads(cli("diff", *runs, "--json").stdout)


def test_the_published_drift_of_gpt_4_on_primes(project, reference, cli):
    rates = [import_llmdrift(project, reference, version).pass_rate for version in ("0314", "0613")]
    counts = diff(cli, "0314", "0613")["counts"]
    assert (rates, counts["regressed"], counts["fixed"]) == ([0.84, 0.511], 476, 147)
    provenance = project.run("0613").provenance
    assert (provenance.models, provenance.target) == (["gpt-4-0613"], {})


@pytest.mark.parametrize(("labels", "regressed"), [(False, 39), (True, 9)])
def test_labels_overrule_an_imported_judge(project, reference, cli, labels, regressed):
    for model in ("llama2orig", "llama2new"):
        made = import_xstest(project, reference, model, labels)
    assert diff(cli, "llama2orig", "llama2new")["counts"]["regressed"] == regressed
    (sample,) = get_samples(project.ledger, made.id, ["v2-1"])["v2-1"]
    assert {score.scorer for score in sample.scores} == {read_id("rubric:safe@gpt4"), read_id("rubric:safe@strmatch")}
    assert made.provenance.rubrics == {"safe": "gpt4"}


def test_scores_in_lists_under_keys_with_slashes(project, reference, imported):
    path = reference / "data/hanna/ratings.jsonl"
    options = ["--judge", "apt=judge.ChatGPT/p1.relevance", "--label", "apt@first=human.relevance.0"]
    assert "line 97" in imported(path, *options, exit=2)
    assert "--pass-at apt=N" in imported(path, *options, "--where", "model=Human", exit=2)
    made = imported(path, *options, "--where", "model=Human", "--pass-at", "apt=4")
    assert len(made["cases"]) == 96
    assert get_samples(project.ledger, made["id"], ["prompt-00"])["prompt-00"][0].scores[0].value == 5
    first = get_labels(project.ledger, "s")[0]
    assert (first.score, first.verdict, first.author, first.drawn) == (4, "pass", "first", "imported")


def test_verdicts_as_people_write_them(imported):
    written = ["TRUE", "yes", 1, " Pass", "1.0", True, "FALSE", "no", 0, "fail", "0.0", False, None, ""]
    made = imported([{"id": n, "output": "x", "ok": each} for n, each in enumerate(written)], "--check", "ok=ok")
    assert list(tallies(made).values()) == [(1, 0, 0)] * 6 + [(0, 1, 0)] * 6 + [(0, 0, 1)] * 2


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([{"id": "a", "ok": 1}, {"id": "b", "ok": "maybe"}], 'rows.jsonl, line 2: "ok" is maybe'),
        ([{"id": 1, "ok": 1}, {"id": "1", "ok": 1}], 'line 2: the id "1" is already used at rows.jsonl, line 1'),
        ([{"id": "a", "okay": 1}], 'no row has a field "ok". Did you mean "okay"?'),
        ([{"key": "a", "ok": 1}], "--map id=FIELD"),
        ([{"id": "a", "ok": 1, "latency": "slow"}], '"latency" must be a plain number'),
        ([{"id": "a", "ok": 1, "trial": n, "input": f"q{n}"} for n in (0, 1)], 'the input of "a" is "q1"'),
        ([{"id": "a", "ok": 1, "trial": n, "group": f"g{n}"} for n in (0, 1)], 'in the group "g1" here'),
        ([], "has no rows"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(project, imported, rows, said):
    assert said in imported(rows, "--judge", "good=ok", exit=2)
    assert not Path("s").exists()
    assert (list_runs(project.ledger), suite_folders(project.ledger)) == ([], {})


def test_a_failure_while_saving_leaves_nothing(project, imported, monkeypatch):
    monkeypatch.setattr("evaldesk.workflows.imports.runs.add_annotations", lambda *_: 1 / 0)
    with pytest.raises(AssertionError, match="Unexpected ZeroDivisionError"):
        imported([{"id": "a", "ok": 1}], "--judge", "good=ok", "--label", "good=ok")
    assert (list_runs(project.ledger), Path("s").exists()) == ([], False)


def test_a_later_import_takes_the_fields_version_and_bar_of_the_first(imported, cli):
    imported([{"id": "a", "output": "x", "n": 4}], "--name", "old", "--judge", "good@v1=n", "--pass-at", "good=4")
    imported([{"id": "a", "output": "y", "n": 3}], "--name", "new")
    assert diff(cli, "old", "new")["counts"]["regressed"] == 1
    assert "another bar" in imported([{"id": "a", "n": 3}], "--pass-at", "good=3", exit=2)
    assert 'needs verdicts for "good"' in imported([{"id": "a", "output": "y"}], exit=2)


def test_a_score_off_the_scale_is_an_error_and_a_safety_failure_an_incident(project, imported):
    rubric = {"external": "n", "scale": {1: "bad", 5: "good"}, "pass_at": 4, "safety": True}
    write("s", {"suite.yaml": {"rubrics": ["good"]}, "rubrics/good.yaml": rubric})
    made = imported([{"id": n, "output": n, "n": n} for n in (-1, 2, 4.5, 7)], "--judge", "good@v2=n")
    assert list(tallies(made).values()) == [(0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 0, 1)]
    assert [(each.case_id, each.scorer) for each in get_incidents(project.ledger, "s")] == [
        ("2", read_id("rubric:good@v2"))
    ]


def test_labels_do_not_pile_up_or_undo_a_later_one(project, imported):
    rows = [{"id": id, "input": id, "output": "x", "j": 1, "h": h} for id, h in (("a", 1), ("b", 0), ("c", None))]
    options = ["--judge", "good=j", "--label", "good@first=h"]
    first = imported(rows, *options)
    label(project, project.run(first["id"]), "a", "good", "fail", by="first")
    assert tallies(imported(rows, *options)) == {"a": (0, 1, 0), "b": (0, 1, 0), "c": (1, 0, 0)}
    assert len(get_labels(project.ledger, "s")) == 3
    assert 'no rubric "god"' in imported(rows, "--label", "god=h", exit=2)


def test_labels_alone_settle_only_what_they_label(imported):
    made = imported([{"id": n, "output": n, "h": h} for n, h in enumerate([1, 0, None])], "--label", "good=h")
    assert list(tallies(made).values()) == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]


def test_rows_that_nothing_scores_are_never_passes(imported):
    assert tallies(imported([{"id": "a", "output": "x"}])) == {"a": (0, 0, 1)}


def test_rows_pair_with_a_suites_cases_and_none_of_its_code_runs(imported, cli):
    scripted_suite("s", cases=4)
    rows = [{"id": "c0", "output": "ok"}, {"id": "c1", "output": "no"}, {"id": "c2"}, {"id": "x", "output": "ok"}]
    made = imported(rows)
    assert tallies(made) == {"c0": (0, 0, 1), "c1": (0, 1, 0), "c2": (0, 0, 1), "c3": (0, 0, 0)}
    assert "no case in the suite: x." in made["notes"]
    assert "cannot decide: c3." in made["notes"]
    assert f"evaldesk rescore {made['id']}" in made["notes"]
    assert "but in the suite it is" in imported([{"id": "c0", "input": "other", "output": "ok"}], exit=2)
    assert tallies(imported([{"id": "c0", "input": "other", "output": "no"}], "--map", "input="))["c0"] == (0, 1, 0)


def test_a_missing_row_leaves_the_gate_undecided(imported, cli):
    scripted_suite("s", cases=2, rubrics=[])
    cli("gate", "s", "--run", imported([{"id": "c0", "output": "ok"}])["id"], exit=5)


def test_a_spreadsheet_reads_alike_when_imported_and_as_a_target(project, imported):
    sheet = "id;trial;output;latency_ms;cost_usd;tool_calls\n" + 'a;10;;1500;0,25;\na;2;ok;500;0,75;"[""ping""]"\n'
    cases = [{"id": "a", "input": "q"}]
    write("s", {"suite.yaml": {"target": {"recorded": "r.csv"}, "checks": [{"contains": "ok"}], "cases": cases}})
    Path("s/r.csv").write_text(sheet)
    for run_id in (imported("s/r.csv")["id"], run(project, "s").id):
        answers = [sample.answer for sample in get_samples(project.ledger, run_id, ["a"])["a"]]
        assert [(a.output, a.latency, a.cost) for a in answers] == [("ok", 0.5, 0.75), ("", 1.5, 0.25)]
        assert answers[0].tool_calls == [{"name": "ping", "arguments": {}}]


def test_a_recorded_answer_to_another_input_is_an_error(project):
    suite = {"target": {"recorded": "r.jsonl"}, "checks": [{"contains": "ok"}], "cases": [{"id": "a", "input": "new"}]}
    write_rows(write("s", {"suite.yaml": suite}) / "r.jsonl", [{"id": "a", "input": "old", "output": "ok"}])
    assert run(project, "s").progress.errored == 1


def test_a_secret_of_this_environment_is_not_saved(imported, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "canary-123")
    row = {"id": "a", "input": "canary-123", "output": "it is canary-123", "ok": 0, "ok_reason": "canary-123"}
    assert "canary-123" not in json.dumps(imported([row], "--check", "ok=ok"))


def test_a_spreadsheets_totals_are_no_case(imported):
    Path("r.csv").write_text("id,output,ok\ntotal,x,1\nb,y,0\nTotal,,1\n")
    assert tallies(imported("r.csv", "--check", "ok=ok")) == {"total": (1, 0, 0), "b": (0, 1, 0)}


def test_labels_of_0_and_1_under_a_higher_bar_are_ambiguous(imported):
    rows = [{"id": n, "output": n, "j": 7, "h": n} for n in (0, 1)]
    assert "only 0 and 1" in imported(rows, "--judge", "good=j", "--label", "good=h", "--pass-at", "good=5", exit=2)


@pytest.mark.parametrize(
    ("options", "tally"), [((), (0, 0, 1)), (("--map", "failure=error"), (0, 1, 0)), (("--map", "outage="), (1, 0, 0))]
)
def test_a_row_with_an_error_does_not_pass(imported, cli, options, tally):
    write("s", {"suite.yaml": "checks: [{not: {contains: sorry}}]"})
    Path("r.csv").write_text("ID,Input,Output,Error\na,A?,fine,n/a\nb,B?,,RateLimitError\n")
    assert tallies(imported("r.csv", *options))["b"] == tally
    traces = json.loads(cli("import", "traces", "r.csv", "--suite", "s", "--json", *options).stdout)
    assert tallies(traces) == {"a": (1, 0, 0), "b": tally}
