"""The same work for each tool, and how to count its passes."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from timing.setups.shop import MODEL, POLICY, TURNS

RUBRIC = "The reply resolves the request and gives a ticket id."
SETUPS = Path(__file__).with_name("setups")
ECHO = "def answer(text):\n    return text\n"
CALLS = {"model": 2, "cached": 2, "echo": 0, "agent": 0, "conversation": 3 * TURNS}
"""Each kind of work, with its calls to the model for one case.

A model's case is an answer, three checks and a verdict; a cached one has been run before. An echo and an agent have
only the checks. Each turn of a conversation is the simulated user's words, a tool call and a reply.
"""


class Work(NamedTuple):
    title: str
    kind: str
    cases: int
    concurrency: int
    latency_ms: int = 0
    agent: str = ECHO


def copy_setups(place, *names):
    for name in names:
        place.write(name, (SETUPS / name).read_text())


class Evaldesk:
    name, kinds = "evaldesk", CALLS.keys()

    def start(self, place):
        return place.evaldesk("--help")

    def run(self, place, work):
        model = {"model": MODEL, "max_tokens": 1024}
        checks = [{"contains": "answer"}, {"regex": r"T-\d{5}"}, {"is_json": True}]
        suite = {"name": "bench", "cases": "cases.jsonl", "checks": checks}
        if work.kind == "conversation":
            suite |= self._conversations(place, model)
        elif CALLS[work.kind]:
            suite |= {"target": {"anthropic": model}, "judge": {"anthropic": model}, "rubrics": "resolves"}
            place.write("rubrics/resolves.yaml", f"question: {RUBRIC}\n")
        else:
            suite["target"] = {"python": "agent.py:answer"}
            place.write("agent.py", work.agent)
        place.write("suite.yaml", json.dumps(suite))
        at_once = "" if work.kind == "echo" else f" --concurrency {work.concurrency}"
        return place.evaldesk(f"run .{at_once}{' --reuse' if work.kind == 'cached' else ''}")

    def _conversations(self, place, model):
        copy_setups(place, "shop.py")
        rows = map(json.loads, (place.folder / "cases.jsonl").read_text().splitlines())
        cases = ({"id": row["id"], "turns": [{"simulate": row["input"], "max_turns": TURNS}]} for row in rows)
        place.write_lines("conversations.jsonl", cases)
        schema = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
        tool = {"name": "find_order", "description": "Look up an order.", "input_schema": schema}
        return {
            "target": {"anthropic": model | {"system": POLICY, "tools": [tool | {"python": "shop.py:find_order"}]}},
            "simulator": {"anthropic": model},
            "cases": "conversations.jsonl",
            "checks": [{"contains": "shipped"}, {"tool_count": TURNS}],
        }

    def passed(self, place, printed):
        """Counted in the ledger, to show that all of it was saved."""
        with closing(sqlite3.connect(place.folder / ".evaldesk/local/ledger.db")) as ledger:
            return ledger.execute(
                "select count(*) from cases where run = (select id from runs order by started_at desc) "
                "and json_array_length(scorers) = "
                "(select count(*) from scores where scores.run = cases.run and case_id = id and verdict = 'pass')"
            ).fetchone()[0]


class Script:
    def __init__(self, python, script):
        self.python, self.script = python, script

    def passed(self, place, printed):
        return int(re.search(r"passed (\d+)", printed)[1])


class BareSdk(Script):
    name, kinds = "bare SDK", ("model",)

    def start(self, place):
        return place.time(self.python, "-c", "import anthropic")

    def run(self, place, work):
        return place.time(self.python, self.script, "w3", str(work.concurrency), "aiohttp-post")


class PydanticEvals(Script):
    name, kinds = "pydantic-evals", ("model", "echo", "agent", "conversation")

    def start(self, place):
        return place.time(self.python, "-c", "import pydantic_evals")

    def run(self, place, work):
        at_once = str(work.concurrency)
        if work.kind in ("model", "echo"):
            return place.time(self.python, self.script, "w6" if work.kind == "echo" else "w3", at_once, "lean")
        script = "pydantic_evals_agent.py" if work.kind == "agent" else "pydantic_evals_conversations.py"
        copy_setups(place, script, "shop.py")
        place.write("agent.py", work.agent)
        return place.time(self.python, script, at_once)


class Promptfoo:
    """Its simulated user is a hosted service, so it holds no conversation here."""

    name, kinds = "promptfoo", ("model", "cached", "echo")

    def __init__(self, program, setups):
        self.program, self.setups = program, setups

    def start(self, place):
        return place.time(self.program, "--help")

    def run(self, place, work):
        # It looks for its tests beside its configuration.
        setup = "promptfoo.yaml" if work.kind == "model" else f"promptfoo-{work.kind}.yaml"
        place.write(setup, (self.setups / setup).read_text())
        options = ["-j", str(work.concurrency), "--no-table", "--no-progress-bar"]
        cache = [] if work.kind == "cached" else ["--no-cache"]
        return place.time(self.program, "eval", "-c", setup, *options, *cache)

    def passed(self, place, printed):
        """Counted in its database, since a large run can end without printing its summary."""
        with closing(sqlite3.connect(place.folder / ".home/.promptfoo/promptfoo.db")) as results:
            return results.execute(
                "select sum(success) from eval_results where eval_id = (select id from evals order by created_at desc)"
            ).fetchone()[0]


class Inspect:
    name, kinds = "Inspect", ("model", "cached", "echo", "conversation")

    def __init__(self, python, setups):
        self.python, self.program, self.setups = python, python.with_name("inspect"), setups

    def start(self, place):
        return place.time(self.program, "--help")

    def run(self, place, work):
        # It looks for its cases beside its task.
        setup = SETUPS / "inspect_conversations.py" if work.kind == "conversation" else self.setups / "inspect_task.py"
        place.write("task.py", setup.read_text())
        copy_setups(place, "shop.py")
        at_once = str(work.concurrency)
        task = ["task.py@echo"] if work.kind == "echo" else ["task.py@suite", "--model", f"anthropic/{MODEL}"]
        options = ["--max-connections", at_once, "--max-samples", at_once, "--display", "none", "--no-log-realtime"]
        cache = ["--cache", "1W"] if work.kind == "cached" else []
        return place.time(self.program, "eval", *task, *options, *cache)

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
    return [tool for tool in tools if tool.name not in options.without]
