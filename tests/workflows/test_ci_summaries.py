"""What a CI job's summary says where the agent is not at fault."""

from pathlib import Path

from support.model_server import fault
from support.running import model_suite, python_suite
from support.suites import run_and_approve, scripted_suite
from support.teams import commit, git


def summary(cli, *arguments, exit=5):
    cli("gate", *arguments, "--markdown", "summary.md", exit=exit)
    return Path("summary.md").read_text()


def test_it_says_why_a_run_stopped_in_our_words_alone(project, cli, model_server, monkeypatch):
    run_and_approve(project, folder := model_suite())
    model_server.on_target = lambda call: fault(401, "Quoting a case")
    text = summary(cli, folder)
    assert ("HTTP 401." in text, "Quoting" in text, "--resume" in text) == (True, False, True)
    assert "answering model" not in text
    monkeypatch.setenv("GITHUB_RUN_ID", "7")
    text = summary(cli, folder)
    assert ("run the job again" in text, "--resume" in text) == (True, False)


def test_it_says_what_kind_of_error_an_agent_met(project, cli):
    text = summary(cli, python_suite("import os\nanswer = lambda input: os.environ['OPENAI_API_KEY']"))
    assert ("key is missing or was refused" in text, "Traceback" in text) == (True, False)


def test_moving_a_suite_changes_no_baseline(project, cli):
    git(".", "init")
    run_and_approve(project, scripted_suite(name="shop"))
    commit(".")
    Path("evals").mkdir()
    git(".", "mv", "suite", "evals/store")
    assert "is the same as on HEAD" in summary(cli, "evals/store", "--base", "HEAD", exit=0)
