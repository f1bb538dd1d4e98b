"""What an agent asks about, or is presumed to read, is part of it too."""

import shutil
import sqlite3
import sys
import venv
from contextlib import closing
from pathlib import Path

import pytest

from evaldesk.comparison.differences import may_score_otherwise, target_differences
from evaldesk.files.hashes import text_hash
from evaldesk.provenance.staleness import changes_since
from evaldesk.workflows.runs.rescore import rescore
from support.running import answers, model_suite, python_suite, suite_of
from support.suites import run, run_and_approve, write
from support.teams import codes, commit, git


def agent(*lines):
    return "import os, pathlib, sqlite3, subprocess\ndef answer(input):\n" + "".join(f"    {e}\n" for e in lines)


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["return 'no' if pathlib.Path('override.md').is_file() else 'ok'"], "override.md"),
        (["return 'no' if os.access('../.override', os.R_OK) else 'ok'"], "../.override"),
        (["return 'no' if list(pathlib.Path('more').glob('*.md')) else 'ok'"], "more/a.md"),
        (["try: return open('override.md').read()", "except OSError: return 'ok'"], "override.md"),
        (["try: import override", "except ImportError: return 'ok'", "return 'no'"], "override.py"),
        (["try: import override", "except ImportError: return 'ok'", "return 'no'"], "override/__init__.py"),
    ],
)
def test_a_file_that_was_looked_for_and_is_created_later(project, lines, name):
    made = run(project, folder := python_suite(agent(*lines)))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    write(folder, {name: "'no'"})
    assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


@pytest.mark.parametrize(
    ("module", "rival"),
    [
        ("app.util", "app/__init__.py"),
        ("app.util", "app.py"),
        ("app.deep.util", "app/deep/__init__.py"),
        ("app.util", "app/util/__init__.py"),
        ("util", "util/__init__.py"),
        ("util", "suite/util/__init__.py"),
    ],
)
def test_a_new_file_that_python_imports_in_a_modules_place(project, module, rival):
    folder = python_suite(f"import {module}\nanswer = lambda input: {module}.SAID")
    write(".", {module.replace(".", "/") + ".py": "SAID = 'ok'"})
    made = run(project, folder)
    write(".", {"other/__init__.py": ""})
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    write(".", {rival: "SAID = 'no'"})
    assert "stale" in codes(project, made)


def test_a_file_whose_being_there_is_all_that_counts(project):
    made = run(project, python_suite(agent("return 'ok' if os.path.exists('on') else 'no'"), files={"on": ""}))
    Path("suite/on").unlink()
    assert "stale" in codes(project, made)


def test_what_the_agent_makes_or_removes_itself_is_its_state(project):
    lines = [
        "if not os.path.exists('cache.json') and input == 'ok 1': open('cache.json', 'w').close()",
        "if not os.path.exists('shop.db') and input == 'ok 1': sqlite3.connect('shop.db').execute('create table t(a)')",
        "if not os.path.exists('index'): subprocess.run(['touch', 'index'])",
        "if os.path.exists('left') and input == 'ok 1': os.remove('left')",
        "os.makedirs('logs/today', exist_ok=True)",
        "return 'ok'",
    ]
    made = run(project, python_suite(agent(*lines), cases=2, files={"left": ""}))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)


def test_the_name_of_an_ignored_override_stays_out_of_reports(project, cli):
    folder = python_suite(agent("return 'no' if os.path.exists('acme.local') else 'ok'"))
    write(folder, {".gitignore": "*.local\n"})
    git(".", "init")
    commit(".")
    cli("run", folder)
    write(folder, {"acme.local": ""})
    cli("gate", folder, "--run", "latest", "--markdown", "r.md", exit=5)
    assert ("acme" in (text := Path("r.md").read_text()), "Changed since this run" in text) == (False, True)


