"""An option that names a file to write replaces only an earlier file of its own kind."""

import gzip
from pathlib import Path

import pytest

from evaldesk.ledger.runs import list_runs
from support.suites import run, run_and_approve, scripted_suite

WRITERS = {
    "html": ["report", "latest", "--html"],
    "markdown": ["report", "latest", "--markdown"],
    "junit": ["report", "latest", "--junit"],
    "bundle": ["export", "latest", "-o"],
    "labels": ["export", "--labels", "suite", "-o"],
    "sheet": ["queue", "suite", "polite", "--sheet"],
}
OTHERS = [
    b"cases: []\n",
    b"<!doctype html>\n<title>Our site</title>",
    b"## Notes: mine\n",
    b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="pytest tests"/>',
    b'{"evaldesk":"bundle","format":2}\n',
    gzip.compress(b"an archive of my work"),
]


def test_each_kind_replaces_itself_and_an_empty_file_and_nothing_else(cli, project):
    run(project, scripted_suite(cases=2))
    cli("label", "latest", "c0", "polite", "pass")
    path, made = Path("out.csv"), {}
    for kind, command in WRITERS.items():
        path.write_bytes(b"")
        cli(*command, path)
        made[kind] = path.read_bytes()
        cli(*command, path, exit=2 if kind == "sheet" else 0)
    annotated = made["labels"].replace(b"\r\n", b",mine\r\n")
    for kind, command in WRITERS.items():
        for content in [*OTHERS, annotated, *(made[other] for other in made if other != kind)]:
            path.write_bytes(content)
            assert "exists" in cli(*command, path, exit=2).stderr
            assert path.read_bytes() == content


@pytest.mark.parametrize("option", ["--html", "--markdown", "--bundle"])
def test_the_gate_refuses_before_it_runs_and_leaves_no_green_report(cli, project, option):
    run_and_approve(project, scripted_suite(cases=2))
    cli("gate", "suite", "--junit", "junit.xml")
    suite_file, runs = Path("suite/suite.yaml"), len(list_runs(project.ledger))
    before = suite_file.read_bytes()
    cli("gate", "suite", "--report-only", "--junit", "junit.xml", option, suite_file, exit=2)
    assert (suite_file.read_bytes(), len(list_runs(project.ledger))) == (before, runs)
    assert "did not finish" in Path("junit.xml").read_text()


@pytest.mark.parametrize(("kind", "name"), [("markdown", "r.md"), ("labels", "labels.csv"), ("html", "r.html")])
def test_what_was_typed_into_an_earlier_file_is_kept(cli, project, caplog, kind, name):
    run(project, scripted_suite(cases=1))
    cli("label", "latest", "c0", "polite", "pass")
    for _ in range(2):
        cli(*WRITERS[kind], name)
    assert not list(project.ledger.path.parent.glob("replaced-*"))
    Path(name).write_bytes(typed := Path(name).read_bytes() + b"Ask Ann about this.")
    said = cli(*(WRITERS[kind] if kind != "html" else ["gate", "suite", "--report-only", "--html"]), name).stderr
    (kept,) = project.ledger.path.parent.glob("replaced-*/*")
    assert (kept.read_bytes(), b"Ask Ann" in Path(name).read_bytes()) == (typed, False)
    assert f"{kept.parent.name}/{name}" in said + caplog.text
