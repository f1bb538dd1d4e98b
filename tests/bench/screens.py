"""CPU time of the Runs and Ledger screens on a long history: python tests/bench/screens.py [RUNS [LABELS]]."""

import asyncio
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

sys.path[0] = str(Path(__file__).parents[1])

from evaldesk.ledger.reviews import add_labels
from evaldesk.ledger.runs import save_run
from evaldesk.workflows.labelling import label
from evaldesk.workflows.overview import Watcher, history
from evaldesk.workflows.project import Project
from evaldesk.workflows.timeline import search, timeline
from support.suites import run_and_approve, scripted_suite
from support.workstation import workstation


def fill(project, runs, labels):
    first = run_and_approve(project, scripted_suite(project.root / "suite"))
    one = label(project, first, "c0", "polite", "pass")
    with project.ledger.transaction():
        for n in range(runs):
            summary = replace(first.summary, latency=1 + n % 7, cost=0.001 * (1 + n % 5))
            save_run(project.ledger, replace(first, id=f"r{n}", name=f"run-{n}", summary=summary))
    made = [replace(one, id=str(n), run=f"r{n % runs}", case_id=f"k{n}", evidence=str(n)) for n in range(labels)]
    add_labels(project.ledger, made)


def timed(title, work):
    start = time.process_time()
    result = work()
    print(f"{title:<28}{1000 * (time.process_time() - start):8.0f} ms")
    return result


async def keys(project):
    async with workstation(project) as desk:
        for screen, title in (("1", "Runs"), ("4", "Ledger")):
            await desk.press(screen)
            times = []
            for _ in range(15):
                start = time.thread_time()
                desk.app.simulate_key("j")
                await asyncio.sleep(0.15)
                times.append(time.thread_time() - start)
            print(f"{f'a cursor move in {title}':<28}{1000 * median(times):8.0f} ms")


def main(runs=1000, labels=100_000):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        fill(project, runs, labels)
        watcher = Watcher(project)
        watcher.look()
        timed("a look at the suites", watcher.look)
        timed("a suite's runs", lambda: history(project, "suite"))
        entries = timed("the timeline", lambda: timeline(project))
        timed("a search", lambda: search(entries, "k777"))
        asyncio.run(keys(project))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
