"""Time the Compare screen in a real pseudo-terminal: the first useful screen, key to paint, and memory.

    python tests/bench/comparing.py FOLDER [CASES [OUTPUT_BYTES]] [--approved] [--beside-a-run]

FOLDER is filled on first use. Linux only: CPU time and memory come from /proc.
"""

import argparse
import fcntl
import os
import pty
import random
import select
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path
from statistics import median, quantiles

from evaldesk.ledger.cases import add_cases
from evaldesk.ledger.locks import working_on
from evaldesk.ledger.results import recount
from evaldesk.ledger.runs import save_run
from evaldesk.ledger.samples import save_samples
from evaldesk.records.cases import Case
from evaldesk.records.runs import Run
from evaldesk.records.samples import Answer, Sample, Score
from evaldesk.workflows.approve import approve, plan_approval
from evaldesk.workflows.project import Project

CHECK = "check:right@external"


def fill(project, name, cases, size, failing, pause=0.0):
    rng, run = random.Random(0), Run("bench", name)
    words = [f"word{rng.randrange(5000)}" + "\n" * (n % 40 == 39) for n in range(size // 9)]
    text = " ".join(name if n % 90 == 5 else word for n, word in enumerate(words))
    listed = [Case(f"case-{n}", f"question {n}", f"group-{n % 5}", scorers=frozenset([CHECK])) for n in range(cases)]
    run.provenance.corpus = project.load_suite(project.root / "bench").corpus
    with working_on(project.ledger, run.id):
        save_run(project.ledger, run)
        add_cases(project.ledger, run.id, listed)
        step = 20 if pause else 5000
        for start in range(0, cases, step):
            samples = [
                Sample(case.id, 0, "planned", Answer(f"answer-{n}-here {text}"), f"{name}{n}", [Score(CHECK, verdict)])
                for n, case in enumerate(listed[start : start + step], start)
                for verdict in ["fail" if n < failing else "pass"]
            ]
            save_samples(project.ledger, run, samples)
            time.sleep(pause)
        run.status = "complete"
        recount(project.ledger, run)
        save_run(project.ledger, run)
    return run


class Terminal:
    def __init__(self, folder):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "EVALDESK_REVIEWER": "reviewer"}
        command = [sys.executable, "-m", "evaldesk_cli"]
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, cwd=folder, env=environment)

    def time(self, key, *texts):
        """Seconds of wall and of CPU time until each text has been painted."""
        start, used, seen, times = time.perf_counter(), self.cpu(), b"", []
        os.write(self.master, key.encode())
        for text in texts:
            while text.encode() not in seen:
                if not select.select([self.master], [], [], 60)[0]:
                    raise TimeoutError(text)
                seen += os.read(self.master, 1 << 16)
            times.append((time.perf_counter() - start, self.cpu() - used))
        return times

    def rest(self, seconds):
        end = time.monotonic() + seconds
        while select.select([self.master], [], [], max(0, end - time.monotonic()))[0]:
            os.read(self.master, 1 << 16)

    def cpu(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def peak_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def report(what, times):
    for kind, values in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
        print(f"{what}, {kind}: median {1000 * median(values):.0f} ms, p95 {1000 * quantiles(values, n=20)[-1]:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", type=int, nargs="?", default=50)
    parser.add_argument("size", type=int, nargs="?", default=300)
    parser.add_argument("--approved", action="store_true", help="compare with baseline.json, not the run before")
    parser.add_argument("--beside-a-run", action="store_true")
    options = parser.parse_args()
    project = Project(options.folder)
    if not project.ledger.path.exists():
        (project.root / "bench").mkdir(parents=True)
        (project.root / "bench/suite.yaml").write_text("checks: [{name: right, external: right}]\n")
        old = fill(project, "old", options.cases, options.size, 0)
        if options.approved:
            approve(project, plan_approval(project, old), "a benchmark", by="reviewer")
        fill(project, "new", options.cases, options.size, max(50, options.cases // 20))
    with project.ledger.transaction():
        project.ledger.write("delete from decisions", [()])
        project.ledger.write("delete from runs where name = 'beside'", [()])
    project.ledger.path.with_name("ledger.db-workstation.json").unlink(missing_ok=True)

    terminal = Terminal(options.folder)
    try:
        ((wall, cpu),) = terminal.time("", "answer-0-here")
        print(f"first useful screen: {wall:.2f} s wall, {cpu:.2f} s CPU")
        if options.beside_a_run:
            threading.Thread(target=fill, args=(project, "beside", 20_000, 300, 0, 0.05), daemon=True).start()
        terminal.rest(3)
        for key, first in (("j", 1), ("a", 21)):
            times = []
            for n in range(first, first + 20):
                times.append(terminal.time(key, f"{n + 1} of ", f"answer-{n}-here"))
                terminal.rest(0.15)
            report(f"{key}: the list", [each[0] for each in times])
            report(f"{key}: the case", [each[1] for each in times])
        print(f"peak memory: {terminal.peak_megabytes()} MB")
    finally:
        terminal.process.kill()


if __name__ == "__main__":
    main()
