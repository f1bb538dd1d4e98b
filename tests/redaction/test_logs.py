"""What ends a command before it has a run is printed to a CI job's log."""

from pathlib import Path

import pytest

from support.leaks import decoded, in_terminal
from support.suites import write
from support.teams import git

RULE = "never discount above canary percent"
SUITE = "target: {python: agent.py:answer}\nchecks: [{contains: ok}]\ncases: [{id: a, input: hi}, more/*]\n"
AGENT = "def answer(input):\n    return 'ok'\n"


@pytest.fixture
def suite(cli):
    git(Path(), "init", "-q")
    write(Path(), {".gitignore": ".env\nlocal*\n", ".env": "HOOK=https://hooks.example.com/T01/canary8Hs7\n"})
    return write(Path("my suite"), {"suite.yaml": SUITE, "agent.py": AGENT, "more/b.yaml": "- {id: b, input: hi}"})


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("int(open('local.txt').read())", "ValueError: invalid literal"),
        ("print(open('local.txt').read()); 1 / 0", "ZeroDivisionError"),
        ("print(open('local.txt').read()); import os; os._exit(3)", "exit status 3"),
        ("raise RuntimeError(open('../.env').read())", "HOOK=[secret:HOOK]"),
        ("import local_settings", "SyntaxError"),
    ],
)
def test_an_agent_that_cannot_start(cli, suite, code, kept):
    write(suite, {"agent.py": f"{code}\n{AGENT}", "local.txt": RULE, "local_settings.py": "PROMPT = 'canary\n"})
    logged = cli("gate", suite, exit=2)
    assert kept in logged.stderr
    assert "canary" not in logged.stderr + cli("run", suite, exit=2).stderr
    assert "canary" in in_terminal("run", suite)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.csv", "id,input\nc,Patient,canary\n"),
        ("cases.csv", "canary one,two\nthree,four\n"),
        ("cases.yaml", "- {id: c, input: Patient, canary asks}"),
        ("cases.yaml", "- {id: c, input: x, checks: [{regex: (canary}]}"),
    ],
)
def test_a_mistake_is_quoted_only_from_a_public_file(cli, suite, name, text):
    write(suite, {f"more/local {name}": text})
    for logged in (cli("suites", exit=2), *(cli(each, suite, exit=2) for each in ("gate", "run", "lint"))):
        assert "A file that git ignores cannot be used" in logged.stderr
        assert "canary" not in logged.stderr
    assert "canary" in cli("gate", suite, "--with-text", exit=2).stderr
    assert "canary" in cli("run", suite, "--with-text", exit=2).stderr
    (suite / f"more/local {name}").rename(suite / "more" / name)
    assert "canary" in cli("gate", suite, exit=2).stderr


def test_a_file_that_was_read_just_before_a_crash(cli, suite):
    agent = "import os\ndef answer(input):\n    print(open('local.txt').read())\n    os.kill(os.getpid(), 9)\n"
    write(suite, {"agent.py": agent, "local.txt": RULE})
    cli("run", suite, "--set", "target.isolate=true")
    cli("export", "latest", "-o", "b.evaldesk")
    assert "canary" not in decoded(Path("b.evaldesk"))
    assert "exit status -9" in cli("show", "latest", "--json", "--with-text").stdout


def test_private_text_in_an_override_stays_private(cli, suite):
    write(suite, {"agent.py": "def answer(input):\n    return open('local.txt').read()\n", "local.txt": RULE})
    cli("run", suite, "--set", f"target.params.prompt=Be brief, and {RULE}")
    cli("export", "latest", "-o", "b.evaldesk")
    assert "be brief" in decoded(Path("b.evaldesk"))
    assert "canary" not in decoded(Path("b.evaldesk"))
