"""Samples share a process, and none of them can tell."""

import os
import resource
import sys
from pathlib import Path

import pytest

from support.running import answers, is_running, python_suite, suite_of, tally, wait_until
from support.suites import run

AGENT = """
import asyncio, ctypes, logging, os, pathlib, re, subprocess, threading, time

logging.basicConfig(level="INFO", format="%(message)s")
with open("imports", "a") as file:
    file.write("x")

def misbehave(input):
    with open("calls", "a") as file:
        file.write(input + "\\n")
    print("printed", input)
    logging.info("logged %s", input)
    if input == "hang":
        time.sleep(600)
    if input == "exit":
        os._exit(3)
    if input == "segfault" or (input == "ok once" and not os.path.exists("crashed")):
        pathlib.Path("crashed").touch()
        ctypes.string_at(0)
    if input == "spin":
        re.match("(a+)+$", "a" * 60 + "b")
    if input == "ok child":
        subprocess.run(["echo", "from a child"])

def sync(input):
    time.sleep(0.1)
    misbehave(input)
    time.sleep(0.2)
    return input

async def concurrent(input):
    await asyncio.sleep(600 if input == "wait" else 0.1)
    misbehave(input)
    await asyncio.sleep(0.2)
    return input
"""
BOTH = pytest.mark.parametrize("function", ["sync", "concurrent"])


def outcomes(project, function, inputs, timeout=30, **target):
    target = {"python": f"agent.py:{function}", **target}
    made = run(project, python_suite(AGENT, inputs, timeout, target=target, concurrency=len(inputs)))
    return dict(zip(inputs, answers(project, made), strict=True))


def faults(got):
    return {input: fault for input, answer in got.items() if (fault := answer.failure or answer.outage)}


@BOTH
def test_the_agent_is_imported_once_and_each_log_is_its_samples_own(project, function):
    got = outcomes(project, function, [f"ok {n}" for n in range(40)])
    assert Path("suite/imports").read_text() == "x"
    assert all(answer.log == f"printed {input}\nlogged {input}\n" for input, answer in got.items())


def test_what_a_program_prints_is_not_passed_off_as_another_samples(project):
    got = outcomes(project, "sync", ["ok child", "ok other"])
    assert got["ok child"].log.endswith("perhaps by another:\nfrom a child\n")
    assert "from a child" not in got["ok other"].log.partition("perhaps by another")[0]


@pytest.mark.parametrize(
    ("function", "input", "failure"),
    [
        ("sync", "hang", "No answer within 1.5 seconds."),
        ("concurrent", "hang", "No answer within 1.5 seconds."),
        ("concurrent", "wait", "No answer within 1.5 seconds."),
        ("sync", "exit", "The process ended with exit status 3."),
        ("concurrent", "exit", "The process ended with exit status 3."),
    ],
)
def test_a_hang_or_an_exit_fails_one_sample_and_repeats_none(project, function, input, failure):
    got = outcomes(project, function, ["ok 1", input, "ok 2"], timeout=1.5)
    assert faults(got) == {input: failure}
    assert Path("suite/calls").read_text().count("ok") == 2


@BOTH
def test_a_crash_of_the_whole_process_fails_only_its_own_sample(project, function):
    got = outcomes(project, function, ["ok 1", "segfault", "ok 2"])
    assert faults(got) == {"segfault": "The process ended with exit status -11."}
    assert "printed segfault" in got["segfault"].log


def test_a_hang_that_stops_every_thread_fails_only_its_own_sample(project):
    assert faults(outcomes(project, "sync", ["ok 1", "spin"], timeout=0.8)) == {"spin": "No answer within 0.8 seconds."}


def test_a_crash_that_does_not_come_again_is_not_forgotten(project):
    got = outcomes(project, "sync", ["ok 1", "ok once", "ok 2"])
    assert ["exit status -11" in answer.outage for answer in got.values() if answer.outage] == [True]


