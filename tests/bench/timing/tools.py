"""The same work for each tool: one target call, three checks and one verdict a case, or an echo and the checks."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from typing import NamedTuple

RUBRIC = "The reply resolves the request and gives a ticket id."
MODEL = "claude-haiku-4-5"


class Work(NamedTuple):
    title: str
    cases: int
    concurrency: int
    latency_ms: int = 0
    cached: bool = False
    echo: bool = False
    agent: str | None = None
    """The source of an echo that does more. The peers have no set-up for it."""


class Evaldesk:
    name, caches, echoes = "evaldesk", True, True

    def start(self, place):
        return place.evaldesk("--help")

    def run(self, place, work):
        checks = [{"contains": "answer"}, {"regex": r"T-\d{5}"}, {"is_json": True}]
        model = {"anthropic": {"model": MODEL, "max_tokens": 1024}}
        rest = {"target": model, "judge": model, "rubrics": "resolves"}
        rest = {"target": {"python": "agent.py:answer"}} if work.echo else rest
        place.write("suite.yaml", json.dumps({"name": "bench", "cases": "cases.jsonl", "checks": checks, **rest}))
        place.write("rubrics/resolves.yaml", f"question: {RUBRIC}\n")
        place.write("agent.py", work.agent or "def answer(text):\n    return text\n")
        at_once = f" --concurrency {work.concurrency}" if work.agent or not work.echo else ""
        return place.evaldesk(f"run .{at_once}{' --reuse' if work.cached else ''}")

    def passed(self, place, printed):
        """Counted in the ledger, to show that all of it was saved."""
        with closing(sqlite3.connect(place.folder / ".evaldesk/ledger.db")) as ledger:
            return ledger.execute(
                "select count(*) from (select 1 from scores where run = (select id from runs order by started_at desc) "
                "group by case_id having count(*) >= 3 and sum(verdict != 'pass') = 0)"
            ).fetchone()[0]


class Script:
    def __init__(self, python, script):
        self.python, self.script = python, script

    def passed(self, place, printed):
        return int(re.search(r"passed (\d+)", printed)[1])


class BareSdk(Script):
    name, caches, echoes = "bare SDK", False, False

    def start(self, place):
        return place.time(self.python, "-c", "import anthropic")

    def run(self, place, work):
        return place.time(self.python, self.script, "w3", str(work.concurrency), "aiohttp-post")


class PydanticEvals(Script):
    name, caches, echoes = "pydantic-evals", False, True

    def start(self, place):
        return place.time(self.python, "-c", "import pydantic_evals")

    def run(self, place, work):
        return place.time(self.python, self.script, "w6" if work.echo else "w3", str(work.concurrency), "lean")


class Promptfoo:
    name, caches, echoes = "promptfoo", True, True

    def __init__(self, program, setups):
        self.program, self.setups = program, setups

    def start(self, place):
        return place.time(self.program, "--help")

    def run(self, place, work):
        # It looks for its tests beside its configuration.
        setup = f"promptfoo{'-cached' * work.cached}{'-echo' * work.echo}.yaml"
        place.write(setup, (self.setups / setup).read_text())
        options = ["-j", str(work.concurrency), "--no-table", "--no-progress-bar", *["--no-cache"] * (not work.cached)]
        return place.time(self.program, "eval", "-c", setup, *options)

    def passed(self, place, printed):
        """Counted in its database, since a large run can end without printing its summary."""
        with closing(sqlite3.connect(place.folder / ".home/.promptfoo/promptfoo.db")) as results:
            return results.execute(
                "select sum(success) from eval_results where eval_id = (select id from evals order by created_at desc)"
            ).fetchone()[0]


class Inspect:
    name, caches, echoes = "Inspect", True, True

    def __init__(self, python, setups):
        self.python, self.program, self.setups = python, python.with_name("inspect"), setups

    def start(self, place):
        return place.time(self.program, "--help")

    def run(self, place, work):
        # It looks for its cases beside its task.
        place.write("task.py", (self.setups / "inspect_task.py").read_text())
        at_once = str(work.concurrency)
        task = ["task.py@echo"] if work.echo else ["task.py@suite", "--model", f"anthropic/{MODEL}"]
        options = ["--max-connections", at_once, "--max-samples", at_once, "--display", "none", "--no-log-realtime"]
        return place.time(self.program, "eval", *task, *options, *["--cache", "1W"] * work.cached)

    def passed(self, place, printed):
        newest = max((place.folder / "logs").glob("*.eval"))
        results = json.loads(place.time(self.program, "log", "dump", "--header-only", newest).printed)["results"]
        return round(results["completed_samples"] * min(s["metrics"]["accuracy"]["value"] for s in results["scores"]))


def chosen_tools(setups, options):
    tools = [Evaldesk(), BareSdk(sys.executable, setups / "bare_sdk.py")]
    if options.promptfoo:
        tools.append(Promptfoo(options.promptfoo.absolute(), setups))
    if options.peer_python:
        python = options.peer_python.absolute()
        tools += [PydanticEvals(python, setups / "pydantic_evals_run.py"), Inspect(python, setups)]
    return tools
