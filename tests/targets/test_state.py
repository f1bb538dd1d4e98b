"""Fixtures, set-up, tear-down and the state that a sample leaves."""

import json
import signal
import sys
from pathlib import Path

import pytest

from evaldesk.provenance.staleness import changes_since
from support.model_server import Raw, says, uses
from support.running import MODEL, answers, command, ledger_bytes, suite_of, tally, wait_until
from support.suites import run, write

SHOP = """
import asyncio, json, os, sqlite3, time

def note(text):
    with open("events", "a") as file:
        file.write(text + "\\n")

def open_shop(session):
    global db
    if session["fixture"] == "no set-up":
        raise OSError("the database is down")
    db = session["db"] = sqlite3.connect(":memory:")
    db.execute("create table orders (status)")
    db.execute("insert into orders values (?)", [session["fixture"]])
    session["state"] = lambda: [status for (status,) in db.execute("select * from orders")]
    session["shop"] = "shop-7"
    note("up")
    yield
    db.close()
    note("down")
    assert session["fixture"] != "no tear-down"

async def open_later(session):
    task, session["orders"] = asyncio.current_task(), []
    note("up")
    yield
    await asyncio.sleep(0)
    session["state"] = session["orders"]
    note("down" if asyncio.current_task() is task else "down in another task")

def misbehave(input):
    if input == "raise":
        raise ValueError
    if input == "exit":
        os._exit(1)
    time.sleep(600 if input == "hang" else 0.05)

def answer(input, session):
    db.execute("insert into orders values (?)", [input])
    misbehave(input)
    return "ok"

async def later(input, session):
    session["orders"].append(input)
    await asyncio.sleep(600 if input == "wait" else 0.05)
    misbehave(input)
    return "ok"

def edits(input, session):
    session["fixture"]["orders"].append(input)
    return {"output": f"ok {session['params'].get('tone')}", "state": session["fixture"]}

def refund(arguments, session):
    session["db"].execute("update orders set status = 'refunded'")
    return "done"

if __name__ == "__main__":
    print("ok", json.load(open(os.environ["EVALDESK_SESSION_FILE"]))["shop"])
"""
SYNC = {"python": "shop.py:answer", "setup": "shop.py:open_shop"}
ASYNC = {"python": "shop.py:later", "setup": "shop.py:open_later"}


def shop(target, *cases, **settings):
    folder = suite_of(target, 1, {"shop.py": SHOP}, **settings)
    listed = [{"id": f"c{n}", "fixture": "paid", **case} for n, case in enumerate(cases)]
    return write(folder, {"suite.yaml": json.loads((folder / "suite.yaml").read_text()) | {"cases": listed}})


def events():
    return Path("suite/events").read_text().splitlines()


def test_state_in_a_global_stays_with_its_sample(project):
    made = run(project, shop(SYNC, *({"turns": [f"a{n}", f"b{n}"]} for n in range(4)), concurrency=4))
    assert [answer.state for answer in answers(project, made)] == [["paid", f"a{n}", f"b{n}"] for n in range(4)]
    assert sorted(events()) == ["down"] * 4 + ["up"] * 4


def test_a_turn_is_checked_on_the_state_at_its_end(project):
    first = {"user": "a", "checks": [{"in": "state", "json_path": "$[-1]", "equals": "a"}]}
    case = {"turns": [first, "b"], "checks": [{"in": "state", "json_path": "$[-1]", "equals": "b"}]}
    assert tally(run(project, shop(SYNC, case))) == (1, 0, 0)


def test_samples_that_share_a_process_have_a_session_and_a_task_each(project):
    made = run(project, shop(ASYNC | {"isolate": False}, *({"input": f"a{n}"} for n in range(4)), concurrency=4))
    assert [answer.state for answer in answers(project, made)] == [[f"a{n}"] for n in range(4)]
    assert sorted(events()) == ["down"] * 4 + ["up"] * 4


def test_each_repeat_starts_from_the_fixture(project):
    made = run(project, shop({"python": "shop.py:edits"}, {"input": "a", "fixture": {"orders": []}}, repeats=3))
    assert [answer.state for answer in answers(project, made)] == [{"orders": ["a"]}] * 3


@pytest.mark.parametrize(
    ("target", "input"), [(SYNC, "raise"), (SYNC, "exit"), (SYNC, "hang"), (ASYNC, "wait"), (ASYNC, "hang")]
)
def test_a_failed_sample_is_torn_down_before_the_next_is_set_up(project, target, input):
    made = run(project, shop(target | {"timeout": 0.7}, {"input": input}, {"input": "a"}))
    assert (tally(made), events()) == ((1, 1, 0), ["up", "down", "up", "down"])


def test_ctrl_c_tears_down():
    with command("run", shop(SYNC, {"input": "hang"})) as process:
        wait_until(lambda: Path("suite/events").exists() and events())
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert events() == ["up", "down"]


def test_a_fault_in_setting_up_or_tearing_down_is_an_error(project):
    made = run(project, shop(SYNC, {"input": "a", "fixture": "no set-up"}, {"input": "a", "fixture": "no tear-down"}))
    up, down = answers(project, made)
    assert (tally(made), "the database is down" in up.outage, "tear-down" in down.outage) == ((0, 0, 2), True, True)


def test_params_reach_the_agent_and_are_part_of_the_target(project, cli):
    target = {"python": "shop.py:edits", "params": {"tone": "warm", "api_key": "a-made-up-key"}}
    first = run(project, folder := shop(target, {"input": "a", "fixture": {"orders": []}}))
    cli("run", folder, "--set", "target.params.tone=curt")
    assert [answers(project, made)[0].output for made in (first, project.run("latest"))] == ["ok warm", "ok curt"]
    assert changes_since(project.run("latest"), project.load_suite(folder)) == ["the target's params.tone"]
    assert b"a-made-up-key" not in ledger_bytes()


@pytest.mark.parametrize("kind", ["command", "http"])
def test_a_program_or_service_sees_what_the_set_up_saved(project, model_server, kind):
    model_server.on_other = lambda call: Raw(200, f"ok {call.body['shop']}")
    ways = {
        "command": [sys.executable, "shop.py"],
        "http": {"url": model_server.url, "body": {"shop": "{{ session.shop }}"}},
    }
    (answer,) = answers(project, run(project, shop({kind: ways[kind], "setup": SYNC["setup"]}, {"input": "a"})))
    assert (answer.output, answer.state, events()) == ("ok shop-7", ["paid"], ["up", "down"])


def test_a_models_tools_work_on_the_samples_state(project, model_server):
    model_server.script(uses("refund"), says("ok"))
    model = {"model": MODEL, "tools": [{"name": "refund", "python": "shop.py:refund"}]}
    made = run(project, shop({"anthropic": model, "setup": SYNC["setup"]}, {"input": "a"}, {"input": "ok"}))
    assert [answer.state for answer in answers(project, made)] == [["refunded"], ["paid"]]
