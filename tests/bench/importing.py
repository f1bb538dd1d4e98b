"""CPU time to import rows and traces, and to add cases: python tests/bench/importing.py [ROWS]"""

import gc
import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldesk.exchange.verdicts import Column
from evaldesk.workflows.import_cases import add_draft, draft_from_file
from evaldesk.workflows.import_run import ImportOptions, import_run
from evaldesk.workflows.import_traces import TraceOptions, import_traces
from evaldesk.workflows.project import Project


@contextmanager
def timed(title):
    start = time.process_time()
    yield
    print(f"{title}: {time.process_time() - start:.1f} s")


def main(count, root):
    project, path, suite = Project(root), root / "rows.jsonl", root / "live"
    with path.open("w") as file:
        for n in range(count):
            row = {"id": f"r{n}", "input": f"Where is order {n}?", "output": f"Order {n} is on its way. " * 8}
            print(json.dumps(row | {"ok": n % 7 > 0}), file=file)
    with timed(f"import run, {count:,} rows"):
        import_run(project, path, root / "recorded", ImportOptions(columns=[Column("check", "ok", "ok")]))
    suite.mkdir()
    (suite / "cases.jsonl").write_text('{"id": "first", "input": "Hello"}\n')
    (suite / "suite.yaml").write_text("checks: [{contains: way}]\ncases: cases.jsonl\n")
    with timed(f"import traces, {count:,} rows"):
        import_traces(project, path, project.load_suite(suite), TraceOptions())
    with timed(f"import cases, {count:,} rows"):
        add_draft(draft_from_file(path, suite, {}))


if __name__ == "__main__":
    gc.set_threshold(100_000, 20, 100)
    with TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000, Path(folder))
