"""An unexpected error names a private file that holds its traceback, and no secret."""

import os
import subprocess
import sys
from functools import partial
from operator import getitem

import pytest
from textual.app import App

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.background import Job
from evaldesk.workflows.crashes import explain_error
from evaldesk_tui.app import Workstation
from support.suites import write
from support.workstation import Driver

PRIVATE = ("made-up-variable", "made-up-header", "someone@example.com")
MESSAGE = " ".join(PRIVATE)


@pytest.fixture(autouse=True)
def secrets(isolated, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", PRIVATE[0])
    target = f"target: {{http: {{url: 'http://127.0.0.1:1', headers: {{X-Shop: {PRIVATE[1]}}}}}}}"
    write("shop", {"suite.yaml": target})
    write("broken", {"suite.yaml": "cheks: ["})


def crash(*_, **__):
    local = "-".join(["a", "local", "value"])  # noqa: F841
    raise KeyError(MESSAGE)


def assert_reported(project, said):
    (path,) = project.ledger.path.parent.glob("crash-*.txt")
    text = path.read_text("utf-8")
    assert str(path) in said
    assert all(part in text for part in ("Traceback", "KeyError"))
    assert not [each for each in (*PRIVATE, "a-local-value") if each in text + said]
    assert path.stat().st_mode & 0o777 == 0o600


def test_in_a_command(project, cli, monkeypatch):
    monkeypatch.setattr("evaldesk_cli.lint.command.callback", crash)
    assert_reported(project, cli("lint", "shop", exit=2).stderr)


def test_running_out_of_memory_is_no_verdict(cli, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("evaldesk.workflows.project.Project.find", exhaust)
    assert "MemoryError" in cli("gate", "suite", exit=2).stderr


def test_in_a_job(project):
    with pytest.raises(EvaldeskError) as raised:
        Job(project, partial(getitem, {}, MESSAGE)).result()
    assert_reported(project, str(raised.value))


@pytest.mark.parametrize("place", ["thread", "callback", "key"])
async def test_the_workstation_carries_on(project, monkeypatch, place):
    monkeypatch.setattr(Workstation, "action_help", crash)
    async with Workstation(project).run_test() as pilot:
        driver = Driver(pilot)
        await driver.settle()
        if place == "key":
            await driver.press("question_mark")
        else:
            driver.app.tasks.load("test", *((crash, print) if place == "thread" else (list, crash)))
        await driver.settle()
        driver.app.tell("old news")
        driver.app.tell("news")
        await driver.settle()
        error, news = driver.notices
        assert news == "news"
        assert_reported(project, error)


async def test_textuals_own_report_is_replaced(project, capsys):
    assert callable(App._fatal_error)
    with pytest.raises(KeyError):
        async with Workstation(project).run_test() as pilot:
            await Driver(pilot).settle()
            pilot.app.call_later(crash)
            await pilot.pause()
    assert_reported(project, explain_error(pilot.app.crash, project) + capsys.readouterr().err)


def test_a_closed_pipe_is_no_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "evaldesk_cli", "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")
