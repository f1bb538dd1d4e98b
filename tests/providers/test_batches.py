from pathlib import Path

import pytest
from pytest import approx

from evaldesk.providers import batches
from evaldesk.records.errors import StopRun
from evaldesk.workflows.runs.rescore import rescore
from evaldesk.workflows.runs.sampling import resume_run
from support.model_server import DROP, HANG, fault, says, uses
from support.running import CALL_COST, answers, command, model_suite, python_suite, tally, wait_until
from support.suites import run, write


def test_a_run_goes_through_batches_at_half_price(project, model_server):
    made = run(project, model_suite(["ok", "ok FAIL", "no"], judged=True), batch=True, repeats=2)
    assert (made.status, tally(made)) == ("complete", (2, 4, 0))
    assert [answer.output for answer in answers(project, made)] == ["ok", "ok", "ok FAIL", "ok FAIL", "no", "no"]
    # Repeats are drawn apart; like outputs are judged once.
    assert (len(model_server.batches), len(model_server.target_calls), len(model_server.judge_calls)) == (2, 6, 3)
    assert all(call.batched for call in model_server.calls)
    assert made.progress.cost == approx(9 * CALL_COST / 2)
    assert not project.ledger.rows("select * from batches")


def test_a_killed_run_resumes_without_paying_twice(project, model_server):
    model_server.batches_end = False
    with command("run", model_suite(3, judged=True), "--batch") as process:
        wait_until(lambda: model_server.batches and project.ledger.value("select id from batches"))
        process.kill()
        process.wait()
    model_server.batches_end = True
    made = resume_run(project, project.run("latest"))
    assert (made.status, tally(made), len(model_server.calls)) == ("complete", (3, 0, 0), 6)


@pytest.mark.parametrize("lost", [DROP, fault(504)])
def test_a_batch_whose_id_never_arrived_is_found_again(project, model_server, lost):
    model_server.after_batch = lambda reply: lost
    made = run(project, model_suite(3), batch=True)
    assert made.status == "interrupted"
    assert (tally(resume_run(project, made)), len(model_server.batches)) == ((3, 0, 0), 1)


def test_errored_and_expired_results_are_errors_and_only_they_are_sent_again(project, model_server):
    model_server.script(says("ok"), fault(500), HANG, says("ok", stop_reason=None))
    made = run(project, model_suite(4), batch=True)
    assert tally(made) == (1, 0, 3)
    assert (tally(resume_run(project, made)), len(model_server.calls)) == ((4, 0, 0), 7)


def test_a_large_run_is_split(project, model_server, monkeypatch):
    monkeypatch.setattr(batches, "MAX_REQUESTS", 2)
    assert (tally(run(project, model_suite(5), batch=True)), len(model_server.batches)) == ((5, 0, 0), 3)


def test_each_turn_of_a_tool_loop_is_a_batch_and_a_tool_runs_once(project, model_server):
    model_server.script(uses("note"), uses("note"), says("ok"))
    tools = "def note(arguments):\n    with open('calls.txt', 'a') as file:\n        file.write('x')\n"
    folder = model_suite(model={"tools": [{"name": "note", "python": "tools.py:note"}]}, files={"tools.py": tools})
    assert (tally(run(project, folder, batch=True)), len(model_server.batches)) == ((1, 0, 0), 3)
    assert Path("suite/calls.txt").read_text() == "xx"


def test_a_batch_that_would_break_the_budget_is_not_sent(project, model_server):
    made = run(project, model_suite(10), batch=True, budget=CALL_COST)
    assert "next batch" in made.stop_reason
    assert not model_server.calls


def test_rejudging_goes_through_a_batch_and_survives_a_stop(project, model_server):
    folder = model_suite(3, judged=True)
    made = run(project, folder)
    write(folder, {"rubrics/helpful.yaml": "question: Is it kind?"})
    model_server.calls.clear()
    model_server.after_batch = lambda reply: DROP
    with pytest.raises(StopRun, match="Batches API failed"):
        rescore(project, made, batch=True)
    assert tally(rescore(project, made)) == (3, 0, 0)
    assert [call.batched for call in model_server.calls] == [True] * 3


def test_batch_is_refused_where_nothing_can_use_it(cli):
    assert "--batch is for Claude" in cli("run", python_suite("answer = str"), "--batch", exit=2).stderr
