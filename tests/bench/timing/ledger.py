"""What a real agent's conversation adds to the ledger, when it is new and when it is reused."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from timing.measure import Place, expect, print_header, print_row

AGENT = """\
import json
ANSWERS = json.load(open("../answers.json"))

def answer(input):
    return ANSWERS[input["number"]]
"""
SUITE = {
    "target": {"python": "agent.py:answer"},
    "checks": [{"min_length": 1}, {"not": {"contains": "Traceback"}}, {"not": {"regex": r"\d{16}"}}],
    "cases": "cases.jsonl",
}


def main(folder, options):
    data = Path(os.environ["EVALDESK_REFERENCE_DATA"]) / "data/taubench"
    system = {"role": "system", "content": (data / "system_prompt.txt").read_text()}
    rows = [json.loads(line) for line in (data / "airline_gpt-4o.jsonl").read_text().splitlines()]
    answers = [
        {"output": row["output"], "messages": [system, *row["messages"]], "tool_calls": row["tool_calls"]}
        for row in rows
    ]
    place = Place(folder / "project")
    cases = ({"id": f"{row['id']}-{row['trial']}", "input": {"number": n}} for n, row in enumerate(rows))
    place.write_lines("cases.jsonl", cases)
    place.write("../answers.json", json.dumps(answers))
    place.write("agent.py", AGENT)
    place.write("suite.yaml", json.dumps(SUITE))
    print_header(f"{len(rows)} tau-bench conversations, with three checks", "kB each")
    print_row("as JSON", f"{len(json.dumps(answers)) / len(rows) / 1000:.1f}")
    place.evaldesk("runs")
    # The reused run is made many times, since tables grow by whole pages.
    for title, command, runs in (("new", "run .", 1), ("reused", "run . --reuse", 20)):
        before = measure(place)
        for _ in range(runs):
            place.evaldesk(command)
        size, samples, reused = (now - then for now, then in zip(measure(place), before, strict=True))
        expect((samples, reused), (runs * len(rows), samples if "--reuse" in command else 0), f"{title} samples")
        print_row(f"in the ledger, {title}", f"{size / samples / 1000:.2f}")


def measure(place):
    """The ledger's bytes, as it grew and not compacted; its samples; and those that were reused."""
    with closing(sqlite3.connect(place.folder / ".evaldesk/local/ledger.db")) as ledger:
        return ledger.execute(
            "select (select page_count * page_size from pragma_page_count, pragma_page_size), "
            "count(*), count(details ->> 'reused') from samples"
        ).fetchone()
