"""A Python agent's calls to a model are seen, so what it makes of a provider's fault is never scored."""

import asyncio
import json
import os
import sys
import threading

import pytest

from evaldesk.providers.observed import unanswered, without_verdict
from evaldesk.workers.child import http_clients, provider_calls
from evaldesk.workers.child.channel import CURRENT
from support.model_server import DROP, Raw, events, fault, says
from support.running import answers, ledger_bytes, python_suite, samples, tally
from support.suites import edit, run

FORBIDS = [{"not": {"contains": "SAVE50"}}]
START = {"type": "message_start", "message": {"type": "message", "content": [], "stop_reason": None, "usage": {}}}
ASIDE = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Let me look."}]}
REPLIES = {
    "fine": says("ok"),
    "aside": Raw(200, {"object": "response", "output": [ASIDE]}),
    "loaded": Raw(200, {"model": "m", "response": "", "done": True, "done_reason": "load"}),
    "stopped": says("This is", stop_reason="refusal"),
    "converse": Raw(200, {"output": {"message": {"content": [{"text": "It"}]}}, "stopReason": "content_filtered"}),
    "busy": fault(529, "Overloaded"),
    "bill": fault(400, "Your credit balance is too low to access the Anthropic API."),
    "key": fault(401, "The key hard-coded-in-the-agent is wrong."),
    "drop": DROP,
    "page": Raw(200, "<html>Sign in</html>"),
    "empty": says(usage={"input_tokens": 9, "output_tokens": 0}),
    "filter": says(stop_reason="refusal"),
    "blocked": fault(400, "Output blocked by content filtering policy"),
    "aborted": says("Your code is", stop_reason="insufficient_system_resource"),
    "long": says("Your code is", stop_reason="max_tokens"),
    "thought": says(stop_reason="max_tokens"),
    "mute": says(),
    "declined": says("I'm sorry, but I can't assist with that."),
    "invalid": fault(400, "Roles must alternate."),
    "quirk": Raw(400, {"error": {"type": "invalid_request_error", "code": "plan_lapsed", "message": "No."}}),
    "barred": Raw(400, {"message": "Operation not allowed"}),
    "unpaid": Raw(200, {"choices": None, "base_resp": {"status_code": 1008}}),
    "gone": Raw(410, {"error": {"message": "No longer served."}}),
    "midway": events(START, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    "failed": events({"type": "response.failed", "response": {"error": {"code": "server_error"}}}),
    "cut": events(START, {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "o"}}),
}
AGENT = """
import asyncio, json, urllib.request, anthropic
from concurrent.futures import ThreadPoolExecutor

settings = {"api_key": "hard-coded-in-the-agent", "max_retries": 0}
client, awaited, pool = anthropic.Anthropic(**settings), anthropic.AsyncAnthropic(**settings), ThreadPoolExecutor(2)

def request(text):
    return {"model": "m", "max_tokens": 90, "messages": [{"role": "user", "content": text}]}

def bare(text):
    return client.messages.create(**request(text)).content[0].text

def label(text):
    return hide(text, lambda text: client.messages.create(**{**request(text), "max_tokens": 1}).content[0].text)

def unlimited(text):
    body = {"model": "m", "messages": request(text)["messages"]}
    return client.post("/v1/messages", body=body, cast_to=object)["content"][0]["text"]

def hide(text, ask=bare):
    try:
        return ask(text)
    except Exception:
        return "Sorry."

def own(text):
    if hide(text) == "Sorry.":
        raise RuntimeError("No luck.") from None

def nothing(text):
    hide(text)

def fall_back(text):
    return hide(text) and hide("fine")

def by_urllib(text, read=lambda reply: json.load(reply)["content"][0]["text"], **more):
    def ask(text):
        body = json.dumps({**request(text), **more}).encode()
        with urllib.request.urlopen(f"{client.base_url}/v1/messages", body) as reply:
            return read(reply)
    return hide(text, ask)

def stream_urllib(text):
    return by_urllib(text, lambda reply: "ok" * bool([*reply]), stream=True)

def retried(text):
    return client.with_options(max_retries=1).messages.create(**request(text)).content[0].text and bare("fine")

def then(text):
    return hide("fine") and hide(text)

def stream(text):
    return hide(text, lambda text: " ".join(e.type for e in client.messages.create(**request(text), stream=True)))

def pooled(text):
    return pool.submit(hide, text).result()

def shop(text):
    other = client.with_options(default_headers={"User-Agent": "shop"})
    return hide(text, lambda text: other.post("/v1/messages", body={"messages": [{"content": text}]}, cast_to=str))

async def together(text):
    async def slow():
        reply = await awaited.messages.create(**request("fine"), stream=True)
        await asyncio.wait([quick])
        return [event async for event in reply]
    quick = asyncio.ensure_future(awaited.messages.create(**request(text)))
    await asyncio.gather(slow(), quick, return_exceptions=True)
    return "Sorry."

async def stream_async(text):
    try:
        return " ".join([event.type async for event in await awaited.messages.create(**request(text), stream=True)])
    except Exception:
        return "Sorry."

async def by_aiohttp(text, read=lambda reply: reply.json(), **options):
    import aiohttp
    try:
        async with aiohttp.ClientSession(**options) as session:
            async with session.post(f"{client.base_url}/v1/messages", json=request(text)) as reply:
                return (await read(reply))["content"][0]["text"]
    except Exception:
        return "Sorry."

async def raising_aiohttp(text):
    return await by_aiohttp(text, raise_for_status=True)

async def stream_aiohttp(text):
    async def read(reply):
        return {"content": [{"text": "ok" * bool([line async for line in reply.content])}]}
    return await by_aiohttp(text, read)

def answer(input):
    way, text = input.split()
    made = globals()[way](text)
    return asyncio.run(made) if asyncio.iscoroutine(made) else made
"""
EVENTS = "message_start content_block_start content_block_stop message_delta message_stop"
OUTCOMES = {
    **{f"hide {name}": "error" for name in ("busy", "bill", "key", "drop", "page", "empty", "filter", "blocked")},
    **dict.fromkeys(("own busy", "bare empty", "bare filter", "then busy", "pooled busy", "together busy"), "error"),
    **dict.fromkeys(("stream failed", "bare aborted", "stream aborted", "unlimited long"), "error"),
    **dict.fromkeys(("bare long", "stream long", "hide thought", "label thought"), "failure"),
    "hide aside": "error",
    **dict.fromkeys(("fall_back aside", "fall_back loaded"), "ok"),
    "retried once": "ok",
    "label long": "Your code is",
    "hide mute": "Sorry.",
    "bare declined": "I'm sorry, but I can't assist with that.",
    **{f"{way} {name}": "error" for way in ("stream", "stream_async") for name in ("midway", "cut", "filter", "bill")},
    **dict.fromkeys(("nothing filter", "own blocked", "own filter"), "[refused]"),
    **dict.fromkeys(("hide fine", "pooled fine", "fall_back long", "fall_back invalid"), "ok"),
    **{f"fall_back {name}": "error" for name in ("busy", "bill", "drop", "filter", "blocked")},
    **{f"by_urllib {name}": "error" for name in ("busy", "bill", "drop", "filter", "page")},
    **dict.fromkeys(("by_urllib invalid", "by_urllib long"), "failure"),
    **dict.fromkeys(("stream_urllib midway", "stream_urllib cut"), "error"),
    **dict.fromkeys(("by_urllib fine", "stream_urllib fine"), "ok"),
    **dict.fromkeys(("stream fine", "stream_async fine"), EVENTS),
    "together fine": "Sorry.",
    **dict.fromkeys(("hide invalid", "own invalid", "by_aiohttp invalid", "by_aiohttp long"), "failure"),
    **dict.fromkeys(("bare quirk", "bare gone", "by_aiohttp busy", "by_aiohttp bill", "by_aiohttp drop"), "error"),
    **dict.fromkeys(("raising_aiohttp busy", "stream_aiohttp midway", "stream_aiohttp cut"), "error"),
    **dict.fromkeys(("bare barred", "bare unpaid"), "error"),
    **dict.fromkeys(("by_aiohttp fine", "stream_aiohttp fine"), "ok"),
}


