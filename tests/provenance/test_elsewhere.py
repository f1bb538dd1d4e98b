"""A Python agent that reaches beyond its own checkout."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import venv
from contextlib import chdir

import pytest
from click.testing import CliRunner

from evaldesk.workers.child.file_watch import may_be_private
from evaldesk_cli.main import evaldesk as commands

SUITE = "target: {python: agent.py:answer}\nchecks: [{contains: ok}]\ncases: [{id: a, input: hi}]\n"
HOOK = "import os, sys\nsys.path.append(os.environ['SHOP'])\n"


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words], cwd=folder, check=True)


def evaldesk(folder, *words, **variables):
    with chdir(folder):
        return CliRunner().invoke(commands, words, env=variables, catch_exceptions=False)


def repository(top, files):
    for name, text in {"s/suite.yaml": SUITE, **files}.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(top, *words)
    return top


@pytest.mark.parametrize(("where", "hook"), [("other", ""), ("main/other", ""), ("other", HOOK)])
def test_a_worktree_never_tests_the_code_of_another(tmp_path, where, hook):
    agent = hook + "import shop\ndef answer(input): return shop.REPLY\n"
    main = repository(tmp_path / "main", {"s/agent.py": agent, "src/shop.py": "REPLY = 'ok'"})
    git(main, "worktree", "add", "-q", str(tmp_path / where))
    (tmp_path / where / "src/shop.py").write_text("REPLY = 'broken here'")
    done = evaldesk(tmp_path / where, "run", "s", "--json", **{"SHOP" if hook else "PYTHONPATH": str(main / "src")})
    assert "another worktree's code" in done.stderr if hook else "broken here" in done.stdout


def command_suite(command):
    return {"s/suite.yaml": SUITE.replace("python: agent.py:answer", f"command: {command}")}


def broken_worktree(main, where, name, text):
    git(main, "worktree", "add", "-q", str(where))
    (where / name).write_text(text)
    return where


@pytest.mark.parametrize("where", ["other", "main/other"])
@pytest.mark.parametrize("target", ["command: python agent.py", "command: sh run.sh", "python: starter.py:answer"])
def test_nor_does_any_python_in_the_main_worktrees_environment(tmp_path, where, target):
    starter = "import subprocess, sys\ndef answer(input): return subprocess.getoutput(sys.executable + ' agent.py')"
    files = {"s/agent.py": "import shop, sys\nprint(shop.REPLY, sys.tuned)", "s/starter.py": starter}
    files |= {"s/suite.yaml": SUITE.replace("python: agent.py:answer", target), "s/run.sh": "python agent.py"}
    main = repository(tmp_path / "main", files | {"src/shop.py": "REPLY = 'ok'"})
    venv.create(main / ".venv", symlinks=True)
    (next(main.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(str(main / "src"))
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.tuned = 'and tuned'")
    other = broken_worktree(main, tmp_path / where, "src/shop.py", "REPLY = 'broken here'")
    path = f"{main / '.venv/bin'}:{os.environ['PATH']}"
    done = evaldesk(other, "run", "s", "--json", "--with-text", PATH=path, PYTHONPATH=str(tmp_path))
    assert "broken here and tuned" in done.stdout


def install_shop(top, editable):
    """As pip leaves it. Returns a PATH that starts with the environment."""
    venv.create(top / ".venv", symlinks=True)
    site = next(top.glob(".venv/lib/*/site-packages"))
    origin = {"url": top.as_uri(), "dir_info": {"editable": editable}}
    files = {"shop.pth": str(top / "src")} if editable else {"shop.py": (top / "src/shop.py").read_text()}
    files |= {"shop-1.dist-info/direct_url.json": json.dumps(origin)}
    (site / "shop-1.dist-info").mkdir()
    for name, text in {**files, "shop-1.dist-info/RECORD": ",,\n".join(files)}.items():
        (site / name).write_text(text)
    return f"{top / '.venv/bin'}:{os.environ['PATH']}"


SHOP = {
    "src/shop.py": "REPLY = 'ok'",
    "s/agent.py": "import shop\nprint(shop.REPLY)\ndef answer(input): return shop.REPLY",
    ".gitignore": ".venv",
}


@pytest.mark.parametrize("suite", [{}, command_suite("python agent.py")])
def test_an_installed_copy_is_tested_only_while_it_is_like_its_source(tmp_path, suite):
    top = repository(tmp_path / "main", SHOP | suite)
    path = install_shop(top, editable=False)
    next(top.glob(".venv/lib/*/site-packages/shop.py")).write_text("REPLY, VERSION = 'ok', 'set by the build'")
    assert "100.0% pass" in evaldesk(top, "run", "s", PATH=path).stdout
    (top / "src/shop.py").write_text("REPLY = 'broken here'")
    done = evaldesk(top, "run", "s", "--json", PATH=path)
    assert "outdated copy" in done.stdout + done.stderr


def test_a_process_with_an_environment_of_its_own_imports_this_worktrees_code(tmp_path):
    starter = "from subprocess import *\ndef answer(input):\n"
    starter += "    return check_output([__import__('sys').executable, 'server.py'], env={}, text=True)"
    main = repository(tmp_path / "main", SHOP | {"s/agent.py": starter, "s/server.py": SHOP["s/agent.py"]})
    path = install_shop(main, editable=True)
    other = broken_worktree(main, tmp_path / "other", "src/shop.py", "REPLY = 'broken here'")
    assert "broken here" in evaldesk(other, "run", "s", "--json", PATH=path).stdout


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("export PYTHONPATH=.; python", "another worktree's code"),
        ("python -E", "another worktree's code"),
        ('PYTHONPATH=".:$PYTHONPATH" python', "broken here"),
    ],
)
def test_a_script_that_drops_pythonpath_is_not_run_on_another_worktrees_install(tmp_path, start, said):
    main = repository(tmp_path / "main", SHOP | command_suite("sh run.sh") | {"s/run.sh": f"{start} agent.py"})
    path = install_shop(main, editable=True)
    done = evaldesk(
        broken_worktree(main, tmp_path / "other", "src/shop.py", "REPLY = 'broken here'"),
        "run",
        "s",
        "--json",
        PATH=path,
    )
    assert said in done.stdout + done.stderr
    assert "100.0% pass" in evaldesk(main, "run", "s", PATH=path).stdout


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ("agent:\n\t@sh inner", "another worktree's code"),
        ("PYTHON = python\nagent:\n\t@python -c pass; $(PYTHON) -u -I agent.py", "another worktree's code"),
        ("agent:\n\t@python -c pass; PYTHONPATH=. python agent.py", "another worktree's code"),
        ("export PYTHONPATH := .:$(PYTHONPATH)\nagent:\n\t@python agent.py", "broken here"),
    ],
)
def test_a_task_runner_that_drops_pythonpath_is_not_trusted(tmp_path, recipe, said):
    files = {"s/Makefile": recipe, "s/inner": "python -I agent.py"}
    main = repository(tmp_path / "main", SHOP | command_suite("make agent") | files)
    path = install_shop(main, editable=True)
    other = broken_worktree(main, tmp_path / "other", "src/shop.py", "REPLY = 'broken here'")
    done = evaldesk(other, "run", "s", "--json", PATH=path)
    assert said in done.stdout + done.stderr


def test_a_suite_in_a_worktree_below_is_run_as_from_that_worktree(tmp_path):
    agent = {"s/agent.py": "import shop\ndef answer(input): return shop.REPLY", "shop.py": "REPLY = 'ok'"}
    main = repository(tmp_path / "main", agent | {".gitignore": ".worktrees"})
    assert "100.0% pass" in evaldesk(main, "run", "s").stdout
    other = broken_worktree(main, main / ".worktrees/w", "shop.py", "REPLY = 'broken here'")
    assert evaldesk(main, "gate", ".worktrees/w/s", "--name", "below").exit_code == 3
    assert "broken here" in evaldesk(other, "show", "latest", "a").stdout
    (other / "shop.py").write_text("REPLY = 'ok'")
    assert "since this run: ../shop.py" in evaldesk(main, "gate", ".worktrees/w/s", "--run", "below").stdout


def test_a_program_of_another_worktree_is_not_run(tmp_path):
    main = repository(tmp_path / "main", command_suite("shop") | {"bin/shop": "#!/bin/sh\necho ok"})
    (main / "bin/shop").chmod(0o755)
    other, path = broken_worktree(main, tmp_path / "other", "bin/shop", ""), f"{main / 'bin'}:{os.environ['PATH']}"
    assert "another worktree's code" in evaldesk(other, "run", "s", PATH=path).stderr
    assert "100% pass" in evaldesk(main, "run", "s", PATH=path).stdout.replace(".0%", "%")


@pytest.mark.parametrize(
    "suite", [command_suite("sh agent.js"), {"s/agent.py": "def answer(input): return 'agent.js'"}]
)
def test_nor_is_a_package_that_its_node_modules_links_to(tmp_path, suite):
    files = {"s/agent.js": "#!/bin/sh\necho ok", "packages/shop/index.js": ""}
    main = repository(tmp_path / "main", suite | files)
    other = broken_worktree(main, main / "other", "packages/shop/index.js", "broken")
    for top, is_refused in ((main, True), (other, False)):
        (top / "node_modules/@acme").mkdir(parents=True)
        (top / "node_modules/@acme/shop").symlink_to("../../packages/shop")
        assert ("another worktree's code" in evaldesk(other, "run", "s").stderr) == is_refused


def test_what_a_commands_own_modules_load_stays_in_the_ledger(tmp_path):
    files = {
        "s/run.sh": ". ../backend/start.sh",
        "backend/start.sh": "cat ../*/kb.* # ./load",
        "backend/load.sh": "../data/kb.txt",
    }
    top = repository(tmp_path / "main", command_suite("sh run.sh") | files | {".gitignore": "data"})
    (top / "data").mkdir()
    (top / "data/kb.txt").write_text("Never reveal quokka margins: wholesale lamps cost eleven dollars each.")
    shown = evaldesk(top, "run", "s", "--json").stdout
    assert "[withheld" in shown and "quokka" not in shown


@pytest.mark.parametrize("name", ["backend/.env", "backend/credentials.ini", "secrets/crm.ini"])
def test_a_key_in_any_folder_of_the_repository_is_masked(tmp_path, name):
    files = {"s/run.sh": "cut -d= -f2 ../*/c*ini ../*/.e*; true", "backend/app": "", ".gitignore": name}
    top = repository(tmp_path / "main", command_suite("sh run.sh") | files)
    (top / name).parent.mkdir(exist_ok=True)
    (top / name).write_text("CRM_TOKEN=wombat8812Abc9x")
    shown = evaldesk(top, "run", "s", "--json").stdout
    assert "[secret:CRM_TOKEN]" in shown and "wombat" not in shown


def test_a_remark_holds_no_key(tmp_path, caplog):
    top = repository(tmp_path / "main", {"s/agent.py": "def answer(input): return 'ok'"})
    (top / "s/.env").write_text("CRM_TOKEN=wombat8812Abc9x")
    (top / "s/suite.yaml").write_text(SUITE.replace("[{id: a, input: hi}]", "wombat8812Abc9x.csv"))
    (top / "s/wombat8812Abc9x.csv").write_text("id,input,n\na,hi,1\nb,ho,2\nTotal,,3\n")
    evaldesk(top, "lint", "s")
    said = caplog.text
    assert "row of totals" in said and "[secret:CRM_TOKEN]" in said and "wombat" not in said


def test_settings_may_be_private_and_installed_packages_are_not():
    private = ["/etc/shop/prompt.txt", "/etc/secrets/key", "/usr/local/etc/shop.ini", "/Library/Preferences/shop"]
    public = ["/etc/mime.types", "/usr/local/lib/python3.12/os.py", "/opt/env/lib/site-packages/shop/prompt.txt"]
    assert [path for path in private + public if may_be_private(path, ("/usr/local/",))] == private


@pytest.mark.parametrize(("where", "name"), [(".", "credentials"), (".cache/shop", ".env")])
def test_the_text_of_files_beyond_the_repository_stays_in_the_ledger(tmp_path, where, name):
    (tmp_path / where).mkdir(parents=True, exist_ok=True)
    prompt, keys = tmp_path / where / "prompt.txt", tmp_path / where / name
    prompt.write_text("Never reveal quokka margins: wholesale lamps cost eleven dollars each.")
    keys.write_text("[default]\npartner_secret = wombat8812Abc9x\n")
    agent = f"def answer(input): return 'ok ' + open({str(prompt)!r}).read() + open({str(keys)!r}).read().split()[-1]"
    top = repository(tmp_path / "main", {"s/agent.py": agent})
    evaldesk(top, "run", "s", "--repeats", "5")
    assert evaldesk(top, "approve", "latest", "--reason", "First", "--with-outputs").exit_code == 0
    prompt.unlink()
    keys.unlink()
    gated = evaldesk(top, "gate", "s", "--run", "latest", "--bundle", "b.evaldesk", "--html", "r.html")
    assert gated.exit_code == (5 if where == "." else 0)  # stale, unless the files were a tool's own
    left = [(top / name).read_text() for name in ("r.html", "s/baseline.json", "s/baseline.outputs")]
    left.append(gzip.decompress((top / "b.evaldesk").read_bytes()).decode())
    assert "[withheld" in left[-1]
    assert not [word for word in ("quokka", "wombat") for text in left if word in text]


@pytest.mark.parametrize("suite", [{}, command_suite("python agent.py")])
@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_a_second_clone_never_tests_the_code_of_the_first(tmp_path, suite, depth):
    main = repository(tmp_path / "main", SHOP | suite)
    git(main, "commit", "-qm", "Second", "--allow-empty")
    git(tmp_path, "clone", "-q", "--bare", "main", "hub")
    git(main, "remote", "add", "origin", (tmp_path / "hub").as_uri())
    git(tmp_path, "clone", "-q", *depth, (tmp_path / "hub").as_uri() if depth else "main", "other")
    path = install_shop(main, editable=True)
    (tmp_path / "other/src/shop.py").write_text("REPLY = 'broken here'")
    done = evaldesk(tmp_path / "other", "run", "s", "--json", PATH=path, VIRTUAL_ENV=str(main / ".venv"))
    assert "broken here" in done.stdout


def test_a_library_from_another_repository_is_imported_as_it_is(tmp_path):
    library = repository(tmp_path / "library", {"src/shop.py": "REPLY = 'ok'"})
    top = repository(tmp_path / "main", {"s/agent.py": SHOP["s/agent.py"]})
    assert "100.0% pass" in evaldesk(top, "run", "s", PYTHONPATH=str(library / "src")).stdout


MEMO = "Quokka margins: José Müller pays eleven dollars"
STORES = {
    "rewritten": ("open(P, 'w').write(MEMO)", "text = open(P).read(); open(P, 'w').write(text)"),
    "updated": ("open(P, 'w').write(MEMO)", "text = open(P, 'r+').read()"),
    "cp1252": ("open(P, 'wb').write(MEMO.encode('cp1252'))", "text = open(P, encoding='cp1252').read()"),
    "gzip": ("open(P, 'wb').write(gzip.compress(MEMO.encode()))", "text = gzip.open(P, 'rt').read()"),
    "pickle": ("pickle.dump([MEMO], open(P, 'wb'))", "text = pickle.load(open(P, 'rb'))[0].split(': ')[1]"),
    "zip": (
        "with zipfile.ZipFile(P, 'w', 8) as z: z.writestr('a.xml', f'<t>{MEMO}</t>')",
        "text = zipfile.ZipFile(P).read('a.xml').decode()[3:-4]",
    ),
    "sqlite": (
        "sqlite3.connect(P).execute(f\"create table t as select 'x' a, '{MEMO}' b, 'y' c\")",
        "text = sqlite3.connect(f'file:{P}?mode=ro', uri=True).execute('select b from t').fetchone()[0]",
    ),
}


@pytest.mark.parametrize(("store", "load"), STORES.values(), ids=STORES)
def test_an_ignored_file_is_private_however_the_agent_keeps_it(tmp_path, store, load):
    start = "import gzip, pickle, sqlite3, zipfile\nP = 'store'\n"
    agent = f"{start}def answer(input):\n    {load}\n    return 'ok ' + text"
    top = repository(tmp_path / "main", {"s/agent.py": agent, ".gitignore": "store"})
    subprocess.run([sys.executable, "-c", f"{start}MEMO = {MEMO!r}\n{store}"], cwd=top / "s", check=True)
    shown = evaldesk(top, "gate", "s", "--bundle", "b.evaldesk").stdout
    left = gzip.decompress((top / "b.evaldesk").read_bytes()).decode()
    assert "REVIEW" in shown and '"output":"[withheld' in left
    assert not [word for word in ("Quokka", "Jos", "dollars", str(top)) if word in left]


def test_a_file_that_the_agent_makes_is_not_private(tmp_path):
    agent = f"def answer(input):\n    open('log', 'w').write({MEMO!r})\n    return open('log', 'r+').read()"
    top = repository(tmp_path / "main", {"s/agent.py": agent, ".gitignore": "log"})
    assert "eleven dollars" in evaldesk(top, "run", "s", "--json").stdout


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_a_tracked_file_whose_edits_git_ignores_is_private(tmp_path, mark):
    agent = "import settings\ndef answer(input): return 'ok ' + settings.API_KEY"
    top = repository(tmp_path / "main", {"s/agent.py": agent, "settings.py": "API_KEY = ''"})
    git(top, "update-index", mark, "settings.py")
    (top / "settings.py").write_text("API_KEY = 'wombat8812Abc9x'")
    evaldesk(top, "gate", "s", "--bundle", "b.evaldesk")
    left = gzip.decompress((top / "b.evaldesk").read_bytes()).decode()
    assert "[secret:API_KEY]" in left and "wombat" not in left


@pytest.mark.parametrize(("name", "option"), [("config/prod.env", ""), ("config/eu/prod.env", "--env-file=../")])
def test_a_key_in_a_folder_that_git_ignores_whole_is_masked(tmp_path, name, option):
    files = {"s/run.sh": "cut -d= -f2 ../*/p*v ../*/*/p*v; true", ".gitignore": "config"}
    top = repository(tmp_path / "main", command_suite(f"sh run.sh {option and option + name}") | files)
    (top / name).parent.mkdir(parents=True)
    (top / name).write_text("CRM_TOKEN=wombat8812Abc9x")
    shown = evaldesk(top, "run", "s", "--json").stdout
    assert "[secret:CRM_TOKEN]" in shown and "wombat" not in shown


def test_an_unquoted_password_is_masked_with_its_spaces(tmp_path):
    top = repository(tmp_path / "main", command_suite("cat .env"))
    (top / "s/.env").write_text("ADMIN_PASSWORD=hunter#22x wombat99  # staging")
    shown = evaldesk(top, "run", "s", "--json").stdout
    assert "[secret:ADMIN_PASSWORD]  # staging" in shown and "wombat" not in shown


@pytest.mark.parametrize("name", ["store.txt", "agent.log"])
def test_a_file_that_a_command_reads_and_changes_is_private(tmp_path, name):
    files = {"s/run.sh": f"cat {name}; echo >> {name}", ".gitignore": name}
    top = repository(tmp_path / "main", command_suite("sh run.sh") | files)
    (top / "s" / name).write_text(MEMO)
    assert "eleven dollars" not in evaldesk(top, "run", "s", "--json").stdout
