import base64
import json
import os
import random
import shutil
from pathlib import Path

from evaldesk.ledger.judge_cache import cache_scores
from evaldesk.ledger.locks import lock_path, working_on
from evaldesk.ledger.runs import get_source, list_runs
from evaldesk.records.samples import Score
from evaldesk.records.scorers import read_id
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.upkeep.prune import prune
from evaldesk.workflows.upkeep.verify import verify
from support.suites import reply, run, run_and_approve, scripted_suite
from support.teams import checkout, contents, safety_suite


def names(project):
    return {each.name for each in list_runs(project.ledger)}


def test_it_keeps_all_that_a_record_rests_on_and_any_run_in_use(project):
    folder = safety_suite(cases=2)
    run_and_approve(project, folder, name="approved")
    labelled = run(project, folder, name="labelled")
    label(project, labelled, "c0", "polite", "pass")
    decide(project, run(project, folder, name="decided"), ["c0"], "accept")
    busy, spare = run(project, folder, name="busy"), run(project, folder, name="spare")
    reply(folder, c0="rude")
    run(project, folder, name="incident")
    before = contents(project, labelled)

    assert prune(project, keep=0).runs == []
    with working_on(project.ledger, busy.id):
        assert [each.id for each in prune(project, 0, 0).runs] == [spare.id]
    assert names(project) == {"approved", "labelled", "decided", "busy", "incident"}
    assert (contents(project, labelled), verify(project)) == (before, [])


def test_it_keeps_a_teammates_baseline_and_the_output_under_their_label(project, cli):
    folder = scripted_suite(cases=2)
    teammate = checkout("teammate")
    approved = run_and_approve(teammate, "teammate/suite", name="approved")
    reply("teammate/suite", c0="ok, again")
    label(teammate, run(teammate, "teammate/suite"), "c0", "polite", "fail")
    export_bundle(teammate, [approved, run(teammate, "teammate/suite", name="same output")], Path("bundle"))
    shutil.copy("teammate/suite/baseline.json", folder)
    shutil.rmtree("teammate")
    import_bundle(project, Path("bundle"))
    assert prune(project, 0, 0).runs == []

    (folder / "baseline.json").write_text("<<<<<<< HEAD\n")
    cli("prune", "--keep", 0, "--older-than", 0, exit=2)
    assert names(project) == {"approved", "same output"}


def test_it_frees_space_and_a_dry_run_says_the_same_but_changes_nothing(project, cli):
    folder = scripted_suite(cases=[{"id": "old", "input": "old"}])
    reply(folder, old=f"ok {base64.b64encode(random.Random(0).randbytes(180_000)).decode()}")
    old = run(project, folder)
    newest = run(project, scripted_suite(), name="newest")
    cache_scores(project.ledger, dict.fromkeys(("fresh", "stale"), Score(read_id("rubric:polite@1"), "pass")))
    project.ledger.write("update judge_cache set at = '2020-01-01' where key = 'stale'", [()])
    for each in (old, newest):
        os.utime(lock_path(project.ledger, each.id), (0, 0))

    arguments = "prune", "--keep", 1, "--older-than", 0, "--json"
    planned = json.loads(cli(*arguments, "--dry-run").stdout)
    assert len(names(project)) == 2
    done = json.loads(cli(*arguments).stdout)
    expected = {"runs": [old.id], "kept": 1, "inputs": 1, "texts": 1, "verdicts": 1, "locks": 1}
    assert planned.items() >= expected.items() <= done.items()
    assert done["freed_bytes"] > 300_000
    assert names(project) == {"newest"}
    assert all(get_source(project.ledger, key) for key in newest.provenance.files.values())
    assert "Removed 0 runs, keeping 1 run" in cli("prune").stdout


def test_it_keeps_the_run_behind_a_sheet(project, cli):
    run(project, safety_suite(cases=2), name="sent")
    cli("queue", "suite", "polite", "--sheet", "q.csv")
    run(project, Path("suite"), name="spare")
    assert [each.name for _ in range(2) for each in prune(project, 0, 0).runs] == ["spare"]


def test_an_imported_run_is_as_old_as_its_import(project, cli):
    scripted_suite(cases=1)
    Path("t.jsonl").write_text(json.dumps({"id": "t", "input": "q", "output": "ok", "time": "2020-01-01T09:00"}))
    cli("import", "traces", "t.jsonl", "--suite", "suite")
    assert [len(prune(project, 0, days).runs) for days in (30, 30, 0)] == [0, 0, 1]
