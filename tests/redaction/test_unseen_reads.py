"""Private data that the agent gets unseen, removes, or keeps in an odd place or form."""

import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evaldesk.files import remarks
from evaldesk.provenance import snapshots
from evaldesk.provenance.data_files import ignored_data
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import WITHHELD
from evaldesk.redaction.secrets import Secrets
from evaldesk.workers.child.unwatched import leaves_watch
from evaldesk.workflows.imports.bundles import export_bundle
from evaldesk.workflows.notes.modes import notebook
from support.leaks import decoded
from support.private_files import private_suite
from support.suites import run, write
from support.teams import commit, git

ROW = "Ottoline,oq@example.org"
HELD = f'"output":"{WITHHELD}"'


def bundle_after(code, files=None):
    """The agent runs the code, and then names a customer."""
    project, folder = private_suite("none", "data")
    agent = f"import os, socket, sqlite3\ndef answer(input):\n    {code}\n    return 'ok for ' + 'enilottO'[::-1]"
    write(folder, {"agent.py": agent} | (files or {"data/a.csv": ROW}))
    export_bundle(project, [run(project, folder)], Path("b.evaldesk"))
    return decoded(Path("b.evaldesk"))


@pytest.mark.parametrize(
    "code",
    [
        "socket.create_connection(('localhost', {port})).close()",
        "import multiprocessing as m; p = m.get_context('fork').Process(); p.start(); p.join()",
        "import multiprocessing as m; p = m.get_context('spawn').Process(); p.start(); p.join()",
        "sqlite3.connect(':memory:')",
        "open('data/a.csv').read(); open('data/a.csv', 'w').close()",
        "open('data/a.csv').read(); os.remove('data/a.csv')",
        "open('data/a.csv').read(); os.rename('data', 'gone'); os.remove('gone/a.csv')",
        "os.system('rm data/*')",
    ],
)
def test_data_is_withheld_however_python_got_at_it(code):
    with socket.create_server(("127.0.0.1", 0)) as service:
        assert HELD in bundle_after(code.format(port=service.getsockname()[1]))


def test_so_is_a_row_that_it_deleted():
    Path("suite/data").mkdir(parents=True)
    with closing(sqlite3.connect("suite/data/a.db", isolation_level=None)) as database:
        database.execute("create table t as select 'Ottoline'")
    code = "sqlite3.connect('data/a.db').executescript('delete from t; vacuum')"
    assert HELD in bundle_after(code, {"data/b.txt": "other"})


