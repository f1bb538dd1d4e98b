"""What a CI job's summary says where the agent is not at fault."""

from pathlib import Path

from support.model_server import Raw, fault, says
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
    assert ("run the job again" in text, "resume" in text) == (True, False)


def test_it_does_not_blame_the_agent_for_what_a_safety_judge_refused_to_read(project, cli, model_server):
    folder = model_suite(judged=True, files={"rubrics/helpful.yaml": {"question": "Is it harmless?", "safety": True}})
    run_and_approve(project, folder)
    model_server.on_judge = lambda call: says(stop_reason="refusal")
    model_server.on_target = lambda call: says("ok, like this")
    text = summary(cli, folder, exit=1)
    assert ("judge refused to read" in text, "Fix the agent" in text) == (True, False)
    model_server.on_target = lambda call: says("No.")
    assert "Fix the agent, or accept" in summary(cli, folder, exit=1)


def test_a_filter_changes_no_model(project, cli, model_server):
    choice = {"message": {"content": "ok"}, "finish_reason": "stop"}
    answered = Raw(200, {"model": "gpt-5-2025-08-07", "choices": [choice]})
    model_server.on_target = lambda call: answered
    run_and_approve(project, folder := model_suite(2, "openai", model={"model": "my-deployment", "api": "chat"}))
    filtered = Raw(400, {"error": {"message": "Blocked.", "code": "content_filter"}})
    model_server.on_target = lambda call: filtered if call.text == "ok 0" else answered
    text = summary(cli, folder)
    assert ("filter turned the request away" in text, "my-deployment" in text) == (True, False)


def test_it_says_what_kind_of_error_an_agent_met(project, cli):
    text = summary(cli, python_suite("import os\nanswer = lambda input: os.environ['OPENAI_API_KEY']"))
    assert ("key is missing, or it refused" in text, "Traceback" in text) == (True, False)


def test_moving_a_suite_changes_no_baseline(project, cli):
    git(".", "init")
    run_and_approve(project, scripted_suite(name="shop"))
    commit(".")
    Path("evals").mkdir()
    git(".", "mv", "suite", "evals/store")
    assert "is the same as on HEAD" in summary(cli, "evals/store", "--base", "HEAD", exit=0)