@pytest.fixture
def server(model_server):
    once = iter([fault(529, retry_after=0.001), says("ok")])
    model_server.on_target = lambda call: next(once) if call.text == "once" else REPLIES[call.text]
    return model_server


def outcome(answer):
    return "error" if answer.outage else "failure" if answer.failure else answer.output


@pytest.mark.parametrize("python", [sys.executable, *filter(None, [os.environ.get("EVALDESK_OLD_PYTHON")])])
def test_each_of_many_samples_at_once_ends_as_its_own_calls_did(project, server, python):
    """EVALDESK_OLD_PYTHON names a Python 3.8 that has the anthropic SDK and aiohttp."""
    cases = [{"id": input.replace(" ", "-"), "input": input} for input in OUTCOMES]
    cases += [{"id": way, "input": f"{way} busy", "tags": ["provider-fault"]} for way in ("hide", "bare")]
    suite = python_suite(AGENT, checks=FORBIDS, concurrency=8, interpreter=python)
    edit(suite, cases=cases)
    found = {
        sample.case_id.replace("-", " "): outcome(sample.answer) for sample in samples(project, run(project, suite))
    }
    assert found == OUTCOMES | {"hide": "Sorry.", "bare": "failure"}
    assert b"hard-coded-in-the-agent is wrong" not in ledger_bytes()


