"""A full disk, a read-only folder and a spoilt ledger each give a sentence and change nothing."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.suites import reply, run, run_and_approve, scripted_suite

APPROVE = ("approve", "latest", "--reason", "again")
LABEL = ("label", "latest", "c0", "polite", "fail")
RUN = ("run", "suite")
# Root may write anywhere unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture(autouse=True)
def history(project):
    run_and_approve(project, scripted_suite(cases=40))
    run(project, "suite")
    project.ledger.close()


def state():
    with closing(sqlite3.connect(".evaldesk/local/ledger.db")) as ledger:
        return list(ledger.iterdump()), {path: path.read_bytes() for path in Path("suite").glob("*.*")}


def refusal(*command, prefix=(), file_limit=None):
    def limit():
        if file_limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    arguments = [*prefix, sys.executable, "-B", "-m", "evaldesk_cli", *command]
    done = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 2, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("command", [APPROVE, LABEL, RUN])
def test_no_room_to_write(command):
    before = state()
    assert "space" in refusal(*command, file_limit=2048)
    assert state() == before


def test_a_disk_that_fills_during_a_run_leaves_it_resumable(project, cli):
    reply("suite", **{f"c{n}": "ok " * 10_000 for n in range(40)})
    assert "space" in refusal(*RUN, "--name", "cut-short", file_limit=700_000)
    cut_short = project.run("cut-short")
    assert cut_short.status == "interrupted"
    assert 0 < cut_short.progress.done < 40
    cli("gate", "suite", "--run", "cut-short", exit=5)
    cli("run", "suite", "--resume", "cut-short")
    cli("gate", "suite", "--run", "cut-short")


@pytest.mark.skipif(AS_A_USER and not shutil.which("setpriv"), reason="root ignores permissions")
@pytest.mark.parametrize(
    ("folder", "command"), [("suite", APPROVE), (".evaldesk/local", APPROVE), (".evaldesk/local", RUN)]
)
def test_a_read_only_folder(folder, command):
    before = state()
    Path(folder).chmod(0o555)
    try:
        said = refusal(*command, prefix=AS_A_USER)
    finally:
        Path(folder).chmod(0o755)
    assert "writable" in said or "Permission denied" in said
    assert state() == before


@pytest.mark.parametrize("start", [0, 4096 * 3])
@pytest.mark.parametrize("command", [APPROVE, RUN, ("runs",)])
def test_a_damaged_ledger(cli, start, command):
    path = Path(".evaldesk/local/ledger.db")
    damaged = path.read_bytes()[:start] + b"\xff" * (path.stat().st_size - start)
    path.write_bytes(damaged)
    assert "is damaged" in cli(*command, exit=2).stderr
    assert path.read_bytes() == damaged


def test_a_ledger_from_a_newer_version(cli):
    with closing(sqlite3.connect(".evaldesk/local/ledger.db")) as ledger:
        ledger.execute("pragma user_version = 99")
    before = state()
    assert "newer evaldesk" in cli(*RUN, exit=2).stderr
    assert state() == before


def test_another_program_s_database_is_left_alone(cli, monkeypatch):
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("create table customers (name)")
    before = Path("other.db").read_bytes()
    monkeypatch.setenv("EVALDESK_LEDGER", "other.db")
    assert "not a ledger" in cli("runs", exit=2).stderr
    assert Path("other.db").read_bytes() == before