BLOCKS = """
import asyncio, socket, threading, time

async def answer(input):
    if input == "ok blocks":
        await asyncio.sleep(0.1)
        time.sleep(1.5)
    elif input == "ok timer":
        await asyncio.sleep(0.3)
    elif input == "ok socket":
        ours, theirs = socket.socketpair()
        threading.Timer(0.3, theirs.send, [b"x"]).start()
        reader, writer = await asyncio.open_connection(sock=ours)
        await reader.read(1)
    else:
        await asyncio.sleep(1.8)
    return input
"""


def test_an_async_agent_that_blocks_its_loop_slows_only_itself(project):
    inputs = ["ok timer", "ok socket", "ok slow", "ok blocks"]
    timer, socket, slow, blocks = answers(project, run(project, python_suite(BLOCKS, inputs, concurrency=4)))
    assert 0.25 < timer.latency < 0.8
    assert 0.25 < socket.latency < 0.8
    assert slow.latency > 1.7
    assert blocks.latency > 1.5


def test_an_async_agent_that_always_blocks_gets_more_processes(project):
    source = "import os, time\nasync def answer(input):\n    time.sleep(0.3)\n    return f'ok {os.getpid()}'"
    got = answers(project, run(project, python_suite(source, 12, concurrency=6)))
    assert len({answer.output for answer in got}) > 1


def test_a_sync_agents_async_code_all_runs_on_one_loop(project):
    source = """
    import asyncio
    async def which():
        await asyncio.sleep(0.05)
        return f"ok {id(asyncio.get_running_loop())}"
    def answer(input):
        loop = asyncio.get_event_loop()
        ways = {"run": asyncio.run, "task": lambda c: loop.run_until_complete(loop.create_task(c)), "bare": lambda c: c}
        return ways[input](which())
    """
    made = run(project, python_suite(source, ["run", "task", "bare"] * 2, concurrency=6))
    assert (tally(made), len({answer.output for answer in answers(project, made)})) == ((6, 0, 0), 1)


def test_isolate_keeps_globals_and_the_main_thread_to_one_sample(project):
    source = """
    import sqlite3, time
    db = sqlite3.connect(":memory:")
    def answer(input):
        global mine
        mine = input
        time.sleep(0.2)
        return db.execute("select ?", [mine]).fetchone()[0]
    """
    made = run(project, python_suite(source, 4, target={"isolate": True}, concurrency=3))
    assert [answer.output for answer in answers(project, made)] == ["ok 0", "ok 1", "ok 2", "ok 3"]


def test_a_database_that_is_opened_on_import_is_no_failure_of_the_agents(project):
    source = """
    import sqlite3, time
    db = sqlite3.connect(":memory:")
    def answer(input):
        time.sleep(0.1)
        return db.execute("select ?", [input]).fetchone()[0]
    """
    assert tally(run(project, python_suite(source, 5, concurrency=3))) == (5, 0, 0)


STRAYS = """
import os, subprocess, time

def answer(input):
    if input == "ok look":
        state = subprocess.getoutput("ps -o stat= -p " + open("pid").read()).strip()
        return "ok" if state[:1] in "Z" else "alive"
    with open("pid", "w") as file:
        file.write(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))
    time.sleep(600 * (input == "hang"))
    return input
"""


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_child_in_a_session_of_its_own_ends_with_a_time_out_or_the_run(project, kind):
    program = [sys.executable, "-c", "import agent, json; print(agent.answer(json.loads(input())))"]
    target = {kind: "agent.py:answer" if kind == "python" else program, "timeout": 1}
    assert tally(run(project, suite_of(target, ["hang", "ok look", "ok"], {"agent.py": STRAYS}))) == (2, 1, 0)
    wait_until(lambda: not is_running(Path("suite/pid").read_text()), 5)


def test_a_low_limit_on_open_files_is_raised(project):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 40, limits[1]))  # noqa: PTH208
    try:
        assert tally(run(project, suite_of({"command": "sh -c 'sleep 0.3; echo ok'"}, 40, concurrency=40))) == (
            40,
            0,
            0,
        )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_reply_that_cannot_be_sent_does_not_hang_the_run(project):
    source = """
import sys

async def answer(input):
    sys.__stdout__.detach()
    return "ok"
"""
    [answer] = answers(project, run(project, python_suite(source)))
    assert (answer.failure, "detached" in answer.log) == ("The process ended with exit status 1.", True)
