"""SIGKILL at seeded random moments. EVALDESK_KILLS sets how many: a few by default, 200 for the full suite."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from textwrap import dedent

import pytest

from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.reviews import get_decisions, get_labels
from evaldesk.ledger.runs import list_runs
from evaldesk.ledger.samples import walk
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.runs.sampling import resume_run
from evaldesk.workflows.upkeep.verify import verify
from support.suites import run, scripted_suite, write

SEEDS = range(int(os.environ.get("EVALDESK_KILLS", "8")) // 4)
CONCURRENCY = 3

PRELUDE = """
import itertools, pathlib
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.imports.runs import VerdictField, ImportOptions, import_run
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import RunOptions, run_suite
project = Project.find()
def acknowledge(text):
    print(text, flush=True)
"""

LOGGING_AGENT = """
import os, time

def answer(input):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write(f"{os.getpid()} {input}\\n")
    time.sleep(0.01)
    return "ok"
"""


def kill_during(work, seed, within):
    """Kill the work at a random moment after its first acknowledgement, and give all that it had acknowledged."""
    with subprocess.Popen([sys.executable, "-c", PRELUDE + dedent(work)], stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        time.sleep(random.Random(seed).uniform(0, within))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        return (first + process.stdout.read()).split("\n")[:-1]


def assert_intact(project):
    assert project.ledger.rows("pragma integrity_check") == [("ok",)]
    assert project.ledger.rows("pragma foreign_key_check") == []


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_run_resumes_without_repeating_finished_calls(project, seed, tmp_path_factory, monkeypatch):
    log = tmp_path_factory.mktemp("calls") / "log"
    log.touch()
    monkeypatch.setenv("CALL_LOG", str(log))
    folder = write(scripted_suite(cases=60, concurrency=CONCURRENCY), {"agent.py": LOGGING_AGENT})
    work = """
        run_suite(project, project.load_suite("suite"), RunOptions(), lambda run: acknowledge(run.id))
        import time; time.sleep(60)
    """
    killed = project.run(kill_during(work, seed, 0.4)[0])

    deadline = time.monotonic() + 20
    while any(map(is_alive, {line.split()[0] for line in log.read_text().splitlines()})):
        assert time.monotonic() < deadline, "a worker outlived its run"
    assert_intact(project)
    saved = {case.id for case, samples in walk(project.ledger, killed.id) if samples}
    if len(saved) < 60:
        assert killed.status == "interrupted"
        assert gate_run(project, project.load_suite(folder), killed).verdict.outcome == "undecided"

    resumed = resume_run(project, killed)
    calls = Counter(line.split()[1] for line in log.read_text().splitlines())
    assert (resumed.status, resumed.progress.done, resumed.pass_rate) == ("complete", 60, 1)
    assert all(calls[id] == 1 for id in saved)
    assert calls.total() <= 60 + CONCURRENCY


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_import_is_there_whole_or_not_at_all(project, seed):
    rows = ({"id": n, "input": f"in {n}", "output": "out", "judge": True, "human": n % 2 == 0} for n in range(300))
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    work = """
        acknowledge("starting")
        for n in itertools.count():
            columns = (VerdictField("judge", "good", "judge"), VerdictField("label", "good", "human", f"reviewer-{n}"))
            options = ImportOptions(f"import-{n}", columns)
            acknowledge(import_run(project, pathlib.Path("rows.jsonl"), pathlib.Path(f"suite-{n}"), options).run.id)
    """
    acknowledged = kill_during(work, seed, 0.5)[1:]
    assert_intact(project)
    runs = list_runs(project.ledger)
    assert set(acknowledged) <= {each.id for each in runs}
    for each in runs:
        assert (each.status, each.progress.done) == ("complete", 300)
        assert len(get_labels(project.ledger, each.suite)) == 300
        assert project.suite_of(each).rubrics


@pytest.mark.parametrize("seed", SEEDS)
def test_acknowledged_labels_and_decisions_survive(project, seed):
    made = run(project, scripted_suite())
    work = """
        run = project.run("latest")
        for n in itertools.count():
            acknowledge(label(project, run, f"c{n % 6}", "polite", "fail", note=str(n)).id)
            acknowledge(decide(project, run, ["c0", "c1", "c2"], "accept")[0].id)
    """
    acknowledged = kill_during(work, seed, 0.2)
    assert_intact(project)
    decisions = get_decisions(project.ledger, made.id)
    assert set(acknowledged) <= {each.id for each in [*get_labels(project.ledger, made.suite), *decisions]}
    assert len(decisions) % 3 == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_ledger_and_baseline_json_never_silently_disagree(project, seed):
    folder = scripted_suite()
    made = run(project, folder)
    work = """
        for n in itertools.count():
            acknowledge(approve(project, plan_approval(project, project.run("latest")), f"time {n}").baseline)
    """
    acknowledged = kill_during(work, seed, 0.2)
    assert_intact(project)
    approved = [approval.baseline for approval in get_approvals(project.ledger)]
    assert approved[: len(acknowledged)] == acknowledged
    problems = [problem.code for problem in verify(project)]
    if read_baseline(folder).hash == approved[-1]:
        assert problems == []
    else:
        assert (read_baseline(folder).hash, problems) == (acknowledged[-1], ["baseline_behind"])
        assert "baseline_behind" in [r.code for r in gate_run(project, project.suite_of(made), made).verdict.reasons]
