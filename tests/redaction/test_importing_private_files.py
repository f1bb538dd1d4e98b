"""An ignored file is copied into a suite only when a person asks."""

from pathlib import Path

import pytest

from redaction.test_private_files import private_suite
from support.leaks import decoded
from support.suites import write


def test_an_ignored_file_enters_a_tracked_one_only_when_asked(cli):
    _, folder = private_suite("cases")
    write(folder, {"local.csv": "input,expected\ncanary too,x\n", "local.tsv": "input\texpected\nanother\tx\n"})
    adding = "import", "cases", "--suite", "suite", "--into"
    assert "--yes" in cli(*adding, "suite/suite.yaml", "suite/local.csv", exit=2).stderr
    assert "canary" not in decoded(folder / "suite.yaml")
    cli(*adding, "suite/suite.yaml", "suite/local.csv", "--yes")
    cli(*adding, "suite/local.yaml", "suite/local.tsv")
    assert "canary" in decoded(folder / "suite.yaml")


@pytest.mark.parametrize(
    ("name", "text", "setting"),
    [
        ("local.csv", "q\ncanary\n", {"tests": "file://local.csv"}),
        ("local.yaml", "- vars: {q: canary}", {"tests": "file://local.yaml"}),
        ("local.txt", "canary {{q}}", {"prompts": ["file://local.txt"]}),
        ("local.md", "canary", {"tests": [{"vars": {"q": "file://local.md"}}]}),
    ],
)
def test_nor_does_it_enter_a_translated_suite(cli, name, text, setting):
    private_suite("none")
    config = {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [{"vars": {"q": "hello"}}]} | setting
    write(".", {name: text, "config.yaml": config})
    assert "--yes" in cli("import", "suite", "config.yaml", "--suite", "new", exit=2).stderr
    assert not Path("new").exists()
    cli("import", "suite", "config.yaml", "--suite", "out/new")
    cli("import", "suite", "config.yaml", "--suite", "new", "--yes")
    assert any("canary" in decoded(path) for path in Path("new").glob("*.*"))
