"""The loopback model that promptfoo and evaldesk are compared on. Run this file to record promptfoo's verdicts.

    PYTHONPATH=tests python tests/support/promptfoo.py PATH_TO_PROMPTFOO [CONFIGURATION...]

promptfoo sends telemetry whatever it is told, so do that in a network namespace that has only loopback.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from support.model_server import KEY, ModelServer, Raw, says, verdict

CONFIGURATIONS = sorted((Path(__file__).parents[1] / "importers" / "promptfoo").glob("*/promptfooconfig.yaml"))


def serve(server):
    """Gives the environment in which either tool uses the server."""
    server.on_target, server.on_judge, server.on_other = _answer, _judge, _agent
    keys = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "AGENT_TOKEN": "made-up-token"}
    return keys | {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url, "AGENT_URL": server.url}


def _texts(value):
    if isinstance(value, list):
        return "".join(map(_texts, value))
    return _texts(value.get("content") or value.get("text") or "") if isinstance(value, dict) else value


def _messages(call):
    said = call.body.get("messages", call.body.get("input"))
    said = [{"role": "user", "content": said}] if isinstance(said, str) else said
    return [{"role": "system", "content": call.body.get("system") or call.body.get("instructions") or ""}, *said]


def _answer(call):
    """It repeats the user, unless the first word asks for something else."""
    messages = _messages(call)
    text, spoken = _texts(messages[-1]), [each for each in messages if each["role"] not in ("system", "developer")]
    if "«" in _texts(messages):
        return _grade_for_promptfoo(_texts(messages))
    replies = {
        "SHOUT": text.upper(),
        "LINE": f"{text}\n",
        "Reply:": text.removeprefix("Reply: "),
        "COUNT": str(len(spoken)),
        "SYSTEM": _texts([each for each in messages if each not in spoken]),
    }
    return says(replies.get(text.partition(" ")[0], text))


def _is_mentioned(text):
    """Each rubric asks for a «word», which a passing output repeats."""
    word = re.search("«(.+?)»", text)[1]
    return word in text.replace(f"«{word}»", "")


def _grade_for_promptfoo(text):
    holds = _is_mentioned(text)
    if "[Submission]" in text:
        return says("Y" if holds else "N")
    return says(json.dumps({"pass": holds, "score": float(holds), "reason": "Looked for it."}))


def _judge(call):
    text = _texts(_messages(call))
    return verdict(call, _is_mentioned(text) != ("Is it false" in text))


def _agent(call):
    return Raw(200, {"replies": [{"text": f"{call.body['locale']}: {call.body['message'].upper()}"}]})


def _record(promptfoo, config, environment, scratch):
    command = [
        promptfoo,
        "eval",
        "-c",
        config.name,
        "--no-cache",
        "--no-write",
        "--no-table",
        "-o",
        f"{scratch}/out.json",
    ]
    subprocess.run(command, cwd=config.parent, env=environment | {"PATH": os.environ["PATH"], "HOME": scratch})
    results = json.loads(Path(scratch, "out.json").read_text("utf-8"))["results"]["results"]
    columns = {}
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        outcome = ["pass", "fail", "error"][result["failureReason"]]
        columns.setdefault(result["promptIdx"], []).append(outcome)
    config.with_name("verdicts.txt").write_text("".join(" ".join(each) + "\n" for each in columns.values()))


if __name__ == "__main__":
    quiet = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    with ModelServer() as model:
        for each in [*map(Path, sys.argv[2:])] or CONFIGURATIONS:
            with TemporaryDirectory() as folder:
                _record(sys.argv[1], each, serve(model) | quiet, folder)
