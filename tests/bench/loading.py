"""CPU seconds to load and check a suite: python tests/bench/loading.py [CASES]"""

import csv
import gc
import json
import sys
import tempfile
import time
from pathlib import Path

from evaldesk.records.samples import Answer
from evaldesk.scoring.checks import run_check
from evaldesk.suite.loading import load_suite

CHECKS = [{"is_json": True}, {"json_path": "$.kind", "one_of": ["book", "cancel"]}, {"max_length": 600}]


def write_suite(folder, suffix, size, own_checks):
    rows = [
        {"id": f"case-{n}", "group": f"group-{n % 5}", "input": f"Can I cancel order {n}, which shipped yesterday?"}
        | ({"mustContain": f"order {n}"} if own_checks else {})
        for n in range(size)
    ]
    with (folder / f"cases.{suffix}").open("w", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        elif suffix == "jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            file.writelines("- " + "\n  ".join(f"{key}: {value}" for key, value in row.items()) + "\n" for row in rows)
    (folder / "suite.yaml").write_text(json.dumps({"checks": CHECKS, "cases": f"cases.{suffix}"}))


def measure(folder):
    times, answer = [time.process_time()], Answer('{"kind": "cancel", "reply": "I cancelled order 1."}')
    suite = load_suite(folder)
    times.append(time.process_time())
    assert suite.corpus
    times.append(time.process_time())
    scores = [run_check(id, suite.checks[id], case, answer) for case in suite.cases for id in case.scorers]
    times.append(time.process_time())
    load, corpus, checks = (times[n + 1] - times[n] for n in range(3))
    return f"load {load:.2f}  corpus {corpus:.2f}  {len(scores):,} checks {checks:.2f}"


if __name__ == "__main__":
    gc.set_threshold(100_000, 20, 100)  # as the command does
    with tempfile.TemporaryDirectory() as name:
        write_suite(Path(name), "csv", 1, True)
        measure(Path(name))  # so that imports are not counted
        for own_checks in (False, True):
            for suffix in ("yaml", "jsonl", "csv"):
                write_suite(Path(name), suffix, int(sys.argv[1]) if sys.argv[1:] else 10_000, own_checks)
                print(f"{suffix:6}{'a check of its own' if own_checks else 'shared checks':20}{measure(Path(name))}")
