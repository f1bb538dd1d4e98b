"""Conversations, on every live kind of target."""

import json
import sys

import pytest

from evaldesk.comparison.differences import is_unwatched
from evaldesk.provenance.staleness import changes_since
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.transcripts import Message, ToolCall, ToolResult
from evaldesk.workflows.runs.estimate import estimate_run
from evaldesk.workflows.runs.sampling import RunOptions, deepen_run, resume_run
from support.model_server import Raw, fault, says, uses
from support.running import CALL_COST, MODEL, answers, samples, suite_of, tally
from support.suites import run, write

AGENT = """
import json, sys

def whole(input):
    return "ok " + "+".join(message["content"] for message in input["messages"] if message["role"] == "user")

async def newest(input, session):
    assert session["messages"][-1] == {"role": "user", "content": input}
    session.setdefault("heard", []).append(input)
    if input == "crash":
        raise ValueError("lost the thread")
    return "" if input == "hush" else "ok " + "+".join(session["heard"])

def echoing(input, session):
    call = {"role": "assistant", "tool_calls": [{"name": "find", "arguments": {"id": 1}}]}
    history = session.setdefault("history", [{"role": "system", "content": "Be brief."}])
    history += [{"role": "user", "content": f"Customer: {input}"}, call, {"role": "tool", "content": "paid"}]
    history.append({"role": "assistant", "content": "ok"})
    usage = {"input_tokens": 1000, "output_tokens": 100}
    return {"output": "ok", "messages": history, "context": [input], "usage": usage, "model": "claude-haiku-5-5"}

def priced(input):
    said = input["messages"][-1]["content"]
    return "ok" if said == "unpriced" else {"output": "ok", "cost": float(said)}

def user(goal, messages):
    return {"broken": 7, "mute": None}.get(goal, goal if len(messages) < 6 else None)

if __name__ == "__main__":
    print(whole(json.load(sys.stdin)))
"""
FUNCTION = {"python": "agent.py:user"}
CLAUDE = {"anthropic": {"model": MODEL}}


def talking(target, *turns, **settings):
    target = {"python": f"agent.py:{target}"} if isinstance(target, str) else target
    folder = suite_of(target, 1, {"agent.py": AGENT}, **settings)
    suite = json.loads((folder / "suite.yaml").read_text())
    return write(folder, {"suite.yaml": suite | {"cases": [{"id": "talk", "turns": turns}]}})


def said(answer):
    return [turn.text for turn in answer.transcript.turns if isinstance(turn, Message)]


@pytest.mark.parametrize("kind", ["whole", "newest", "command", "http", "anthropic", "openai"])
def test_every_kind_of_target_holds_a_scripted_and_simulated_conversation(project, model_server, kind):
    def heard(messages):
        return "ok " + "+".join(message["content"] for message in messages if message["role"] == "user")

    model_server.on_target = lambda call: says(heard(call.body["messages"]))
    model_server.on_other = lambda call: Raw(200, heard(call.body["messages"]))
    targets = {
        "command": {"command": [sys.executable, "agent.py"]},
        "http": {"http": f"{model_server.url}/agent"},
        "anthropic": CLAUDE,
        "openai": {"openai": {"model": MODEL, "api": "chat"}},
    }
    turns = {"user": "a", "checks": [{"equals": "ok a"}]}, {"simulate": "b"}, "c"
    made = run(project, talking(targets.get(kind, kind), *turns, simulator=FUNCTION, repeats=2, concurrency=2))
    assert tally(made) == (2, 0, 0)
    for answer in answers(project, made):
        assert said(answer) == ["a", "ok a", "b", "ok a+b", "b", "ok a+b+b", "c", "ok a+b+b+c"]


def test_history_that_comes_back_with_each_reply_counts_once(project):
    made = run(project, talking("echoing", "yes", {"user": "yes", "checks": [{"tool_count": 1}]}))
    (answer,) = answers(project, made)
    steps = [Message("user", "yes"), ToolCall("find", {"id": 1}), ToolResult("", "paid"), Message("assistant", "ok")]
    assert list(answer.transcript.turns) == [Message("system", "Be brief."), *steps, *steps]
    assert answer.transcript.turns[1].extra["prompt"] == "Customer: yes"
    assert (tally(made), len(answer.tool_calls), answer.context) == ((1, 0, 0), 2, ["yes", "yes"])
    assert (answer.usage["input_tokens"], answer.cost, made.progress.cost) == pytest.approx(
        (2000, *[2 * CALL_COST] * 2)
    )


def test_a_crash_ends_the_conversation_and_keeps_what_was_said(project):
    made = run(project, talking("newest", "a", "crash", "never"))
    (answer,) = answers(project, made)
    assert (tally(made), said(answer)) == ((0, 1, 0), ["a", "ok a", "crash"])


def test_a_silent_reply_fails_though_the_conversation_goes_on(project):
    assert tally(run(project, talking("newest", "hush", "b"))) == (0, 1, 0)


def test_a_model_gets_back_its_calls_and_their_results(project, model_server):
    model_server.script(uses("find", id=1), says("Which?"), uses("hand_over"), says("ok"))
    tools = [{"name": "find", "result": "paid"}, {"name": "hand_over"}]
    made = run(project, talking({"anthropic": {"model": MODEL, "tools": tools}}, "a", "b", "c"))
    (answer,) = answers(project, made)
    last = json.dumps(model_server.calls[-1].body["messages"])
    assert ("paid" in last, "hand_over" in last) == (True, False)
    assert [call["name"] for call in answer.tool_calls] == ["find", "hand_over"]
    assert sum(isinstance(turn, ToolResult) for turn in answer.transcript.turns) == 1


