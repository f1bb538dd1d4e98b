"""Suites on the scripted model server, and ways to watch a run from outside."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from evaldesk.ledger.samples import walk
from support.suites import write

MODEL = "claude-haiku-5-5"
CALL_COST = 0.00015
"""Of the server's usual usage, at that model's price."""


def suite_of(target, cases=1, files=None, **settings):
    """Cases c0, c1, ... with the inputs "ok 0", "ok 1", ..., or the given inputs. An output passes if it has "ok"."""
    inputs = [f"ok {n}" for n in range(cases)] if isinstance(cases, int) else cases
    listed = [{"id": f"c{n}", "input": input} for n, input in enumerate(inputs)]
    suite = {"target": target, "checks": [{"contains": "ok"}], "concurrency": 1, "cases": listed} | settings
    rubric = {"question": "Does it help?", "scale": {"1": "no", "3": "partly", "5": "fully"}, "pass_at": 4}
    return write("suite", {"suite.yaml": suite, "rubrics/helpful.yaml": rubric, **(files or {})})


def model_suite(cases=1, kind="anthropic", judged=False, model=None, timeout=30, **settings):
    judging = {"judge": {kind: {"model": MODEL}}, "rubrics": ["helpful"]} if judged else {}
    return suite_of({kind: {"model": MODEL, **(model or {})}, "timeout": timeout}, cases, **judging | settings)


def python_suite(source, cases=1, timeout=30, files=None, target=None, **settings):
    target = {"python": "agent.py:answer", "timeout": timeout, **(target or {})}
    return suite_of(target, cases, {"agent.py": source, **(files or {})}, **settings)


def samples(project, run):
    return [sample for _, each in walk(project.ledger, run.id) for sample in each]


def answers(project, run):
    return [sample.answer for sample in samples(project, run)]


def tally(run):
    """Samples passed, failed and errored."""
    progress = run.progress
    return progress.done - progress.failed - progress.errored, progress.failed, progress.errored


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return found


@contextmanager
def command(*arguments):
    """The real command, in a process of its own."""
    words = [sys.executable, "-m", "evaldesk_cli", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def ledger_bytes():
    return b"".join(path.read_bytes() for path in Path(".evaldesk").rglob("*") if path.is_file())
