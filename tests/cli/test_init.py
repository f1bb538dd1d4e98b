import io
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from evaldesk.workflows.upkeep import init
from support.suites import scripted_suite, write
from support.teams import commit, git

WORKFLOW = Path(".github/workflows/evaldesk.yml")


def workflow():
    return yaml.safe_load(WORKFLOW.read_text())


def step(job, name):
    return next(each for each in workflow()["jobs"][job]["steps"] if each.get("name", "").startswith(name))


def shell(step, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, env=os.environ | variables | {"PATH": path}, capture_output=True, text=True)


def test_the_starter_runs_is_approved_and_passes(cli):
    cli("init", "support")
    assert json.loads(cli("run", "support", "--json").stdout)["pass_rate"] == 1
    cli("approve", "latest", "--reason", "First baseline")
    cli("gate", "support")


def test_nothing_is_overwritten(cli):
    write(".", {"agent.py": "mine"})
    assert "agent.py" in cli("init", exit=2).stderr
    assert (Path("agent.py").read_text(), Path("suite.yaml").exists()) == ("mine", False)
    cli("init", "support", "--ci", "github")
    WORKFLOW.write_text("mine")
    cli("init", "--ci", "github", exit=2)
    assert WORKFLOW.read_text() == "mine"


def test_keys_reach_only_protected_jobs_and_never_a_fork(cli):
    cli("init", "local")
    scripted_suite("rubrics-only", checks=[])
    hosted = {"target": {"anthropic": {"model": "claude-haiku-5-5"}}, "checks": [{"contains": "a"}]}
    write("hosted", {"suite.yaml": hosted | {"cases": [{"id": "a", "input": "a"}]}})
    cli("init", "--ci", "github")
    jobs = workflow()["jobs"]
    suites = {name: job["strategy"]["matrix"]["suite"] for name, job in jobs.items() if name != "gate"}
    every = ["hosted", "local", "rubrics-only"]
    assert suites == {"checks": ["local"], "judged": every, "deep": every}
    assert all(("secrets." in str(job)) == ("environment" in job) for job in jobs.values())
    assert "head.repo.full_name == github.repository" in jobs["judged"]["if"]
    assert "repository.private" in step("judged", "Upload the report")["if"]
    assert (workflow()["permissions"], "cache" in str(jobs), "write" in str(jobs)) == ({}, False, False)


def test_the_workflows_steps_really_run(cli, tmp_path):
    git(".", "init")
    cli("init", "my suite", "--ci", "github")
    commit(".")
    git(".", "update-ref", "refs/remotes/origin/main", "HEAD")
    assert shell(step("checks", "Install"), EVALDESK_SOURCE="evaldesk").returncode == 2
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": "summary"}
    done = shell(step("judged", "Gate"), SUITE="my suite", **runner)
    assert (done.returncode, "REVIEW" in Path("summary").read_text()) == (3, True), done.stderr
    assert {path.name for path in Path("evaldesk/text").iterdir()} == {"report.html", "run.evaldesk", "gate.txt"}
    assert shell(step("checks", "Gate"), SUITE="my suite", REPORT_ONLY="true", **runner).returncode == 0
    results = [shell(step("gate", "Require"), RESULTS=f"success {each}") for each in ("success", "skipped", "failure")]
    assert [each.returncode for each in results] == [0, 1, 1]


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://token@example.com/team/evaldesk.git", "git+https://example.com/team/evaldesk.git@abc"),
        ("ssh://git@example.com/team/evaldesk.git", "git+ssh://git@example.com/team/evaldesk.git@abc"),
        ("file:///checkout", None),
    ],
)
def test_it_installs_from_where_this_copy_came_from(cli, monkeypatch, url, source):
    record = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr(init, "distribution", lambda name: SimpleNamespace(read_text=lambda file: record))
    said = cli("init", "--ci", "github").stdout
    default = f" || '{source}'" if source else ""
    assert workflow()["env"]["EVALDESK_SOURCE"] == "${{ vars.EVALDESK_SOURCE" + default + " }}"
    assert ("Required" in said) == (source is None)


def test_the_oidc_step_exchanges_once_and_hands_on_a_masked_token(cli, monkeypatch, capsys):
    import anthropic
    import httpx2

    cli("init", "--ci", "github", "--oidc")
    sent = []

    def exchange(request):
        sent.append(json.loads(request.content))
        return httpx2.Response(200, json={"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600})

    client = httpx2.Client(transport=httpx2.MockTransport(exchange))
    credentials = partial(anthropic.WorkloadIdentityCredentials, http_client=client)
    monkeypatch.setattr(anthropic, "WorkloadIdentityCredentials", credentials)
    monkeypatch.setattr("urllib.request.urlopen", lambda request: io.StringIO('{"value": "identity"}'))
    runner = {"ACTIONS_ID_TOKEN_REQUEST_URL": "http://127.0.0.1/?v=1", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "made-up"}
    sign_in = step("judged", "Sign in")
    for name, value in (dict.fromkeys(sign_in["env"], "id") | runner | {"GITHUB_ENV": "env"}).items():
        monkeypatch.setenv(name, value)
    exec(sign_in["run"], {})
    assert [(each["assertion"], each["federation_rule_id"]) for each in sent] == [("identity", "id")]
    assert "ANTHROPIC_AUTH_TOKEN=made-up\n" in Path("env").read_text()
    assert (capsys.readouterr().out, "secrets." in WORKFLOW.read_text()) == ("::add-mask::made-up\n", False)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
@pytest.mark.parametrize("options", [[], ["--oidc"]])
def test_the_workflow_passes_actionlint(cli, options):
    cli("init", "--ci", "github", *options)
    linted = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
    assert ("id-token" in workflow()["jobs"]["judged"]["permissions"]) == bool(options)
