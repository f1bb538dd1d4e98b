import shutil
import sys
from pathlib import Path

import pytest

from evaldesk.records.errors import StopRun
from support.running import answers, is_running, suite_of, tally, wait_until
from support.suites import run

NODE = """
const input = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.error("thinking");
console.log(JSON.stringify({output: `ok ${input.city}`, tool_calls: [{name: "find", arguments: input}]}));
"""


def shell_suite(script, cases=1, timeout=30):
    return suite_of({"command": "sh agent.sh", "timeout": timeout}, cases, {"agent.sh": script})


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_a_node_script(project):
    made = run(project, suite_of({"command": "node agent.js"}, [{"city": "Zürich"}], {"agent.js": NODE}))
    (answer,) = answers(project, made)
    assert (answer.output, answer.log) == ("ok Zürich", "thinking\n")
    assert answer.tool_calls == [{"name": "find", "arguments": {"city": "Zürich"}}]
    assert list(made.provenance.files) == ["agent.js"]


def test_input_is_json_and_never_reaches_a_shell(project):
    text = 'ok "$(touch made)" `touch made`\n; x'
    assert answers(project, run(project, suite_of({"command": "cat"}, [text])))[0].output == text
    assert not Path("suite/made").exists()


@pytest.mark.parametrize("printed", ["plain text", "1.10", "null", '{"a":  1.10}', "[1,2]", '"half'])
def test_other_output_stays_as_it_was_printed(project, printed):
    assert answers(project, run(project, suite_of({"command": ["echo", printed]})))[0].output == printed


def test_a_crash_fails_and_an_outage_errs(project):
    script = """
    case $(cat) in
      *0*) echo ok; echo broken >&2; exit 3;;
      *1*) echo '{"unavailable": "no quota"}'; exit 1;;
      *2*) printf 'ok \\377';;
    esac
    """
    made = run(project, shell_suite(script, 3))
    assert tally(made) == (1, 1, 1)
    assert answers(project, made)[0].failure == "The command ended with exit status 3.\nbroken"


def test_a_hang_times_out_and_takes_its_children_with_it(project):
    made = run(project, shell_suite("sleep 600 & echo $! > pid; wait", timeout=0.7))
    assert answers(project, made)[0].failure == "No answer within 0.7 seconds."
    wait_until(lambda: not is_running(Path("suite/pid").read_text().strip()))


def test_a_child_left_in_the_background_holds_nothing_up(project):
    assert tally(run(project, shell_suite("sleep 600 & echo ok"))) == (1, 0, 0)


def test_endless_output_is_cut_short(project, monkeypatch):
    monkeypatch.setattr("evaldesk.targets.command.MAX_REPLY_BYTES", 1 << 20)
    made = run(project, suite_of({"command": [sys.executable, "-c", "while True: print('ok' * 9)"]}))
    assert "limit of 1 MiB" in answers(project, made)[0].failure


def test_a_command_that_does_not_exist_stops_before_the_run(project):
    with pytest.raises(StopRun, match=r"Write \./agent\.sh"):
        run(project, suite_of({"command": "agent.sh"}, files={"agent.sh": ""}))


def test_a_missing_script_stops_the_run(project):
    with pytest.raises(StopRun, match=r'no "agnt\.sh"'):
        run(project, suite_of({"command": "sh agnt.sh"}, 1))


def test_a_signal_is_named(project):
    assert answers(project, run(project, shell_suite("kill -9 $$")))[0].failure == "The command was ended by signal 9."


def test_a_cost_that_is_not_reported_is_unknown(project):
    assert run(project, shell_suite("echo ok")).progress.known_cost is None