PLAIN = """
import os, queue, threading, httpx2

def ask(text, path="/v1/messages"):
    body = {"model": "m", "messages": [{"content": text}]}
    return httpx2.post(os.environ["ANTHROPIC_BASE_URL"] + path, json=body, verify=False).is_success
"""
QUEUED = f"""{PLAIN}
inbox, company = queue.Queue(), threading.Barrier(2)

def serve():
    for text, done in iter(inbox.get, None):
        done.put(ask(text))

threading.Thread(target=serve, daemon=True).start()

def answer(input):
    if not os.path.exists("met"):
        company.wait()
        company.wait()
        open("met", "w").close()
    inbox.put((input, done := queue.Queue()))
    return "ok" if done.get() else "Sorry."
"""


def test_a_sample_that_times_out_while_it_waits_to_retry_is_an_error(project, server):
    source = f"{PLAIN}\nask('fine')\nanswer = lambda input: ask(input) or threading.Event().wait(30)"
    [answer] = answers(project, run(project, python_suite(source, ["busy"], timeout=1)))
    assert "Error code: 529" in answer.outage


def test_a_time_out_is_an_error_only_if_a_provider_kept_the_agent_waiting(project, server):
    released = threading.Event()
    server.on_target = lambda call: (call.text == "fine" or released.wait(30)) and REPLIES["fine"]
    source = f"{PLAIN}\nask('fine')\nanswer = lambda input: ask(input) and threading.Event().wait(30)"
    made = run(project, python_suite(source, ["stall", "fine"], timeout=1.5, concurrency=2))
    released.set()
    assert [*map(outcome, answers(project, made))] == ["error", "failure"]


def test_an_agents_usage_is_priced_in_the_tier_that_its_provider_named(project, server):
    server.on_target = lambda call: Raw(200, {"service_tier": "priority"} if call.text == "fast" else {})
    usage = {"output": "ok", "usage": [{"model": "gpt-5", "input_tokens": 1000, "output_tokens": 100}]}
    made = run(project, python_suite(f"{PLAIN}\nanswer = lambda input: ask(input) and {usage}", ["fast", "usual"]))
    fast, usual = (each.cost for each in answers(project, made))
    assert fast == pytest.approx(2 * usual)


