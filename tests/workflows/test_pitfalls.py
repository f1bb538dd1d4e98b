"""Known faults of evaluation tools that show only across several commands."""

import json
import signal

from evaldesk.ledger.reviews import get_labels
from evaldesk.ledger.runs import list_runs
from support.model_server import fault, says
from support.running import command, model_suite, python_suite, wait_until
from support.suites import run, run_and_approve, scripted_suite, write

STALLS = "import time\ndef answer(input):\n    return 'ok' if input in ('c0', 'c1') else time.sleep(60)"


def once_two_are_saved(project):
    wait_until(lambda: [made for made in list_runs(project.ledger, limit=1) if made.progress.done == 2])


def test_a_judge_that_is_down_is_counted_and_blamed_once(cli, model_server):
    model_server.on_judge = lambda call: fault(400, "schema too complex")
    said = cli("gate", model_suite(3, judged=True), exit=5).output
    assert ("0 of 3 cases judged" in said, said.count("schema too complex")) == (True, 1)


def test_a_target_that_alternates_is_flaky(cli, project, model_server):
    folder = model_suite()
    model_server.script(*[says("ok"), says("no")] * 4)
    first, second = run(project, folder, repeats=4), run(project, folder, repeats=4)
    (case,) = json.loads(cli("diff", first.id, second.id, "--json").stdout)["cases"]
    assert (case["state"], case["candidate"]) == ("flaky", {"passed": 2, "failed": 2, "errored": 0})


def test_a_perfect_rate_is_never_shown_without_the_errors_behind_it(cli, project):
    agent = "def answer(input):\n    return 'ok' if int(input[-1]) < 6 else {}"
    run_and_approve(project, python_suite(agent.format("'no'"), 10))
    folder = python_suite(agent.format("{'unavailable': 'down'}"), 10)
    for arguments, exit in [(("run", folder), 0), (("gate", folder), 5), (("show", "latest"), 0), (("runs",), 0)]:
        lines = cli(*arguments, exit=exit).stdout.splitlines()
        (first, *_) = (number for number, line in enumerate(lines) if "100.0%" in line)
        assert any("4 error" in line or "6 of 10" in line for line in lines[first : first + 2]), lines


def test_accents_and_half_a_surrogate_pair_in_an_ascii_locale(monkeypatch):
    for name, value in {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    files = {
        "rubrics/polite.yaml": "question: Réponse « sûre »",
        "judge.py": "def judge(rubric, sample):\n    return {'verdict': 'pass', 'explanation': rubric['question']}",
        "agent.py": "def answer(input):\n    return 'ok \\ud800'",
    }
    folder = write(scripted_suite(cases=1), files)
    for arguments in [("run", folder), ("approve", "latest", "--reason", "first"), ("show", "latest", "c0")]:
        with command(*arguments) as process:
            shown, said = process.communicate()
        assert process.returncode == 0, said
    assert "Réponse « sûre »" in shown
    assert "ok <U+D800>" in shown


def test_a_label_outlives_the_run_that_was_writing_beside_it(cli, project):
    with command("run", write(scripted_suite(), {"agent.py": STALLS})):
        once_two_are_saved(project)
        cli("label", "latest", "c0", "polite", "fail")
    (listed,) = json.loads(cli("runs", "--json").stdout)
    assert (listed["status"], listed["pass_rate"]) == ("interrupted", 0.5)
    assert [each.verdict for each in get_labels(project.ledger, "suite")] == ["fail"]


def test_ctrl_c_never_leaves_the_gate_green(cli, project):
    folder = scripted_suite()
    run_and_approve(project, folder)
    with command("gate", write(folder, {"agent.py": STALLS}), "--json", "--fail-on", "block") as process:
        once_two_are_saved(project)
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    assert (process.returncode, json.loads(printed)["outcome"]) == (130, "undecided")
    cli("gate", folder, "--run", "latest", "--fail-on", "block", exit=5)