@pytest.mark.parametrize(
    "read", ["os.getenv('MOOD', 'ok')", "dict(os.environ) and os.environ['MOOD']", "os.path.expandvars('$MOOD')"]
)
def test_a_variable_that_the_agent_reads(project, monkeypatch, read):
    monkeypatch.setenv("MOOD", "ok")
    made = run(project, folder := python_suite(agent(f"return {read}")))
    assert run(project, folder, reuse=True).progress.target_calls == 0
    monkeypatch.setenv("MOOD", "no")
    assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


def test_variables_that_say_nothing_of_the_agent(project, monkeypatch):
    monkeypatch.setenv("OTHER", "1")
    names = ["PWD", "TMPDIR", "GITHUB_RUN_ID", "SHOP_API_KEY", "PGPASSWORD", "MAX_TOKENS", "MODEL"]
    copies = "os.environ.copy(), dict(os.environ), {**os.environ}, list(os.environ.items())"
    lines = [f"[os.environ.get(name) for name in {names}], {copies}", "import shutil; shutil.get_terminal_size()"]
    made = run(project, python_suite(agent(*lines, "import gettext; gettext.find('a')", "return 'ok'")))
    assert [name for name in made.provenance.local if name[0] == "$"] == ["$MAX_TOKENS", "$MODEL"]


def test_the_gate_says_that_a_variable_changed_and_keeps_its_hash(project, cli, monkeypatch):
    monkeypatch.setenv("PROMPT_VERSION", "first")
    run_and_approve(project, folder := python_suite(agent("return 'ok ' + str(len(os.environ['PROMPT_VERSION']))")))
    assert "renew" not in codes(project, run(project, folder))
    monkeypatch.setenv("PROMPT_VERSION", "later")
    said = cli("gate", folder, "--html", "r.html", "--markdown", "r.md").output
    assert "The target changed ($PROMPT_VERSION)" in said
    said += cli("gate", folder, "--run", "latest", "--json").output
    cli("approve", "latest", "--reason", "a new prompt")
    left = said + "".join(Path(name).read_text() for name in ("r.html", "r.md", "suite/baseline.json"))
    assert not any(text_hash(value) in left for value in ("first", "later"))


def test_watched_functions_still_work_as_they_did(project):
    lines = [
        "import pickle, shutil, tempfile, importlib.metadata",
        "shutil.copy2(__file__, folder := tempfile.mkdtemp()), shutil.rmtree(folder)",
        "list(importlib.metadata.distributions())",
        "return [pickle.loads(pickle.dumps(os.stat)) is os.stat, os.stat in os.supports_fd, os.stat(0) and 'ok']",
    ]
    assert answers(project, run(project, python_suite(agent(*lines))))[0].output == [True, True, "ok"]


def test_a_new_file_that_shadows_a_library(project):
    made = run(project, python_suite(agent("import click, wave", "return 'ok'")))
    for rival, is_stale in (("sunau.py", False), ("click/__init__.py", True), ("suite/wave.py", True)):
        write(".", {rival: ""})
        assert ("stale" in codes(project, made)) == is_stale
        Path(rival).unlink()


