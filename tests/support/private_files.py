"""Suites with files that git ignores, and every way out of their ledger."""

from pathlib import Path

from evaldesk.workflows.project import Project
from support.leaks import decoded
from support.suites import scripted_suite, write
from support.teams import commit, git

AGENT = """
def answer(input, session):
    said = open("reply.txt").read()
    system = [{"role": "system", "content": f"%s {session['params']}"}]
    turns = [{"role": "user", "content": str(input)}, {"role": "assistant", "content": f"{said} {input}"}]
    return {"output": f"{said} {input}", "messages": system + turns}
"""
CASE = {"id": "p0", "input": "canary", "expected": "canary", "context": "canary", "tags": ["canary"]}
OWN = {"trace_id": "canary", "fixture": {"a": "canary"}, "checks": [{"contains": "ok canary"}], "rubric": "Not canary?"}
PUBLIC = {"id": "c0", "input": "open question"}
TARGET = {"python": "agent.py:answer", "params": {"tone": "canary"}}
METRICS = [{"classification": {}}]
KINDS = {
    "target": ({"local.yaml": TARGET}, {"target": "local.yaml"}),
    "cases": ({"local.yaml": [CASE | OWN]}, {"cases": [PUBLIC, "local.yaml"], "metrics": METRICS}),
    "sheet": ({"local.csv": "id,input,theirs\np0,canary,canary\n"}, {"cases": [PUBLIC, "local.csv"]}),
    "rubric": ({"rubrics/local.yaml": {"question": "Is it free of canary?"}}, {"rubrics": ["polite", "local"]}),
    "schema": ({"local.json": {"const": "canary"}}, {"checks": [{"contains": "ok"}, {"json_schema": "local.json"}]}),
    "check": (
        {"local.py": "def check(sample):\n    return False, 'It names the canary'"},
        {"checks": [{"contains": "ok"}, {"python": "local.py:check"}]},
    ),
    "prompt": ({"local.txt": "canary", "agent.py": AGENT % "{open('local.txt').read()}"}, {}),
    "attachment": (
        {"local.pdf": "%PDF- canary", "agent.py": "def answer(input):\n    return 'ok' + open('local.pdf').read()"},
        {"cases": [{"id": "c0", "input": {"text": "Read it", "files": ["local.pdf"]}}]},
    ),
    "recorded": ({"local.jsonl": '{"id": "c0", "output": "ok canary"}'}, {"target": {"recorded": "local.jsonl"}}),
}


def private_suite(kind, ignored="local.*"):
    files, settings = KINDS.get(kind, ({}, {}))
    folder = scripted_suite(**{"cases": [PUBLIC]} | settings)
    write(folder, {"agent.py": AGENT % "", "reply.txt": "ok"} | files)
    git(".", "init")
    ignore(ignored)
    commit(".")
    return Project.find(), folder


def ignore(pattern):
    write(".git/info", {"exclude": f"out/\n{pattern}\n"})


def leave(cli, *options):
    reports = ["--html", "out/r.html", "--markdown", "out/r.md", "--junit", "out/r.xml", "--bundle", "out/b.evaldesk"]
    printed = {"gate": cli("gate", "suite", "--run", "latest", "--report-only", "--json", *reports, *options).stdout}
    for command in ("show latest --json", "show latest c0 --json", "show latest", "show latest c0", "explain latest"):
        printed[command] = cli(*command.split(), *options).stdout
    for command in ("diff first latest", "runs", "log", "incident list"):
        printed[command] = cli(*command.split(), "--json").stdout
    return printed | {path.name: decoded(path) for path in [*Path("out").iterdir(), *Path("suite").glob("baseline.*")]}


def approve_then_break(cli, *options):
    cli("run", "suite", "--name", "first", *options)
    cli("approve", "first", "--reason", "fine", "--with-outputs", "--accept-regressions")
    write("suite", {"reply.txt": "no"})
    return cli("run", "suite", "--json", *options)
