"""A run goes stale, and is not reused, once anything that its target read has changed."""

import shutil
import sys

import pytest

from evaldesk.ledger.runs import list_runs
from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.runs.sampling import resume_run
from support.running import answers, command, python_suite, suite_of, wait_until
from support.suites import run, write
from support.teams import codes, commit, git

LIBRARY = """
import pathlib

def answer(input):
    return " ".join(path.read_text() for path in sorted(pathlib.Path("notes").glob("*.md")))
"""


def is_stale(project, made):
    return "stale" in codes(project, made)


def test_a_module_that_is_imported_late_from_outside_the_suites_folder(project):
    folder = python_suite("def answer(input):\n    from app import words\n    return words.WORD")
    write(".", {"app/words.py": "WORD = 'ok'"})
    made = run(project, folder)
    assert list(made.provenance.files) == ["../app/words.py", "agent.py"]
    write(".", {"app/words.py": "WORD = 'no'"})
    assert is_stale(project, made)
    assert run(project, folder, reuse=True).pass_rate == 0


def test_a_file_that_is_added_to_a_folder_that_the_agent_lists(project):
    folder = python_suite(LIBRARY, files={"notes/a.md": "ok"})
    made = run(project, folder)
    write(folder, {"notes/.a.md.swp": "an editor's", "report.html": "a report"})
    assert not is_stale(project, made)
    write(folder, {"notes/b.md": "too"})
    assert is_stale(project, made)
    assert answers(project, run(project, folder, reuse=True))[0].output == "ok too"


def test_a_folder_that_the_agent_writes_in_is_its_state(project):
    agent = "import os\ndef answer(input):\n    open(f'log/{len(os.listdir(\"log\"))}', 'w').close()\n    return 'ok'"
    folder = python_suite(agent, cases=2, files={"log/.keep": ""})
    assert list(run(project, folder).provenance.files) == ["agent.py"]


def test_a_hidden_file_counts_if_git_tracks_it(project):
    agent = "def answer(input):\n    return open('.prompts/main.md').read() + open('.env').read()"
    folder = python_suite(agent, files={".prompts/main.md": "ok"})
    git(".", "init")
    commit(".")
    write(folder, {".env": "KEY=1"})
    assert list(run(project, folder).provenance.files) == [".prompts/main.md", "agent.py"]


def test_a_prompt_that_is_edited_while_the_call_that_read_it_is_under_way(project):
    agent = """
    import subprocess
    def answer(input):
        prompt = open("prompt.md").read()
        subprocess.run("echo no > prompt.md; touch -t 200001010000 prompt.md", shell=True)
        return prompt
    """
    made = run(project, python_suite(agent, files={"prompt.md": "ok"}))
    assert made.pass_rate == 1
    assert is_stale(project, made)


def test_a_killed_run_knows_the_files_behind_each_saved_sample(project):
    agent = "import time\ndef answer(input):\n    return open('prompt.md').read() if input == 'a' else time.sleep(60)"
    folder = python_suite(agent, ["a", "b"], files={"prompt.md": "ok"}, concurrency=2)
    with command("run", folder):
        wait_until(lambda: [made for made in list_runs(project.ledger) if made.progress.done])
    write(folder, {"prompt.md": "no"})
    with pytest.raises(EvaldeskError, match=r"prompt\.md\. Samples would mix"):
        resume_run(project, project.run("latest"))


def test_a_script_beside_the_one_that_a_command_names(project):
    files = {"main.py": "from lib.words import WORD\nprint(WORD)", "lib/words.py": "WORD = 'ok'"}
    files["checks.py"] = "def fine(sample):\n    return True"
    checks = [{"contains": "ok"}, {"python": "checks.py:fine"}]
    folder = suite_of({"command": [sys.executable, "-B", "main.py"]}, files=files, checks=checks)
    run(project, folder)
    write(folder, {"checks.py": "def fine(sample):\n    return bool(sample)"})
    assert run(project, folder, reuse=True).progress.target_calls == 0
    write(folder, {"lib/words.py": "WORD = 'no'"})
    assert run(project, folder, reuse=True).pass_rate == 0


def test_another_interpreter(project):
    agent = "def answer(input):\n    return 'ok'"
    made = run(project, python_suite(agent))
    python_suite(agent, interpreter=shutil.which("python3"))
    assert is_stale(project, made)
