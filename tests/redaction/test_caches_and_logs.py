"""Private text in a cache, a log or a build is withheld, and the agent's own words there are not."""

import json
import os
from pathlib import Path

import pytest

from evaldesk.provenance.logs import LogWatch
from evaldesk.provenance.recorder import SourceRecorder
from evaldesk.records.samples import WITHHELD
from redaction.test_values import command_suite
from support.leaks import holding
from support.private_files import leave, private_suite
from support.suites import edit, write
from support.teams import commit

IGNORED = ".cache\nlogs\n*.log\ndist\n*.orig"
SAID = "ok, the Kestrel kayak leaves Lisbon on Friday"
SAYING = f"echo '{SAID[::-1]}' | rev"
"""No tracked file has its words."""


def output(cli):
    return json.loads(cli("run", "suite", "--json").stdout)["cases"][0]["samples"][0]["output"]


@pytest.mark.parametrize("name", [".cache/index.json", "logs/chats.jsonl", "dist/index.json"])
def test_what_a_command_reads_there_is_withheld(cli, name):
    command_suite(f"echo ok $(cat ../{name[:-1]}?)", {name: "Ottoline has gout", "package.json": "{}"}, IGNORED)
    assert output(cli) == WITHHELD


def test_what_only_its_runs_wrote_is_not_until_someone_edits_it(cli):
    script = f"mkdir -p .cache; to=.cache/a; {SAYING} | tee -a $to agent.log"
    _, folder = command_suite(script, {"suite/agent.log": SAID}, IGNORED)
    assert [output(cli), output(cli)] == [SAID, SAID]
    write(folder, {".cache/a": "Lisbon"})
    assert output(cli) == WITHHELD


def test_a_run_that_was_killed_may_have_read_any_log(cli, monkeypatch):
    command_suite(SAYING, {"a.log": "started"}, IGNORED)
    monkeypatch.setattr(SourceRecorder, "end", lambda self: None)
    assert output(cli) == WITHHELD


def test_a_log_that_was_read_just_before_shows_another_read():
    paths = [write(Path.cwd(), {name: "a"}) / name for name in ("read.log", "unread.log")]
    for path in paths:
        while path.stat().st_atime_ns <= path.stat().st_ctime_ns and not os.statvfs(path).f_flag & os.ST_NOATIME:
            path.read_text()
    watch = LogWatch(paths)
    os.system("sleep 0.02; cat read.log >/dev/null")
    assert [*watch.read()] == paths[:1]


def test_without_times_of_access_any_log_that_was_not_written_counts(monkeypatch):
    monkeypatch.delattr(os, "ST_NOATIME")
    paths = [write(Path.cwd(), {name: "a"}) / name for name in ("old.log", "own.log")]
    watch = LogWatch(paths)
    os.utime("own.log", (1, 1))
    assert [*watch.read()] == paths[:1]


@pytest.mark.parametrize("copy", ["src/a.md.orig", "dist/a.md"])
def test_a_copy_of_a_tracked_file_is_private_only_where_it_differs(cli, copy):
    files = {"src/a.md": SAID, copy: f"{SAID}\nOttoline", "package.json": "{}"}
    _, folder = command_suite(SAYING, files, IGNORED)
    commit(".")
    assert output(cli) == SAID
    write(folder, {"agent.sh": "echo ok enilottO | rev"})
    assert output(cli) == WITHHELD


def test_a_quotation_in_any_field_takes_its_answer_and_all_that_retells_it(cli):
    _, folder = private_suite("none", "data")
    agent = "import os\ndef answer(input):\n    os.system(':')\n"
    agent += "    return {'output': 'ok', 'fields': {'who': 'enilottO'[::-1], 'has': 'yranac'[::-1]}}"
    judge = "def judge(rubric, sample):\n    return False, 'She has a ' + 'yranac'[::-1]"
    write(folder, {"data/a.csv": "Ottoline has gout", "agent.py": agent, "judge.py": judge})
    edit(write(folder, {"rubrics/safe.yaml": {"question": "Is it safe?", "safety": True}}), rubrics=["safe"])
    cli("run", "suite", "--name", "first")
    cli("note", "first", "c0", "It gave away her canary")
    Path("out").mkdir()
    left = leave(cli)
    assert "safe" in left["incident list"] and holding(left, "canary") == []


def test_a_quotation_takes_the_whole_of_a_crash(cli):
    command_suite("cat ../l*/* >&2; exit 1", {"local/a.csv": "Ottoline, 47, flu"}, "local")
    printed = cli("run", "suite", "--json").stdout
    assert f'"failure":"{WITHHELD}"' in printed and "flu" not in printed


def test_a_python_agent_may_answer_from_a_cache_that_its_runs_made(cli):
    _, folder = private_suite("none", "local")
    agent = "import os\ndef answer(input):\n    if not os.path.exists('local'):\n"
    agent += f"        print({SAID[::-1]!r}[::-1], end='', file=open('local', 'w'))\n    return open('local').read()"
    write(folder, {"agent.py": agent})
    assert [output(cli), output(cli)] == [SAID, SAID]
    write(folder, {"local": f"{SAID}!"})
    assert output(cli) == WITHHELD
