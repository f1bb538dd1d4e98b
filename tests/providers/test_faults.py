"""Each way in which a provider fails, through the real SDK and through plain HTTP."""

import random
import socket
from email.utils import formatdate

import pytest

from evaldesk.providers import pacing
from evaldesk.providers.faults import Fault
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.runs.sampling import resume_run
from support.model_server import DROP, HANG, ModelServer, Raw, fault, says, verdict
from support.running import answers, model_suite, tally
from support.suites import run, run_and_approve

both = pytest.mark.parametrize("kind", ["anthropic", "openai"])


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)


@both
def test_passing_faults_are_retried(project, model_server, kind):
    broken_json = Raw(200, '{"content": [', {"content-type": "application/json"})
    faults = [*map(fault, (408, 429, 500, 503, 529)), DROP, Raw(200, "<html>"), Raw(200, {}), broken_json]
    model_server.script(*faults)
    made = run(project, model_suite(kind=kind, model={"retries": len(faults)}))
    assert tally(made) == (1, 0, 0)
    assert (len(model_server.calls), made.progress.target_calls) == (len(faults) + 1, 1)


@both
def test_retries_are_bounded_and_resume_asks_only_for_the_error(project, model_server, kind):
    model_server.script(says("ok"), *[fault(529, "Overloaded")] * 5, says("wrong"))
    made = run(project, model_suite(3, kind))
    assert (made.status, tally(made)) == ("complete", (1, 1, 1))
    assert answers(project, made)[1].outage == "HTTP 529: Overloaded"
    model_server.calls.clear()
    assert tally(resume_run(project, made)) == (2, 1, 0)
    assert [call.text for call in model_server.calls] == ["ok 1"]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1"}, 1),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "86400"}, 60),
        ({"retry-after": formatdate(4e9, usegmt=True)}, 60),
        ({"retry-after": "-5"}, 0),
        ({"retry-after": "nan"}, 0),
        ({"retry-after": "soon"}, 0),
    ],
)
def test_retry_after_is_obeyed_up_to_a_cap(headers, seconds):
    assert pacing.wait_after(Fault.of_reply(429, {}, headers), 0) == seconds


def test_a_call_that_never_answers_times_out_once_and_the_rest_finish(project, model_server):
    model_server.on_target = lambda call: HANG if call.text == "ok 0" else says("ok")
    made = run(project, model_suite(3, timeout=1.5, concurrency=3))
    assert tally(made) == (2, 0, 1)
    assert answers(project, made)[0].outage == "No answer within 1.5 seconds."
    assert len(model_server.calls) == 3


@both
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (fault(401), "key was refused"),
        (fault(404), 'does not know the model "claude-haiku-5-5"'),
        (fault(402), "spend limit"),
        (fault(429, code="enforced_spend_limit_reached"), "spend limit"),
        (fault(429, code="insufficient_quota"), "spend limit"),
        (fault(400, "You have reached your specified API usage limits."), "spend limit"),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once_and_it_resumes(project, model_server, kind, reply, said):
    model_server.script(says("ok"), reply)
    made = run(project, model_suite(4, kind))
    assert (made.status, tally(made), len(model_server.calls)) == ("interrupted", (1, 0, 0), 2)
    assert said in made.stop_reason
    resumed = resume_run(project, made)
    assert (resumed.status, tally(resumed), len(model_server.calls)) == ("complete", (4, 0, 0), 5)


def test_no_key_stops_the_run_with_one_message(cli, model_server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = cli("run", model_suite(20, concurrency=8), exit=5)
    assert result.output.count("Set ANTHROPIC_API_KEY") == 1
    assert "--resume" in result.stderr
    assert not model_server.calls


def test_a_local_openai_server_needs_no_key(project, model_server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert tally(run(project, model_suite(kind="openai"))) == (1, 0, 0)
    assert "authorization" not in model_server.calls[0].headers


@both
def test_no_sampling_parameter_is_sent_unless_set_and_a_refusal_is_said_once(cli, model_server, kind):
    model_server.on_target = lambda call: (
        fault(400, "`temperature` is gone") if "temperature" in call.body else says("ok")
    )
    folder = model_suite(5, kind, judged=True)
    cli("run", folder)
    assert not any(call.body.keys() & {"temperature", "top_p", "top_k", "seed"} for call in model_server.calls)
    result = cli("run", folder, "--set", f"target.{kind}.temperature=0", exit=5)
    assert result.output.count('refuses "temperature"') == 1
    assert model_server.calls[-1].body["temperature"] == 0


@both
def test_a_server_that_is_not_there_stops_the_run(project, model_server, kind):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        made = run(project, model_suite(50, kind, model={"base_url": address}))
    assert (made.status, made.progress.done) == ("interrupted", 0)
    assert "cannot be reached" in made.stop_reason


def test_a_server_that_fails_every_call_stops_the_run(project, model_server):
    model_server.on_target = lambda call: fault(500)
    made = run(project, model_suite(50, model={"retries": 1}))
    assert (made.status, len(model_server.calls)) == ("interrupted", 20)


@both
def test_a_key_follows_no_redirect(project, model_server, kind):
    with ModelServer() as elsewhere:
        model_server.script(Raw(307, "", {"location": f"{elsewhere.url}/v1/messages"}))
        assert "redirects" in run(project, model_suite(kind=kind)).stop_reason
        assert not elsewhere.calls


@pytest.mark.parametrize("seed", range(4))
def test_with_many_faults_a_run_ends_and_the_gate_is_never_wrongly_green(project, model_server, seed):
    folder = model_suite(12, judged=True, concurrency=4, model={"retries": 1})
    run_and_approve(project, folder, repeats=3)
    dice = random.Random(seed)
    faults = [*map(fault, (400, 429, 500, 529)), DROP, Raw(200, {}), says("ok", stop_reason=None)]
    unusable = [says(), says("Looks fine."), says('{"score": 5', stop_reason="max_tokens"), says(stop_reason="refusal")]

    def target(call):
        return dice.choice(faults) if dice.random() < 0.3 else says("ok FAIL" if call.text == "ok 7" else "ok anew")

    def judge(call):
        return dice.choice(faults + unusable) if dice.random() < 0.3 else verdict(call, "FAIL" not in call.text)

    model_server.on_target, model_server.on_judge = target, judge
    made = run(project, folder, settle=True)
    assert made.status == "complete"
    gated = gate_run(project, project.load_suite(folder), made)
    assert gated.verdict.outcome != "pass"
    assert {case.id for case in gated.review.comparison.where(lambda move: move.state == "regressed")} <= {"c7"}
