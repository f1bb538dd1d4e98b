"""The real frameworks on a loopback model. EVALDESK_FRAMEWORKS_PYTHON names an interpreter that has them."""

import json
import os

import pytest

from evaldesk.records.transcripts import Message, ToolResult
from support.model_server import fault, says, uses
from support.running import answers, python_suite, tally
from support.suites import run, write

PYTHON = os.environ.get("EVALDESK_FRAMEWORKS_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="EVALDESK_FRAMEWORKS_PYTHON is not set")

COMMON = '''
from pydantic import BaseModel

class Verdict(BaseModel):
    word: str

def find(order: int) -> str:
    """Look up an order."""
    return f"order {order} is paid"
'''
PYDANTIC_AI = """
from pydantic_ai import Agent
agent = Agent("MODEL", instructions="Be brief.", tools=[find])

async def answer(input, session):
    result = await agent.run(input, message_history=session.get("history"))
    session["history"] = result.all_messages()
    return result

def sync(input):
    return agent.run_sync(input)

async def typed(input):
    return await agent.run(input, output_type=Verdict)
"""
LANGGRAPH = """
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langgraph.checkpoint.memory import InMemorySaver
graph = create_agent("MODEL", [find], system_prompt="Be brief.", checkpointer=InMemorySaver())

async def answer(input, session):
    return await graph.ainvoke({"messages": [("user", input)]}, {"configurable": {"thread_id": session["id"]}})

def sync(input, session):
    return graph.invoke({"messages": session["messages"]}, {"configurable": {"thread_id": session["id"]}}, version="v2")

async def typed(input):
    return await create_agent("MODEL", [find], response_format=ToolStrategy(Verdict)).ainvoke({"messages": input})
"""
OPENAI_AGENTS = """
from agents import Agent, Runner, function_tool, set_tracing_disabled
set_tracing_disabled(True)
agent = Agent("shop", instructions="Be brief.", model="MODEL", tools=[function_tool(find)])

async def answer(input, session):
    result = await Runner.run(agent, [*session.get("history", []), {"role": "user", "content": input}])
    session["history"] = result.to_input_list()
    return result

def sync(input):
    return Runner.run_sync(agent, input)
"""
CLAUDE, GPT = "claude-haiku-5-5", "gpt-4o-mini"
PRICES = {CLAUDE: 0.00015, GPT: 0.00021}
AGENTS = pytest.mark.parametrize(
    ("source", "model"),
    [
        pytest.param(PYDANTIC_AI, f"anthropic:{CLAUDE}", id="pydantic-ai"),
        pytest.param(LANGGRAPH, f"anthropic:{CLAUDE}", id="langgraph-claude"),
        pytest.param(LANGGRAPH, f"openai:{GPT}", id="langgraph-openai"),
        pytest.param(OPENAI_AGENTS, GPT, id="openai-agents"),
    ],
)


def suite(source, model, function, cases, **settings):
    target = {"python": f"agent.py:{function}"}
    folder = python_suite(COMMON + source.replace("MODEL", model), 1, target=target, interpreter=PYTHON, **settings)
    return write(folder, {"suite.yaml": json.loads((folder / "suite.yaml").read_text()) | {"cases": cases}})


def find_then_answer(call):
    last = json.dumps((call.body.get("messages") or call.body["input"])[-1])
    return says("ok, paid") if "is paid" in last else uses("find", order=102)


@AGENTS
def test_a_conversation_comes_out_whole_and_priced_once(project, model_server, source, model):
    model_server.on_target = find_then_answer
    made = run(project, suite(source, model, "answer", [{"id": "a", "turns": ["Order 102?", "Again?"]}]))
    (answer,) = answers(project, made)
    assert (answer.failure, answer.outage, answer.output) == (None, None, "ok, paid")
    assert answer.tool_calls == [{"name": "find", "arguments": {"order": 102}}] * 2
    turns = answer.transcript.turns
    assert [turn for turn in turns if isinstance(turn, ToolResult)] == [ToolResult("find", "order 102 is paid")] * 2
    said = [turn.text for turn in turns if isinstance(turn, Message) and turn.role != "system"]
    assert said == ["Order 102?", "ok, paid", "Again?", "ok, paid"]
    assert answer.usage == {"input_tokens": 4000, "output_tokens": 400}
    assert answer.cost == pytest.approx(4 * PRICES[model.rpartition(":")[2]])


@AGENTS
def test_the_sync_calls_share_a_process(project, model_server, source, model):
    model_server.on_target = find_then_answer
    made = run(project, suite(source, model, "sync", [{"id": "a", "input": "Order 102?"}], repeats=24, concurrency=8))
    assert (tally(made), len(model_server.calls)) == ((24, 0, 0), 48)
    assert all(len(answer.tool_calls) == 1 for answer in answers(project, made))


@pytest.mark.parametrize(("source", "tool"), [(PYDANTIC_AI, "final_result"), (LANGGRAPH, "Verdict")], ids=["p", "l"])
def test_the_tool_that_carries_a_typed_output_is_no_call(project, model_server, source, tool):
    model_server.script(uses("find", order=102), uses(tool, word="ok"))
    made = run(project, suite(source, "anthropic:claude-haiku-4-5", "typed", [{"id": "a", "input": "Order 102?"}]))
    (answer,) = answers(project, made)
    assert (answer.failure, answer.output) == (None, {"word": "ok"})
    assert [call["name"] for call in answer.tool_calls] == ["find"]


HIDING = """
import os, openai, requests
from langchain_openai import ChatOpenAI

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
ASK = {
    "openai": lambda sent: openai.OpenAI(max_retries=0).responses.create(model="m", input=sent),
    "requests": lambda sent: requests.post(URL, json={"model": "m", "messages": sent}),
    "langchain": lambda sent: ChatOpenAI(model="m", max_retries=0).batch([sent, sent]),
}

def answer(input):
    try:
        ASK[input.split()[0]]([{"role": "user", "content": input}])
    finally:
        return "ok"
"""


def test_an_outage_that_the_agent_hides_is_seen_under_other_clients(project, model_server):
    model_server.on_target = lambda call: fault(503) if "down" in call.text else says("ok")
    inputs = [f"{client} {state}" for client in ("openai", "requests", "langchain") for state in ("up", "down")]
    made = run(project, python_suite(HIDING, inputs, interpreter=PYTHON, concurrency=6))
    assert [bool(answer.outage) for answer in answers(project, made)] == [False, True] * 3
