import os
import pty
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.runs.rescore import rescore
from evaldesk.workflows.runs.sampling import RunOptions, cancel_run, resume_run, run_suite
from support.model_server import fault, says
from support.running import answers, model_suite, python_suite, tally
from support.suites import edit, run, write


def test_every_repeat_is_a_fresh_call(project, model_server):
    model_server.script(says("ok"), says("no"), says("ok"), says("no"))
    made = run(project, model_suite(), repeats=4)
    assert (len(model_server.calls), tally(made), made.pass_rate) == (4, (2, 2, 0), 0.5)


def test_a_reused_sample_keeps_its_latency(project):
    source = "import time\nanswer = lambda input: time.sleep(0.08) or input"
    folder = python_suite(source, checks=[{"max_latency": 0.02}])
    run(project, folder)
    again = run(project, folder, reuse=True)
    assert (tally(again), again.progress.target_calls, answers(project, again)[0].reused) == ((0, 1, 0), 0, True)


@pytest.mark.parametrize("said", ["return input + ' canary-value-1'", "return print('canary-value-1') or input"])
def test_a_rescore_writes_an_answer_again_only_to_hide_a_new_secret(project, monkeypatch, said):
    folder = python_suite(f"def answer(input): {said}")
    made = run(project, folder)
    edit(folder, checks=[{"contains": "absent"}])
    with monkeypatch.context() as patch:
        patch.setattr("evaldesk.running.saver.save_samples", None)
        assert tally(made := rescore(project, made)) == (0, 1, 0)
    assert "canary-value-1" in repr(answers(project, made))
    monkeypatch.setenv("SHOP_TOKEN", "canary-value-1")
    assert "canary-value-1" not in repr(answers(project, rescore(project, made)))


def test_reusing_everything_imports_no_sdk(project, model_server):
    folder = model_suite(2, judged=True)
    run(project, folder)
    words = [sys.executable, "-X", "importtime", "-m", "evaldesk_cli", "run", folder, "--reuse"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "evaldesk.running.engine" in imported
    assert not imported & {"anthropic", "aiohttp", "genai_prices"}
    assert len(model_server.calls) == 4


def test_an_answer_is_not_paid_for_twice_when_the_judge_stops_the_run(project, model_server):
    model_server.script(says("ok"), fault(401))
    made = run(project, model_suite(judged=True))
    assert made.status == "interrupted"
    assert (tally(resume_run(project, made)), len(model_server.target_calls)) == ((1, 0, 0), 1)


def test_resume_keeps_the_overrides_and_refuses_a_changed_target(cli, project, model_server):
    folder = model_suite(2)
    model_server.script(fault(401), says("ok"), fault(401))
    cli("run", folder, "--set", "target.anthropic.system=Be brief.", exit=5)
    cli("run", folder, "--resume", "latest", exit=5)
    assert model_server.calls[1].body["system"] == "Be brief."
    model_suite(2, model={"max_tokens": 9})
    assert "max_tokens" in cli("run", folder, "--resume", "latest", exit=2).stderr


def test_progress_while_resuming_counts_each_sample_once(project, model_server):
    model_server.script(fault(400), fault(400))
    seen = []
    resume_run(project, run(project, model_suite(3)), on_progress=lambda made: seen.append(tally(made)))
    assert list(dict.fromkeys(seen)) == [(1, 0, 2), (2, 0, 1), (3, 0, 0)]


def test_a_run_can_be_cancelled_from_elsewhere(project):
    suite = project.load_suite(python_suite("import time\nanswer = lambda input: time.sleep(600)"))
    made = run_suite(project, suite, RunOptions(), lambda running: cancel_run(project, running))
    assert (made.status, made.stop_reason) == ("interrupted", "Cancelled.")


def test_an_edit_during_the_run_makes_it_stale(project):
    folder = python_suite("answer = lambda input: open('prompt.md').read()", 3, files={"prompt.md": "ok"})

    def edit(running):
        if running.progress.done == 2:
            write(folder, {"prompt.md": "ok, edited"})

    made = run_suite(project, project.load_suite(folder), RunOptions(), edit)
    with pytest.raises(EvaldeskError, match=r"prompt\.md"):
        resume_run(project, made)


@pytest.mark.parametrize(
    "options",
    [
        ["--only", "nothing-like-it"],
        ["--budget", "nan"],
        ["--set", "target={command: []}"],
        ["--resume", "latest", "--repeats", 2],
    ],
)
def test_usage_errors_exit_2(cli, options):
    assert "Error" in cli("run", python_suite("answer = str"), *options, exit=2).stderr


def test_memory_stays_flat_with_large_outputs(project):
    folder = python_suite("answer = lambda input: input + 'x' * 100_000", 300, concurrency=2)
    suite = project.load_suite(folder)
    tracemalloc.start()
    try:
        made = run_suite(project, suite, RunOptions())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert tally(made) == (300, 0, 0)
    assert peak < 300 * 100_000 / 5


@pytest.mark.parametrize("command", [("run", "suite"), ("export", "latest")])
def test_the_progress_bar_is_drawn_only_in_a_terminal(cli, command):
    folder = python_suite("answer = str", 3)
    assert cli("run", folder).stderr == ""
    assert cli(*command).stderr == ""
    ours, theirs = pty.openpty()
    script = "from evaldesk_cli import main, progress; progress.QUIET_SECONDS = 0; main.main()"
    words, drawn = [sys.executable, "-c", script, *command, "--json"], b""
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while piece := terminal.read(4096):
                drawn += piece
        assert process.stdout.read().startswith(b"{")
    assert b"3/3" in drawn


def test_a_fast_run_is_all_saved_while_one_sample_hangs(project):
    folder = python_suite("import time\nanswer = lambda input: time.sleep(600 * (input == 'ok 200')) or input", 201)

    def cancel_once_saved(running):
        if project.ledger.value("select count(scorecard) from samples") == 200:
            cancel_run(project, running)

    made = run_suite(project, project.load_suite(folder), RunOptions(), cancel_once_saved)
    assert (made.stop_reason, tally(made)) == ("Cancelled.", (200, 0, 0))


@pytest.mark.parametrize(
    ("only", "hint"),
    [
        ("late-ordr", ' Did you mean "late-order"?'),
        ("adversarial", ' Did you mean "group:adversarial"?'),
        ("late group:adversaral", ' Did you mean "adversarial"?'),
        ("tag:zzz", " Choose from slow."),
        ("late tag:slow", ""),
    ],
)
def test_a_filter_that_matches_nothing_names_the_nearest(project, only, hint):
    cases = [{"id": "late-order", "input": "a"}, {"id": "b", "input": "b", "group": "adversarial", "tags": ["slow"]}]
    edit(folder := python_suite("answer = str"), cases=cases)
    with pytest.raises(EvaldeskError) as raised:
        run(project, folder, only=only)
    assert str(raised.value) == f'No case of suite matches "{only}".{hint}'
