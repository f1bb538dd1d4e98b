import json
import shutil
import subprocess
from pathlib import Path

import pytest

from evaldesk.ledger.upkeep import compact, size
from support.running import answers, python_suite
from support.suites import run, write

LONG = "All work and no play. " * 500
TALKER = """
def answer(input):
    system = {"role": "system", "content": "Be kind. " * 500}
    return {"output": "ok " + input, "messages": [system, {"role": "user", "content": input}]}
"""


def test_long_texts_are_kept_once_and_read_back_whole(project):
    folder = python_suite(TALKER, [LONG, "short"])
    runs = [run(project, folder, repeats=3) for _ in range(2)]
    assert [answer.output for answer in answers(project, runs[1])] == ["ok " + LONG] * 3 + ["ok short"] * 3
    assert all(answer.messages[0]["content"] == "Be kind. " * 500 for answer in answers(project, runs[1]))
    # The input, the output, the transcript and the system prompt.
    assert project.ledger.rows("select count(*), max(length(data)) < 200 from texts") == [(4, True)]


def test_a_short_text_that_spells_a_number_is_no_id(project):
    made = run(project, python_suite("def answer(input):\n    return input", [LONG, 1]))
    assert [answer.output for answer in answers(project, made)] == [LONG, 1]


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_the_manuals_query_reads_long_and_short_outputs(project):
    run(project, python_suite(TALKER, [LONG, "short"]))
    manual = (Path(__file__).parents[2] / "docs/ledger.md").read_text()
    query = manual.partition("```sql\n")[2].partition("```")[0]
    printed = subprocess.run(["sqlite3", "-json", project.ledger.path, query], capture_output=True, check=True).stdout
    assert [row["output"] for row in json.loads(printed)] == ["ok " + LONG, "ok short"]


def test_a_tau_bench_conversation_takes_4_kB(project, reference):
    data = reference / "data/taubench"
    system = {"role": "system", "content": (data / "system_prompt.txt").read_text()}
    rows = [json.loads(line) for line in (data / "airline_gpt-4o.jsonl").read_text().splitlines()]
    kept = [
        {
            "id": f"c{n}",
            "output": row["output"],
            "messages": [system, *row["messages"]],
            "tool_calls": row["tool_calls"],
        }
        for n, row in enumerate(rows)
    ]
    cases = [{"id": row["id"], "input": row["id"]} for row in kept]
    suite = {"target": {"recorded": "rows.json"}, "checks": [{"min_length": 1}], "cases": cases}
    folder = write("suite", {"suite.yaml": suite, "rows.json": kept})
    empty = size(project.ledger)
    run(project, folder)
    compact(project.ledger)
    assert len(json.dumps(kept)) / len(kept) > 15_000
    assert (size(project.ledger) - empty) / len(kept) < 4000