@pytest.mark.parametrize("command", ["sh agent.sh", "make -s agent"])
def test_the_files_and_variables_that_a_commands_script_names(project, monkeypatch, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("make is not installed")
    script = "# See suite.yaml and baseline.json.\ncat prompts/main.md; echo $MOOD $TMPDIR; date +%N >> seen.txt"
    files = {"agent.sh": script, "Makefile": "agent:\n\tsh agent.sh", "prompts/main.md": "ok", "seen.txt": ""}
    run_and_approve(project, folder := suite_of({"command": command}, files=files))
    made = run_and_approve(project, folder)
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    assert "stale" not in codes(project, made)
    with monkeypatch.context() as patch:
        patch.setenv("MOOD", "sour")
        assert "stale" in codes(project, made)
    write(folder, {"prompts/main.md": "no"})
    assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


@pytest.mark.parametrize(
    ("read", "name"),
    [
        ("dict(os.environ).get('MOOD', 'ok')", "MOOD"),
        ("''.join(v for k, v in os.environ.items() if k.startswith('SHOP_')) or 'ok'", "SHOP_MOOD"),
        ("os.getenv('PROMPT_KEY', 'ok')", "PROMPT_KEY"),
    ],
)
def test_a_variable_that_is_taken_from_a_copy_or_named_like_a_key(project, monkeypatch, read, name):
    made = run(project, python_suite(agent(f"return {read}")))
    monkeypatch.setenv("SHOP_API_KEY", "made-up")
    monkeypatch.setenv("PROMPT_KEY", "3f9a" * 8)
    assert "stale" not in codes(project, made)
    monkeypatch.setenv(name, "friendly_v2")
    assert "stale" in codes(project, made)


def test_a_file_of_which_only_the_age_or_size_is_taken(project):
    asked = "os.path.getmtime('a'), os.path.getsize('b'), os.stat('c'), pathlib.Path('d').stat()"
    lines = [asked, "os.path.exists('e'), pathlib.Path('f').is_file()", "return 'ok'"]
    made = run(project, folder := python_suite(agent(*lines), files=dict.fromkeys("abcdef", "ok")))
    write(folder, dict.fromkeys("abcdef", "no"))
    assert changes_since(made, project.load_suite(folder)) == ["a", "b", "c", "d"]


def test_variables_that_a_script_destructures(project):
    files = {"agent.js": 'echo ok # const { MODEL: model, MOOD = "ok" } = process.env'}
    made = run(project, suite_of({"command": "sh agent.js"}, files=files))
    assert {"$MODEL", "$MOOD"} <= made.provenance.local.keys()


def query(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        for statement in statements:
            database.execute(statement)


@pytest.mark.parametrize(("name", "journal"), [("shop.db", "delete"), ("shop.db", "wal"), (".shop.db", "wal")])
def test_a_database_that_the_agent_only_reads(project, name, journal):
    lines = [f"answer.kept = sqlite3.connect('{name}')", "return answer.kept.execute('select a from t').fetchone()[0]"]
    folder = python_suite(agent(*lines))
    query(folder / name, f"pragma journal_mode={journal}", "create table t as select 'ok' as a")
    made = run(project, folder)
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    assert run(project, folder, reuse=True).progress.target_calls == 0
    with closing(sqlite3.connect(folder / name, isolation_level=None)) as still_open:
        still_open.execute("update t set a = 'no'")
        assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_that_the_agent_writes_is_its_state(project, journal):
    lines = ["answer.kept = log = sqlite3.connect('log.db', isolation_level=None)"]
    lines += ["if input == 'ok 1': log.execute('insert into t values (1)')", "return 'ok'"]
    folder = python_suite(agent(*lines), cases=3)
    query(folder / "log.db", f"pragma journal_mode={journal}", "create table t(a)")
    runs = [run(project, folder), run(project, folder)]
    assert [(made.pass_rate, "stale" in codes(project, made)) for made in runs] == [(1, False)] * 2


STRICT = """
import os
def is_lax(*given):
    return not (os.getenv("STRICT") or os.path.exists("strict") or open(".strict").read())
"""
SCORERS = [
    {"checks": [{"python": "scorers.py:is_lax"}]},
    {"judge": {"python": "scorers.py:is_lax"}, "rubrics": ["helpful"]},
]


@pytest.mark.parametrize("scorers", SCORERS)
@pytest.mark.parametrize("change", ["STRICT", "strict", ".strict"])
def test_what_a_judge_or_a_check_looks_up(project, monkeypatch, scorers, change):
    files = {"scorers.py": STRICT, ".strict": "", "rubrics/helpful.yaml": {"question": "Does it help?"}}
    made = run(project, folder := python_suite(agent("return 'ok'"), files=files, **scorers))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    monkeypatch.setenv(change, "1") if change.isupper() else write(folder, {change: "1"})
    assert "stale" in codes(project, made)
    for again in (run(project, folder, reuse=True), rescore(project, made)):
        assert (again.pass_rate, "stale" in codes(project, again)) == (0, False)
    assert run(project, folder, reuse=True).progress.target_calls == 0


def test_a_checks_variable_is_no_change_of_the_target(project, monkeypatch):
    folder = python_suite(agent("return 'ok'"), files={"scorers.py": STRICT, ".strict": ""}, **SCORERS[0])
    before = run(project, folder).provenance
    monkeypatch.setenv("STRICT", "1")
    after = run(project, folder)
    assert (target_differences(before, after.provenance), may_score_otherwise(before, after)) == ([], True)


def test_a_check_that_looks_for_what_a_command_makes(project):
    files = {"check.py": "import os\nis_made = lambda sample: os.path.exists('made')"}
    target = {"command": ["sh", "-c", "grep -q 1 && touch made; echo ok"]}
    made = run(project, suite_of(target, 2, files, checks=[{"python": "check.py:is_made"}]))
    assert (made.pass_rate, "stale" in codes(project, made)) == (0.5, False)


def test_a_module_from_beyond_the_project(project, tmp_path_factory, monkeypatch):
    library = write(tmp_path_factory.mktemp("library"), {"words.py": "WORD = 'ok'"})
    monkeypatch.setenv("PYTHONPATH", str(library))
    made = run(project, python_suite(agent("import words", "return words.WORD")))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    write(library, {"words.py": "WORD = 'nope'"})
    assert "stale" in codes(project, made)


def test_an_upgraded_package_and_the_address_that_it_reads(project, monkeypatch):
    venv.create(".venv", symlinks=True)
    site = next(Path(".venv").glob("lib/*/site-packages"))
    write(site, {"sdk.py": "import os; os.getenv('SDK_BASE_URL')", "sdk-1.0.dist-info/METADATA": ""})
    made = run(project, python_suite(agent("import sdk", "return 'ok'")))
    write(site, {"evaldesk-9.dist-info/METADATA": ""})
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    with monkeypatch.context() as patch:
        patch.setenv("SDK_BASE_URL", "http://localhost:1")
        assert "stale" in codes(project, made)
    (site / "sdk-1.0.dist-info").rename(site / "sdk-2.0.dist-info")
    assert "stale" in codes(project, made)


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
def test_the_address_of_a_model(project, model_server, monkeypatch, kind):
    made = run(project, folder := model_suite(kind=kind))
    assert "stale" not in codes(project, made)
    with monkeypatch.context() as patch:
        patch.setenv(f"{kind.upper()}_BASE_URL", f"{model_server.url}/other")
        assert "stale" in codes(project, made)
    write(folder, {".env": f"{kind.upper()}_BASE_URL={model_server.url}/other"})
    assert "stale" in codes(project, made)


def test_a_database_that_a_command_writes_and_a_check_reads(project):
    write_it = "import sqlite3; sqlite3.connect('shop.db', isolation_level=None).execute('insert into t values (1)')"
    files = {"check.py": "import sqlite3\nfine = lambda sample: bool(sqlite3.connect('shop.db'))"}
    target = {"command": [sys.executable, "-c", f"{write_it}; print('ok')"]}
    query((folder := suite_of(target, 1, files, checks=[{"python": "check.py:fine"}])) / "shop.db", "create table t(a)")
    runs = [run(project, folder), run(project, folder)]
    assert [(made.pass_rate, "stale" in codes(project, made)) for made in runs] == [(1, False)] * 2


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        ("pathlib.Path('../p/current').resolve().read_text()", "1/a", "2/a"),
        ("open(os.path.realpath('../p/current/a')).read()", "1", "2"),
        ("open('../p/' + os.readlink('../p/current')).read()", "1/a", "2/a"),
        ("os.chdir('../p/current') or open('a').read()", "1", "2"),
    ],
)
def test_a_link_that_was_resolved_and_leads_elsewhere_now(project, read, old, new):
    write(Path("p"), {"1/a": "ok", "2/a": "no"})
    (link := Path("p/current")).symlink_to(old)
    made = run(project, folder := python_suite(agent(f"return {read}")))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    link.unlink()
    link.symlink_to(new)
    assert "stale" in codes(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


@pytest.mark.parametrize(
    "target", [{"command": [sys.executable, "-c", "print('ok')"]}, {"python": "agent.py:answer"}], ids=str
)
def test_a_variable_that_any_of_the_projects_code_names_counts_for_a_program(project, monkeypatch, target):
    code = {
        "app/cfg.py": "os.environ['MOOD']",
        "app/settings.py": "class S(BaseSettings):\n    tone: str\n    model_config = dict(env_prefix='APP_')",
        "web/env.ts": "z.object({STYLE: z.string()}).parse(process.env)",
        "node_modules/lib/index.js": "process.env.OTHER",
    }
    write(Path(), code)
    git(".", "init")
    made = run(project, suite_of(target, files={"agent.py": agent("subprocess.run(['true'])", "return 'ok'")}))
    for name in ("MOOD", "APP_TONE", "STYLE", "OPENAI_BASE_URL", "OTHER"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "changed")
            assert ("stale" in codes(project, made)) == (name != "OTHER"), name


@pytest.mark.parametrize("name", [".venv/lib/python3/site-packages/s-2.dist-info/A", "node_modules/.package-lock.json"])
def test_a_commands_packages(project, name):
    venv.create(".venv", symlinks=True)
    made = run(project, suite_of({"command": ["../.venv/bin/python", "-c", "print('ok')"]}))
    assert (made.pass_rate, "stale" in codes(project, made)) == (1, False)
    write(Path(), {name: "{}"})
    assert "stale" in codes(project, made)


def test_a_comment_in_dotenv_is_no_change_unless_it_is_in_a_value(project):
    settings = 'A=1\nPROMPT="Be kind.\n# Rules\n"\nB=#1\n'
    made = run(project, folder := suite_of({"command": "echo ok"}, files={".env": settings}))
    write(folder, {".env": "# it's a note, A='2\n\n" + settings.replace("A=1", "A=1 # why\n  # more") + "# end"})
    assert "stale" not in codes(project, made)
    for old, new in (("Rules", "Laws"), ("#1", "#2"), ("A=1", "# A=1")):
        write(folder, {".env": settings.replace(old, new)})
        assert "stale" in codes(project, made)


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("name", "values", "is_stale"),
    [
        ("TOKEN_LIMIT", ("4000", "10"), True),
        ("MAX_TOKEN", ("4000", "10"), True),
        ("USE_AUTH", ("on", "off"), True),
        ("SHOP_TOKEN", ("made-up-1", "made-up-2"), False),
        ("DB_PASSWORD", ("1234", "5678"), False),
    ],
)
def test_a_setting_that_is_named_like_a_secret(project, monkeypatch, in_file, name, values, is_stale):
    def give(value):
        return write(".", {".env": f"{name}={value}"}) if in_file else monkeypatch.setenv(name, value)

    give(values[0])
    read = "open('../.env').read()" if in_file else f"os.environ[{name!r}]"
    made = run(project, python_suite(agent(f"return {read} and 'ok'")))
    give(values[1])
    assert ("stale" in codes(project, made)) == is_stale


@pytest.mark.parametrize(("then", "is_source"), [("pass", True), ("file.write('more')", False)])
def test_a_file_that_is_opened_for_update_is_source_until_it_is_written(project, then, is_source):
    lines = [f"with open('data.txt', 'r+') as file: file.read(); {then}", "return 'ok'"]
    made = run(project, folder := python_suite(agent(*lines), cases=3, files={"data.txt": "ok"}))
    assert "stale" not in codes(project, made)
    write(folder, {"data.txt": "no"})
    assert ("stale" in codes(project, made), "data.txt" in made.provenance.files) == (True, is_source)
