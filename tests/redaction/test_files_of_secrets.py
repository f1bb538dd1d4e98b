"""Every value of a file of secrets is masked, whatever its name."""

import time
from pathlib import Path

import pytest

from evaldesk.redaction.settings import secret_values
from evaldesk.workflows.imports.bundles import export_bundle
from evaldesk.workflows.outlets import outlet_at
from redaction.test_private_files import private_suite
from support.leaks import decoded
from support.suites import run, write
from support.teams import codes, commit


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (".env", "JWT_SALT=canary1234567", "canary1234567"),
        (".env", "export SEED = canary horse battery # old\r\n", "canary horse battery"),
        (".env.local", "A=1\nHOOK='https://example.com/in/canaryT0k'", "https://example.com/in/canaryT0k"),
        (".env", "X=canary7", "canary7"),
        (".env", 'VIP_NAME="Canary Brackwater"', "Canary Brackwater"),
        (".env", "VIP=Canaryton", "Canaryton"),
        (".env", "VIP=canaryton", "canaryton"),
        (".env", "VIP=CANARY_LEE", "CANARY_LEE"),
        (".env", "PET=canary", "canary"),
        ("local.config.json", '{"vip": "Ann Canary Lee"}', "Ann Canary Lee"),
        (".env", "JWT_SALT=canaryseed", "canaryseed"),
        (".env", "X=canaryqkzvt", "canaryqkzvt"),
        ("local.config.json", '{"n": 5, "salts": ["a", "canary-salt"]}', "canary-salt"),
        ("local.yaml", "api_key: some-key-1\nsalts:\n  - canary-salt\n", "canary-salt"),
        ("local.secrets.toml", '[jwt]\nsalt = "canary-salt"', "canary-salt"),
        ("local.salt", "canary-salt\n", "canary-salt"),
    ],
)
def test_a_secret_by_any_name(cli, name, text, value):
    project, folder = private_suite("none", ignored="local.*\n.env*")
    agent = f"def answer(input):\n    open({name!r}).read()\n    raise ValueError('No ' + {value[::-1]!r}[::-1])"
    made = run(project, write(folder, {name: text, "agent.py": agent}))
    export_bundle(project, [made], Path("b.evaldesk"))
    assert ("canary" in (left := decoded(Path("b.evaldesk"))), "valueerror: no [secret:" in left) == (False, True)


def test_so_is_a_short_number_wherever_it_stands_alone():
    _, folder = private_suite("none", ignored=".env")
    write(".", {".env": "DOOR=482913"})
    assert outlet_at(folder).clean("Type 482913, not 4829130") == "Type [secret:DOOR], not 4829130"


def test_the_roots_secrets_are_known_from_any_folder(monkeypatch):
    private_suite("none", ignored=".env")
    write(".", {".env": "A=canary-value"})
    monkeypatch.chdir("suite")
    assert outlet_at(Path()).clean("canary-value") == "[secret:A]"


@pytest.mark.parametrize("piece", ["a.", "-v1", "/v1a_"])
def test_a_long_address_is_read_at_once(piece):
    started = time.process_time()
    assert secret_values(f"A=http://a{piece * 10_000}!", ".env", False)
    assert time.process_time() - started < 1


def test_plain_settings_are_no_secrets():
    text = """DEBUG=true\nPORT=8080\nTEMPERATURE=0.7\nSTAGE=production\nSORT=created_at\nCACHE=False\nEMPTY=
    STORE=redis\nAPP_ENV=uat2\nTONE=friendly\nLOG=INFO\nMAX=128000
    LLM=claude-haiku-4-5-20251001\nJUDGE_MODEL=ours-tuned-v2\nAWS_REGION=us-east-1\nWAIT=30s # in all\n# OLD=a-b-c-d-e
    API=https://api.example.com:8443/v1/chat\nPROMPT_FILE=prompts/system.txt\nSAME=${OTHER}"""
    assert secret_values(text, ".env", False) == {}


def test_a_value_that_may_be_a_secret_does_not_break_the_gate(cli):
    project, folder = private_suite("none", ignored=".env")
    write(".", {".env": "REPLY=reply.txt\nWHO=ann@example.com\nASK=open question\n"})
    cli("run", "suite", "--repeats", "10")
    cli("approve", "latest", "--reason", "fine", "--by", "ann@example.com", "--with-outputs")
    assert "[secret:" not in decoded(folder / "baseline.json")
    assert codes(project, run(project, folder)) == []


def test_a_value_that_git_tracks_is_no_secret():
    _, folder = private_suite("none", ignored=".env")
    write(".", {".env.example": "QUEUE=second-line\n", "suite/baseline.outputs": "canary-leaked"})
    commit(".")
    write(".", {".env": "ASK=open question\nQUEUE=second-line\nA=canary-leaked\n"})
    cleaned = outlet_at(folder).clean(["open question", "second-line", "canary-leaked"])
    assert cleaned == ["open question", "second-line", "[secret:A]"]


def test_the_comments_of_an_env_file_are_masked_unless_git_has_them(cli):
    _, folder = private_suite("none", ".env")
    commit(write(".", {".env.example": "# Copy this file first\n"}))
    write(".", {".env": "# Copy this file first\n# Login of canary Brackwater\nPORT=80  # it was canary77 before\n"})
    write(folder, {"agent.py": "answer = lambda input: open('../.env').read()"})
    printed = cli("run", "suite", "--json").stdout
    assert ("canary" in printed, "Copy this file" in printed) == (False, True)
