"""The installed SDK words these errors itself, so a release that rewords one fails here."""

import socket

import anthropic
import pytest

from evaldesk.records.endings import ending_of_exception
from evaldesk.targets.answers import answer_from, answer_in
from evaldesk.targets.printed_errors import raised_in
from support.model_server import DROP, HANG, ModelServer, Raw, events
from support.running import answers, suite_of
from support.suites import run


def body(type, message, **more):
    return {"type": "error", "error": {"type": type, "message": message, **more}}


FAULTS = {
    "overload": Raw(529, body("overloaded_error", "Overloaded")),
    "crash": Raw(500, body("api_error", "Internal server error"), {"request-id": "req_1"}),
    "bill": Raw(400, body("invalid_request_error", "Your credit balance is too low to access the Anthropic API.")),
    "limit": Raw(400, body("invalid_request_error", "You have reached your specified API usage limits.")),
    "filter": Raw(400, body("invalid_request_error", "Output blocked by content filtering policy")),
    "rate": Raw(429, body("rate_limit_error", "Over 400 a minute.", details={"error_code": "slow", "wait": 3})),
    "key": Raw(401, body("authentication_error", "invalid x-api-key")),
    "model": Raw(404, body("not_found_error", "model: claude-1")),
    "no body": Raw(503, ""),
    "proxy": Raw(502, "<html>\n" + "<p>Bad gateway</p>\n" * 600 + "</html>"),
    "stream": events(body("api_error", "Internal server error")),
    "drop": DROP,
    "timeout": HANG,
}


def error_at(url, timeout=30):
    client = anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0, timeout=timeout)
    with client, pytest.raises(anthropic.APIError) as caught:
        list(client.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi"}], stream=True))
    return caught.value


def error_of(reply):
    with ModelServer() as server:
        server.script(reply)
        return error_at(server.url, 0.2 if reply is HANG else 30)


@pytest.fixture(scope="module")
def wordings():
    errors = [*map(error_of, FAULTS.values())]
    assert sum(isinstance(each, anthropic.APIConnectionError) for each in errors) == 2
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        errors.append(error_at(f"http://127.0.0.1:{deaf.getsockname()[1]}", 2))
    errors += [kind(request=errors[0].request) for kind in (anthropic.APIConnectionError, anthropic.APITimeoutError)]
    return [*map(str, errors), "Request timed out."]  # the last is OpenAI's, whose SDK is no dependency


def is_outage(said):
    """Wherever an agent may put it."""
    returned = [said, f"Sorry: {said}", {"answer": "Sorry", "error": said}]
    made = [*map(answer_from, returned), answer_in(f"Sorry: {said}\n")]
    return [*(bool(each.outage) for each in made), ending_of_exception(raised_in(f"Error: {said}\n")) != "failure"]


def test_an_agent_that_passes_on_the_sdks_words_is_not_scored(wordings):
    assert {said[:200]: found for said in wordings if not all(found := is_outage(said))} == {}


def test_nor_is_a_service_blamed_for_them(project, wordings):
    with ModelServer() as server:
        server.on_other = lambda call: Raw(500, {"detail": wordings[int(call.body["input"])]})
        suite = suite_of({"http": {"url": f"{server.url}/chat"}}, [*map(str, range(len(wordings)))])
        made = answers(project, run(project, suite))
    assert [said[:200] for said, answer in zip(wordings, made, strict=True) if not answer.outage] == []


def test_an_invalid_request_and_the_agents_own_words_are_no_outage():
    invalid = error_of(Raw(400, body("invalid_request_error", "max_tokens: 500 is too many")))
    own = [str(invalid), "500 rows are missing (path: /data/orders)", "Connection to VPN failed: restart it."]
    assert [any(is_outage(said)) for said in own] == [False] * len(own)
    assert not answer_from("529 Overloaded (path: /v1/messages, type: overloaded_error) means: wait.").outage