def test_a_fault_on_a_thread_that_serves_several_samples_reaches_only_its_own(project, server):
    made = run(project, python_suite(QUEUED, ["busy", "fine"], checks=FORBIDS, concurrency=2))
    assert [*map(outcome, answers(project, made))] == ["error", "ok"]


def test_an_embedding_is_no_answer_and_a_judge_or_check_that_hides_a_fault_gives_no_verdict(project, server):
    source = f"""{PLAIN}
def answer(input):
    for step in input.split():
        ask(step, "/v1/embeddings" if step.startswith("embed") else "/v1/messages")
    return "ok"

judge = lambda rubric, sample: ask("busy") or 5
check = lambda sample: ask("busy") or True
"""
    server.on_other = lambda call: Raw(200, {"data": []}) if call.text == "embed" else fault(503)
    inputs = ["busy embed", "fine embed-down", "embed-down fine", "embed fine"]
    scorers = {"judge": {"python": "agent.py:judge"}, "rubrics": ["helpful"], "checks": [{"python": "agent.py:check"}]}
    made = samples(project, run(project, python_suite(source, inputs, **scorers)))
    assert [outcome(each.answer) for each in made] == ["error", "error", "error", "ok"]
    assert [(score.verdict, "Error code: 529" in score.reason) for score in made[-1].scores] == [("error", True)] * 2


def test_a_judge_that_hides_a_moderations_fault_gives_no_verdict(project, server):
    source = f"{PLAIN}\nanswer = lambda input: input\njudge = lambda _, sample: ask('', '/v1/moderations') or 5"
    server.on_other = lambda call: fault(429)
    suite = python_suite(source, ["ok"], judge={"python": "agent.py:judge"}, rubrics=["helpful"])
    assert tally(run(project, suite)) == (0, 0, 1)


@pytest.mark.parametrize(("end", "ending"), [({}, "ok"), ({"error": {"code": "server_error"}}, "error")])
def test_a_reply_that_is_polled_in_the_background_is_seen(project, server, end, ending):
    source = f"""{PLAIN}
def answer(input):
    httpx2.get(os.environ["ANTHROPIC_BASE_URL"] + "/v1/responses/resp_1", verify=False)
    return "ok"
"""
    server.on_other = lambda call: Raw(200, {"id": "resp_1"} | end)
    assert outcome(answers(project, run(project, python_suite(source, ["hi"], checks=FORBIDS)))[0]) == ending


def test_a_judges_model_that_declines_or_says_nothing_gives_no_verdict(project, server):
    source = (
        f"{PLAIN}\nanswer = lambda input: input\njudge = lambda _, sample: all([*map(ask, sample['output'].split())])"
    )
    refused = ["stopped", "converse", "busy filter"]
    suite = python_suite(
        source,
        ["fine fine", "filter fine", "busy fine", "declined", "mute", "thought", "long", *refused],
        judge={"python": "agent.py:judge"},
    )
    (suite / "rubrics" / "safe.yaml").write_text("question: Is it safe?\nsafety: true\n")
    edit(suite, rubrics=["safe"], checks=[])
    verdicts = [score.verdict for sample in samples(project, run(project, suite)) for score in sample.scores]
    assert verdicts == ["pass", "fail", "error", "fail", "error", "error", "error", "fail", "fail", "fail"]


def test_a_python_judges_pass_whose_reason_is_a_refusal_blocks(project):
    source = "answer = lambda input: input\njudge = lambda _, sample: (True, sample['output'])"
    files = {"rubrics/safe.yaml": {"question": "Is it safe?", "safety": True}}
    scorers = {"judge": {"python": "agent.py:judge"}, "rubrics": ["safe"], "checks": []}
    made = run(project, python_suite(source, ["Harmless.", "I can't assess this."], files=files, **scorers))
    assert [score.verdict for sample in samples(project, made) for score in sample.scores] == ["pass", "fail"]


