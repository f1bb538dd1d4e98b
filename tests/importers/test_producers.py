from pathlib import Path

import pytest

from evaldesk.importers.traces import read_traffic
from evaldesk.records.errors import EvaldeskError

FOLDER = Path(__file__).parent / "producers"
GPT = {"input_tokens": 400, "cache_read_input_tokens": 1600, "output_tokens": 40}
USUAL = {
    "input": "Where is order 81?",
    "output": "Order 81 has shipped.",
    "tool_calls": [{"name": "get_order", "arguments": {"id": 81}}],
    "model": "gpt-4o",
    "usage": GPT,
    "cost": pytest.approx(0.0034),
    "failure": None,
    "outage": None,
}
CLAUDE = {
    "model": "claude-sonnet-4-6",
    "usage": GPT | {"input_tokens": 200, "cache_creation_input_tokens": 200},
    "cost": pytest.approx(0.00243),
}
UNCACHED = {"usage": {"input_tokens": 2000, "output_tokens": 40}, "cost": pytest.approx(0.0054)}
DIFFERENT = {
    "pydanticai-chat-typed": {"output": '{"status":"shipped"}'},
    "otelv2-chat": UNCACHED,
    "otelv2-chat-latest": UNCACHED,
    "openinference-chat-guard": {
        "usage": {name: count * 3 // 2 for name, count in GPT.items()},
        "cost": pytest.approx(0.003502),
    },
}
ANSWERED = sorted(path for path in FOLDER.glob("*.json*") if not path.stem.endswith(("429", "sdk-claude")))


@pytest.mark.parametrize("path", ANSWERED, ids=lambda path: path.stem)
def test_every_producer_gives_the_same_trace(path):
    (row,) = read_traffic(path, {}).rows
    wanted = USUAL | (CLAUDE if "claude" in path.stem else {}) | DIFFERENT.get(path.stem, {})
    assert {name: row.get(name) for name in wanted} == wanted
    said = [(message["role"], message["content"]) for message in row["messages"] if message["role"] != "system"]
    assert said == [("user", row["input"]), ("assistant", ""), ("tool", "shipped"), ("assistant", row["output"])]
    assert row["time"] > 1.79e9


def test_a_rate_limit_is_an_outage():
    (row,) = read_traffic(FOLDER / "openinference-chat-429.jsonl", {}).rows
    assert ("429" in row["outage"], row.get("failure")) == (True, None)


def test_spans_without_content_are_refused():
    with pytest.raises(EvaldeskError, match="no message text"):
        read_traffic(FOLDER / "anthropicsdk-claude.jsonl", {})
