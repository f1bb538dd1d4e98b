"""Only running and judging execute the suite's code or open a connection."""

import json
import subprocess
import sys
from pathlib import Path

from support.suites import reply, run, run_and_approve, scripted_suite

WATCHED = """
import asyncio, json, socket, sys
from pathlib import Path

def watch(event, arguments):
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.sendto")
    if reaches_out or (event == "subprocess.Popen" and arguments[1][0] != "git"):
        print("SURPRISE", event, arguments, file=sys.__stderr__)

sys.addaudithook(watch)
sys.path.append(sys.argv[2])
from click.testing import CliRunner
from support.workstation import workstation
from evaldesk.workflows.project import Project
from evaldesk_cli.main import evaldesk

async def look_around():
    async with workstation(Project.find()) as desk:
        await desk.press("2", "j", "1", "3", "4")

asyncio.run(look_around())
for command in json.loads(sys.argv[1]):
    result = CliRunner().invoke(evaldesk, command.split(), catch_exceptions=False)
    assert result.exit_code in (0, 1, 3), (command, result.output)
assert "anthropic" not in sys.modules
"""

COMMANDS = [
    "lint suite",
    "runs",
    "show candidate c1",
    "diff first candidate",
    "gate suite --run candidate",
    "report candidate --html report.html",
    "queue suite polite",
    "label candidate c1 polite fail",
    "calibrate suite polite",
    "decide candidate c1 accept",
    "export candidate -o runs.bundle",
    "import bundle runs.bundle",
    "approve candidate --reason fine --with-outputs",
    "import run rows.jsonl --suite suite --name imported",
    "log",
    "verify",
    "prune",
]


def test_opening_importing_reviewing_and_approving_run_nothing(project):
    checks = [{"contains": "ok"}, {"python": "judge.py:passes"}]
    folder = scripted_suite(cases=2, checks=checks)
    with (folder / "judge.py").open("a") as judge:
        judge.write("\nopen('../ran', 'w').close()\ndef passes(*_):\n    return True\n")
    run_and_approve(project, folder, name="first")
    reply(folder, c1="no")
    run(project, folder, name="candidate")
    Path("ran").unlink()
    Path("rows.jsonl").write_text('{"id": "c0", "output": "ok"}\n{"id": "c1", "output": "ok"}')

    arguments = [sys.executable, "-c", WATCHED, json.dumps(COMMANDS), Path(__file__).parents[1]]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not Path("ran").exists()


def test_the_library_and_the_help_import_nothing_heavy():
    script = "import sys, evaldesk, evaldesk_cli.main, evaldesk_cli.runs, evaldesk_cli.diff; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"textual", "rich", "anthropic", "pydantic", "sqlite_utils"} & set(loaded)
