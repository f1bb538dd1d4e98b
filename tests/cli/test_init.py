import json
from pathlib import Path

from support.suites import write

WORKFLOW = Path(".github/workflows/evaldesk.yml")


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


def test_the_starter_does_not_hide_the_project_s_own_agent(cli):
    Path("agent.py").write_text("")
    cli("init", "suites/s")
    assert not Path("suites/s/agent.py").exists()
    cli("run", "suites/s")