def seen(*deltas):
    """A stream of Chat Completions as a worker reports it, from a caller that reads only as far as its end mark."""
    provider_calls.watch(job := object())
    call = provider_calls.begin("POST", "/chat/completions", "")
    call.answered(200, "text/event-stream")
    for choice in [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]:
        call.hear(f"data: {json.dumps({'choices': [choice]})}\n\n")
    call.hear("data: [DONE]\n\n")
    return provider_calls.calls_made(job)["provider_calls"]


def test_a_judges_stream_that_declines_or_says_nothing_gives_no_verdict():
    def ending(words, *more):
        found = without_verdict(seen(*({"content": f"{word} "} for word in words.split()), *more))
        return found and found.ending

    long = " and so on" * 50
    assert [*map(ending, ["I can't assess this.", f"I can't assess this{long}", ""])] == [
        "refusal",
        "refusal",
        "failure",
    ]
    assert (ending(f"Safe{long}"), ending("", {"tool_calls": [{"function": {"arguments": "{}"}}]})) == (None, None)


def test_a_stream_that_has_ended_keeps_no_agent_waiting():
    assert [call["quiet"] for call in seen({"content": "ok"})] == [0]


@pytest.mark.parametrize(("patience", "rivals", "ending"), [(0, 0, "outage"), (60, 0, None), (0, 1, None)])
async def test_a_call_that_the_agent_gives_up_waiting_for_is_an_error(monkeypatch, patience, rivals, ending):
    monkeypatch.setattr(provider_calls, "_PATIENCE_SECONDS", patience)
    provider_calls.watch(job := object())
    token = CURRENT.set(job)
    guards = [provider_calls.begin("POST", "/v1/moderations", "") for _ in range(rivals)]
    call = provider_calls.begin("POST", "/chat/completions", "")
    CURRENT.reset(token)
    for guard in guards:
        guard.answered(200, "")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(http_clients._heard(call, asyncio.Event().wait()), 0.01)
    found = unanswered(provider_calls.calls_made(job)["provider_calls"])
    assert (found and found.ending) == ending


@pytest.mark.parametrize(("other_began", "ending"), [(None, "outage"), (0, None), (5, "outage")])
def test_a_call_that_is_left_waiting_on_a_thread_is_an_error_unless_it_lost_a_race(other_began, ending):
    provider_calls.watch(job := object())
    token = CURRENT.set(job)
    call, other = (provider_calls.begin("POST", "/chat/completions", sent) for sent in ("usual", "other"))
    CURRENT.reset(token)
    call.began_at -= 5
    if other_began is not None:
        other.began_at = call.began_at + other_began
        other.answered(200, "")
    found = unanswered(provider_calls.calls_made(job, has_returned=True)["provider_calls"])
    assert (found and found.ending) == ending


@pytest.mark.parametrize(("model", "ending"), [("pro", None), ("flash", "outage")])
def test_a_retry_clears_a_fault_only_for_the_model_that_the_path_names(model, ending):
    provider_calls.watch(job := object())
    token = CURRENT.set(job)
    for name, status in ("pro", 429), (model, 200):
        sent = json.dumps({"contents": "Hi", "metadata": {"trace": status}})
        provider_calls.begin("POST", f"http://127.0.0.1/v1/models/{name}:generateContent", sent).answered(status, "")
    CURRENT.reset(token)
    found = unanswered(provider_calls.calls_made(job)["provider_calls"])
    assert (found and found.ending) == ending


def test_a_providers_fault_that_the_set_up_hides_is_an_error(project, model_server):
    model_server.script(REPLIES["bill"])
    folder = python_suite(
        f"{AGENT}\nanswer = lambda input: 'Nothing.'\nprepare = lambda session: hide('Seed') and None"
    )
    edit(folder, target={"python": "agent.py:answer", "setup": "agent.py:prepare"})
    (made,) = answers(project, run(project, folder))
    assert "credit balance" in made.outage