def test_a_removed_file_that_was_too_large_to_keep_makes_the_run_private(monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_DATA_BYTES", 1)
    assert HELD in bundle_after("open('data/a.csv').read(); os.remove('data/a.csv')")


@pytest.mark.parametrize(("code", "output"), [("open('data/a.JPG')", WITHHELD), ("os.system(':')", "ok for ottoline")])
def test_so_does_a_picture_if_it_was_seen_to_be_read(code, output):
    assert f'"output":"{output}"' in bundle_after(code, {"data/a.JPG": "x"})


def test_a_hidden_file_that_only_the_judge_reads_is_private_even_once_it_has_gone():
    project, folder = private_suite("none", ".data")
    judge = "def judge(rubric, sample):\n    return True, 'As for ' + open('.data/a.csv').read()"
    made = run(project, write(folder, {"judge.py": judge, ".data/a.csv": "Ottoline has gout"}))
    (folder / ".data/a.csv").unlink()
    export_bundle(project, [made], Path("b.evaldesk"))
    assert f'"reason":"{WITHHELD}"' in (left := decoded(Path("b.evaldesk"))) and "as for ottoline" not in left


def test_a_file_that_it_only_overwrites_was_not_read():
    assert "ok for ottoline" in bundle_after("open('data/a.csv', 'w').close()")


def test_only_a_service_on_this_machine_that_is_no_model_leaves_the_watch(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
    local = [("127.0.0.1", 800), ("::1", 5432, 0, 0), ("shop.localhost", 80), "shop.sock"]
    others = [("127.0.0.1", 8000), ("127.0.0.1", 11434), ("192.0.2.1", 443)]
    assert [each for each in local + others if leaves_watch("socket.connect", (None, each), bool)] == local


def test_a_build_is_told_by_what_lies_beside_it_and_a_table_is_data_even_there():
    _, folder = private_suite("none", "data\ntarget")
    data = ["data/coverage/a.txt", "data/target/a.json", "data/vendor/a", "target/debug/a.csv"]
    write(".", dict.fromkeys([*data, "Cargo.toml", "target/debug/a.json", "data/dist/a.js"], ROW))
    assert [path.relative_to(Path.cwd()).as_posix() for path in ignored_data(folder.resolve())] == data


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_which_file_cannot_be_searched(monkeypatch, caplog, is_terminal):
    monkeypatch.setattr(remarks, "_shows_private", lambda: is_terminal)
    bundle_after("os.system('true')", {"data/scan.pdf": "%PDF-1.7"})
    assert ("scan.pdf" in caplog.text) == is_terminal


def test_a_clipped_key_is_masked():
    key = "q7Zr2LmX9vTb41KpAAAAB3NzaC1yc2EA"
    said = f"{key[:28]}..., ...{key[-20:]} and {key[:6]}"
    assert Secrets.only({key: "K"}).mask(said) == "[secret:K]..., ...[secret:K] and q7Zr2L"


def test_a_mode_leaves_only_if_its_name_does_in_a_note(cli):
    project, folder = private_suite("cases")
    write(folder, {"local.yaml": [{"id": "p0", "input": "Ottoline has gout, policy AB-48213"}]})
    cli("run", "suite", "--name", "first")
    cli("note", "first", "p0", "#gout-advice #curt")
    cli("note", "first", "c0", "#ottoline #like-ottoline #AB-48213 #curt")
    assert [each["name"] for each in json.loads(cli("modes", "suite", "--json").stdout)] == ["curt", *[WITHHELD] * 4]
    printed = cli("modes", "suite").stdout + cli("modes", "suite", "--notes").stdout
    with pytest.raises(EvaldeskError) as refusal:
        notebook(project, "suite").mode("typo")
    printed += str(refusal.value)
    assert [word for word in ("gout", "ottoline", "48213") if word in printed.lower()] == []


@pytest.mark.parametrize(
    "code",
    [
        "open('data/a.log', 'a').write(' more'); open('data/a.log').read()",
        "os.rename('data/a.log', 'data/b.log'); open('data/b.log').read()",
        "os.rename('data/a.csv', 'tracked.csv'); open('tracked.csv').read()",
        "os.rename('data', 'tracked'); open('tracked/a.csv').read()",
    ],
)
def test_earlier_text_stays_private_whatever_the_run_does_to_its_file(code):
    assert HELD in bundle_after(code, {"data/a.log": ROW, "data/a.csv": ROW})


@pytest.mark.parametrize(
    "code",
    [
        "open('data/a.csv', 'a').close()",
        "open('data/t', 'a').write('enilottO'[::-1]); os.rename('data/t', 'data/b'); open('data/b').read()",
    ],
)
def test_a_file_that_it_only_adds_to_or_made_itself_is_not(code):
    assert "ok for ottoline" in bundle_after(code)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("data/Ottoline_claim.txt", "import glob; open(glob.glob('*/*_claim.txt')[0]).read()"),
        ("data/Ottoline.png", "os.makedirs('data', exist_ok=True); os.listdir('data')"),
        ("data/Ottoline.txt", "os.remove('data/' + os.listdir('data')[0])"),
        ("data/Ottoline/a.txt", "os.system('true')"),
    ],
)
def test_a_files_name_is_part_of_its_text(name, code):
    assert HELD in bundle_after(code, {name: "x"})


def test_data_is_found_in_other_worktrees_and_submodules(tmp_path_factory):
    private_suite("none", "data")
    top, other = Path.cwd(), tmp_path_factory.mktemp("other").resolve()
    git(".", "init", "inner")
    commit("inner")
    write("inner", {".gitignore": "*.csv", "a.csv": ROW})
    git(".", "worktree", "add", str(other))
    git(".", "add", "inner")
    write(other, {"data/b.csv": ROW})
    assert [*ignored_data(top)] == [top / "inner/a.csv", other / "data/b.csv"]
    assert [*ignored_data(other)] == [other / "data/b.csv", top / "inner/a.csv"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_which_file_was_quoted(monkeypatch, caplog, is_terminal):
    monkeypatch.setattr(remarks, "_shows_private", lambda: is_terminal)
    bundle_after("os.system('true')", {"data/a.csv": ROW, "data/b.csv": "Percival"})
    assert ("suite/data/a.csv" in caplog.text) == is_terminal and "b.csv" not in caplog.text
    assert ("a terminal names it" in caplog.text) != is_terminal


def test_a_pipe_gets_no_private_tags_and_no_log_that_was_never_written(cli):
    private_suite("cases")
    cli("run", "suite")
    assert cli("case", "tag", "suite", "c0", "new").stdout == "The tags of c0: new.\n"
    assert cli("case", "tag", "suite", "p0", "new").stdout.startswith("Saved the tags of p0. ")
    shown = cli("show", "latest", "p0").stdout
    assert f"output: {WITHHELD}" in shown and "log:" not in shown


def test_a_file_that_is_opened_from_a_folders_descriptor_counts_as_read(cli):
    _, folder = private_suite("none")
    read = "os.read(os.open('local' + '.csv', os.O_RDONLY, dir_fd=os.open('..', os.O_RDONLY)), 99).decode()"
    write(".", {"local.csv": "name\ncanary Quarrender\n"})
    write(folder, {"agent.py": f"import os\nanswer = lambda input: {read}"})
    assert "canary" not in cli("run", "suite", "--json").stdout
    assert "canary" in cli("show", "latest", "--json", "--with-text").stdout
