"""Starting and running, side by side with the peers."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from timing.inputs import GATE_EXITS, reviewable
from timing.measure import Place, expect, print_header, print_row
from timing.tools import Work, chosen_tools

WAITS = "import anthropic, asyncio\nasync def answer(text):\n    await asyncio.sleep(1)\n    return text\n"
WORK = {
    "W2": Work("50 cases", 50, 32),
    "W3": Work("1,000 cases, 32 at once", 1000, 32),
    "W4": Work("1,000 cases, 200 ms, 64 at once", 1000, 64, latency_ms=200),
    "W5": Work("W3 with everything reused", 1000, 32, cached=True),
    "W6": Work("10,000 cases, echo target", 10_000, 32, echo=True),
    "W7": Work("500 cases, 50 at once, an agent that waits 1 s", 500, 50, echo=True, agent=WAITS),
}
WORKLOADS = ["W1", *WORK]
PATIENCE = 20
QUIET = dict.fromkeys(("PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE", "NO_COLOR"), "1")


def main(folder, options):
    bench = Path(os.environ["EVALDESK_REFERENCE_DATA"]).resolve() / "bench"
    tools, typical = chosen_tools(bench / "peers", options), partial(median_of, options.repeats)
    print_header("wall s / CPU s / MB", *(tool.name for tool in tools))
    if "W1" in options.workloads:
        print_row("W1 `--help` or import", *(typical(partial(t.start, Place(folder, **QUIET))) for t in tools))
        place = reviewable(folder / "small", 50, approved=True)
        for command in ("runs", "diff old new", "gate shop --run new"):
            used = typical(partial(place.evaldesk, command, GATE_EXITS))
            print_row(f"W1 `{command}`, 50 cases", used, *[""] * len(tools[1:]))
    with stub(bench / "stub_api.py") as address:
        for name in filter(WORK.get, options.workloads):
            work = WORK[name]
            print_row(f"{name} {work.title}", *(cell(tool, work, folder, address, typical) for tool in tools))


def cell(tool, work, folder, address, typical):
    if (work.cached and not tool.caches) or (work.echo and not tool.echoes) or (work.agent and tool.name != "evaldesk"):
        return ""

    def fresh():
        place = Place(folder, ANTHROPIC_API_KEY="made-up", ANTHROPIC_BASE_URL=address, **QUIET)
        inputs = [input_of(n, work) for n in range(work.cases)]
        place.write_lines("cases.jsonl", ({"id": f"c{n}", "input": text} for n, text in enumerate(inputs)))
        place.write_lines("tests.jsonl", ({"vars": {"input": text}} for text in inputs))
        return place

    def once(place, calls):
        ask(f"{address}/reset", {"latency_ms": work.latency_ms})
        used = tool.run(place, work)
        expect(tool.passed(place, used.printed), work.cases, f"{tool.name}, {work.title}, passes")
        made = ask(f"{address}/stats")["requests"]
        # A cache may share a verdict between the few answers that happen to be equal.
        expect(made, min(calls, max(made, calls * 99 // 100)), f"{tool.name}, {work.title}, calls")
        return used

    if not work.cached:
        return typical(lambda: once(fresh(), 0 if work.echo else 2 * work.cases))
    once(place := fresh(), 2 * work.cases)
    return typical(lambda: once(place, 0))


def input_of(n, work):
    if work.echo:
        return json.dumps({"answer": f"Order {n} is on its way.", "ticket": f"T-{n:05}"})
    return f"Order {n} has not arrived. Reply in JSON, with an answer and a ticket id."


def median_of(repeats, measure):
    runs = [measure()]
    while len(runs) < repeats and sum(run.wall for run in runs) < PATIENCE:
        runs.append(measure())
    return sorted(runs)[(len(runs) - 1) // 2]


@contextmanager
def stub(script):
    with subprocess.Popen([sys.executable, script, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def ask(url, body=None):
    with urlopen(url, body and json.dumps(body).encode()) as reply:
        return json.load(reply)