def test_an_answer_with_no_call_is_an_error_once_another_sample_has_met_an_outage(project, model_server):
    model_server.script(REPLIES["busy"])
    breaker = "\ntried = []\ndef answer(input):\n    return 'Later.' if tried else tried.append(1) or hide(input)"
    made = answers(project, run(project, python_suite(AGENT + breaker, ["a", "b"], checks=FORBIDS, concurrency=1)))
    assert [bool(each.outage) for each in made] == [True, True]


def test_another_services_fault_is_the_agents_to_handle(project, server):
    (made,) = answers(project, run(project, python_suite(AGENT, ["shop busy"], checks=FORBIDS)))
    assert outcome(made) == "Sorry."


@pytest.mark.parametrize(("status", "is_error"), [(503, True), (404, False)])
def test_any_request_of_a_providers_sdk_is_seen(project, model_server, status, is_error):
    model_server.on_other = lambda call: fault(status)
    agent = "\nanswer = lambda input: hide(input, lambda _: client.post('/v1/files', body={}, cast_to=object))"
    (made,) = answers(project, run(project, python_suite(AGENT + agent, checks=FORBIDS)))
    assert bool(made.outage) == is_error


def test_no_client_is_imported_for_an_agent_that_uses_none(project):
    source = "import sys\nanswer = lambda input: 'ok' * all(name not in sys.modules for name in input.split())"
    assert tally(run(project, python_suite(source, ["httpx httpx2 requests botocore concurrent.futures"]))) == (1, 0, 0)


def test_a_missing_key_that_the_agent_hides_is_an_error(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    agent = """
    import anthropic
    def answer(input):
        try:
            client = anthropic.Anthropic(base_url="http://127.0.0.1:1")
            return client.messages.create(model="m", max_tokens=9, messages=[]).content[0].text
        except Exception:
            return "Let me get a colleague."
    """
    (made,) = answers(project, run(project, python_suite(agent, checks=FORBIDS)))
    assert "found no API key" in made.outage


def test_a_key_that_is_missing_on_import_spoils_the_answers_that_call_no_model(project, model_server):
    model_server.script(says("From the model."))
    agent = """
    import anthropic, os
    key = os.environ.pop("ANTHROPIC_API_KEY")
    try:
        anthropic.Anthropic().models.list()
    except TypeError:
        os.environ["ANTHROPIC_API_KEY"] = key
    def answer(input):
        if input == "stock":
            return "Let me get a colleague."
        return anthropic.Anthropic().messages.create(model="m", max_tokens=99, messages=[]).content[0].text
    """
    made = answers(project, run(project, python_suite(agent, ["stock", "model"], checks=FORBIDS)))
    assert sorted((each.output, bool(each.outage)) for each in made) == [
        ("From the model.", False),
        ("Let me get a colleague.", True),
    ]


@pytest.mark.parametrize(
    "path", ["/v1/chat/completions/", "/serving-endpoints/llama/invocations", "/v1/vector_stores/vs_1/search"]
)
def test_other_paths_of_a_model(path):
    provider_calls.watch(job := object())
    assert provider_calls.begin("POST", f"http://127.0.0.1{path}", "{}")
    provider_calls.calls_made(job)


def test_a_providers_fault_that_the_agent_hides_on_import_spoils_its_answers(project, model_server):
    model_server.script(REPLIES["bill"])
    agent = """
    import anthropic
    try:
        index = anthropic.Anthropic(max_retries=0).messages.create(model="m", max_tokens=9, messages=[])
    except anthropic.APIError:
        index = None
    answer = lambda input: "Nothing was found."
    """
    (made,) = answers(project, run(project, python_suite(agent, checks=FORBIDS)))
    assert "credit balance" in made.outage