def test_the_judges_model_plays_the_user_at_a_cost_of_its_own(project, model_server):
    model_server.script(says("Order 102."), says("Thanks. [DONE]"))
    made = run(project, talking("echoing", {"simulate": "You mean order 102."}, judge=CLAUDE))
    (answer,) = answers(project, made)
    assert said(answer)[1:] == ["Order 102.", "ok", "Thanks.", "ok"]
    assert "You mean order 102." in json.dumps(model_server.calls[0].body["system"])
    assert made.progress.costs == pytest.approx({"target": 2 * CALL_COST, "simulator": 2 * CALL_COST})
    assert answer.cost == pytest.approx(2 * CALL_COST)


@pytest.mark.parametrize(("last", "cost"), [("0.25", 0.75), ("0.0", 0.5), ("unpriced", None)])
def test_a_conversations_cost_is_unknown_if_one_replys_is(project, last, cost):
    assert answers(project, run(project, talking("priced", "0.5", last)))[0].cost == cost


def test_a_simulated_user_stops_at_its_limit_and_sees_no_secret(project, model_server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-made-up-token")
    model_server.on_target = lambda call: says("More.")
    made = run(project, talking("newest", "a-made-up-token", {"simulate": "Go on.", "max_turns": 2}, simulator=CLAUDE))
    assert (len(model_server.calls), '"max_turns"' in answers(project, made)[0].log) == (2, True)
    assert not any("a-made-up-token" in call.text for call in model_server.calls)


@pytest.mark.parametrize("reply", [fault(400), says(""), says("I will not", stop_reason="refusal")])
def test_a_simulators_fault_is_an_error_that_resuming_mends(project, model_server, reply):
    model_server.script(reply, says("[DONE]"))
    made = run(project, talking("newest", "a", {"simulate": "Go on."}, simulator=CLAUDE))
    assert tally(made) == (0, 0, 1)
    assert tally(resume_run(project, made)) == (1, 0, 0)


@pytest.mark.parametrize("goal", ["broken", "mute"])
def test_a_python_simulator_that_gives_no_words_makes_an_error(project, goal):
    assert tally(run(project, talking("newest", {"simulate": goal}, simulator=FUNCTION))) == (0, 0, 1)


def test_conversations_are_deepened_and_reused_until_a_turn_or_the_simulator_changes(project):
    first = run(project, folder := talking("newest", "a", {"simulate": "b"}, simulator=FUNCTION))
    assert [len(said(s.answer)) for s in samples(project, deepen_run(project, first, 3))] == [6, 6, 6]
    assert run(project, folder, reuse=True).progress.target_calls == 0
    assert run(
        project, talking("newest", "a", "c", {"simulate": "b"}, simulator=FUNCTION), reuse=True
    ).progress.target_calls
    other = project.load_suite(talking("newest", "a", {"simulate": "b"}, simulator=CLAUDE))
    assert changes_since(first, other) == ["the target's simulator"]


@pytest.mark.parametrize("sources", [[], ["agent.py"]])
def test_a_simulators_files_show_nothing_of_a_service(project, model_server, sources):
    model_server.on_other = lambda call: Raw(200, "ok")
    target = {"http": f"{model_server.url}/agent", "sources": sources}
    assert is_unwatched(run(project, talking(target, {"simulate": "b"}, simulator=FUNCTION))) == (not sources)


def test_the_budget_counts_the_simulator(project, model_server):
    model_server.on_target = lambda call: says("More.")
    folder = talking("newest", {"simulate": "Go on.", "max_turns": 2}, simulator=CLAUDE, repeats=9)
    made = run(project, folder, budget=5 * CALL_COST)
    assert (made.over_budget, made.progress.done) == (True, 3)


def test_an_estimate_counts_every_turn(project):
    suite = project.load_suite(talking(CLAUDE, "a", {"simulate": "b", "max_turns": 3}, simulator=CLAUDE, repeats=2))
    estimate = estimate_run(project, suite, RunOptions())
    assert (estimate.target.calls, estimate.simulator.calls) == (8, 6)
    assert estimate.cost == pytest.approx(estimate.target.cost + estimate.simulator.cost)
    assert estimate.simulator.cost > 0


def test_a_conversation_keeps_its_place_between_batches(project, model_server):
    model_server.on_target = lambda call: says("ok" if call.batched else "More.")
    made = run(project, talking(CLAUDE, "a", {"simulate": "b", "max_turns": 2}, simulator=CLAUDE), batch=True)
    assert said(answers(project, made)[0]) == ["a", "ok", "More.", "ok", "More.", "ok"]
    assert [call.batched for call in model_server.calls] == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("turn", "problem"),
    [
        ({"simulate": "b"}, 'needs a "simulator"'),
        ({"user": "a", "simulate": "b"}, "either"),
        ({"user": "a", "max_turns": 2}, 'goes with "simulate"'),
        ({"usr": "a"}, "user"),
    ],
)
def test_a_mistake_in_a_turn_is_refused_with_its_line(project, turn, problem):
    with pytest.raises(EvaldeskError, match=rf"suite.yaml, line \d+.*{problem}"):
        project.load_suite(talking("newest", turn))


def test_a_built_in_rubric_needs_no_file_and_the_simulators_model_judges_it(project, model_server):
    folder = talking("echoing", "Hello", simulator=CLAUDE, rubrics=["groundedness"])
    made = run(project, folder)
    assert (made.provenance.rubrics.keys(), made.progress.judge_calls) == ({"groundedness"}, 1)
    assert model_server.calls[0].body["model"] == MODEL

    write(folder, {"rubrics/groundedness.yaml": {"question": "Is it ours?"}})
    assert [rubric.question for rubric in project.load_suite(folder).rubrics.values()] == ["Is it ours?"]
