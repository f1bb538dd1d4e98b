import re
import subprocess
import sys
from pathlib import Path

import pytest

from evaldesk import EvaldeskError, compare, gate, run
from support.suites import reply, run_and_approve, scripted_suite


def test_run_compare_and_gate(project):
    folder = scripted_suite()
    before = run_and_approve(project, folder)
    assert gate(folder)
    reply(folder, c1="no")
    after = run(folder, name="after", repeats=2)
    assert after.pass_rate == pytest.approx(5 / 6)
    assert compare(before, "latest").by_id["c1"].move.state == "regressed"
    result = gate(folder, after)
    assert (bool(result), result.outcome, result.reasons[0].cases) == (False, "review", ("c1",))
    assert "1 case regressed: c1" in str(result)


def test_bad_arguments_are_errors():
    with pytest.raises(EvaldeskError, match="repeats"):
        run(scripted_suite(), repeats=0)
    with pytest.raises(EvaldeskError, match="no run"):
        gate("suite", "unknown")
    with pytest.raises(EvaldeskError, match="leave out name, repeats"):
        gate("suite", "latest", repeats=10)


async def test_it_works_inside_a_running_event_loop():
    assert gate(scripted_suite()).run.status == "complete"


def test_importing_the_package_imports_nothing_else():
    script = "import sys, evaldesk; print([name for name in sys.modules if name.startswith('evaldesk.')])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_manuals_tests_pass_under_pytest(project, cli):
    cli("init", "suites/support")
    run_and_approve(project, "suites/support", name="main")
    manual = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")
    Path("test_agent.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "test_agent.py"], capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
