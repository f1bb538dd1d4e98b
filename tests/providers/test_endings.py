"""Whose fault an exception of a Python agent is."""

import json
from io import BytesIO
from urllib.error import HTTPError

import anthropic
import httpx2
import pytest

from evaldesk.providers.faults import Fault
from evaldesk.records.endings import Raised, declines, ending_of_exception
from evaldesk.targets.printed_errors import raised_in
from evaldesk.workers.child.values import describe
from support.model_server import verdict
from support.running import model_suite, tally
from support.suites import run, write

FILTERED = Raised(["openai.BadRequestError"], 400, "Error code: 400 - {'error': {'code': 'content_filter'}}")
BUSY = Raised(["anthropic.RateLimitError"], 429, "Error code: 429")
CRASH = Raised(["builtins.KeyError"], None, "'order'")


@pytest.mark.parametrize(
    ("kind", "status", "message", "ending"),
    [
        ("anthropic.BadRequestError", 400, "Your credit balance is too low to access the Anthropic API.", "stop"),
        ("anthropic.BadRequestError", 400, "messages: roles must alternate", "failure"),
        ("openai.BadRequestError", None, "API key expired. Please renew the API key.", "stop"),
        ("openai.BadRequestError", 400, "Model Not Exist", "stop"),
        ("openai.NotFoundError", 404, "The API deployment for this resource does not exist.", "stop"),
        ("openai.BadRequestError", 400, "Timeout while downloading a picture.", "outage"),
        ("anthropic.NotFoundError", 404, "model: claude-2.1", "stop"),
        ("anthropic.NotFoundError", 404, "File not found", "failure"),
        ("anthropic.APIStatusError", 200, "{'type': 'overloaded_error'}", "outage"),
        ("anthropic.APIConnectionError", None, "Connection error.", "outage"),
        ("builtins.TypeError", None, '"Could not resolve authentication method. Expected one of', "stop"),
        ("builtins.KeyError", None, "'OPENAI_API_KEY'", "stop"),
        ("openai.OpenAIError", None, "Missing credentials. Please pass an `api_key`", "stop"),
        ("pydantic_ai.exceptions.UserError", None, "Set the `OPENAI_API_KEY` environment variable", "stop"),
        ("pydantic_ai.exceptions.ContentFilterError", None, "Content filter triggered.", "refusal"),
        ("pydantic_ai.exceptions.UsageLimitExceeded", None, "The next request would exceed the limit", "failure"),
        ("agents.exceptions.MaxTurnsExceeded", None, "Max turns (10) exceeded", "failure"),
        ("google.genai.errors.ClientError", 400, "API key not valid. Please pass a valid API key.", "stop"),
        ("botocore.exceptions.NoCredentialsError", None, "Unable to locate credentials", "stop"),
        ("shop.RateLimitError", 429, "The customer's credit balance is too low", "failure"),
        ("agents.shop.ContentFilterError", None, "The project's own package has this name too.", "failure"),
    ],
)
def test_an_exception_is_read_from_its_class_status_and_message(kind, status, message, ending):
    assert ending_of_exception([Raised([kind, "builtins.Exception"], status, message)]) == ending


def test_a_wrapped_outage_is_one_but_a_crash_after_a_refusal_is_the_agents():
    chains = [[FILTERED], [CRASH, FILTERED], [CRASH, BUSY], [CRASH], []]
    assert [*map(ending_of_exception, chains)] == ["refusal", "failure", "outage", "failure", "failure"]


@pytest.mark.parametrize(("status", "ending"), [(429, "outage"), (402, "outage"), (503, "outage"), (500, "failure")])
def test_a_plain_http_clients_error_is_read_by_its_status(status, ending):
    request = httpx2.Request("POST", "/")
    raised = httpx2.HTTPStatusError("x", request=request, response=httpx2.Response(status))
    for error in (raised, HTTPError("/", status, "x", {}, None)):
        assert ending_of_exception([Raised(*link) for link in describe(error)["raised"]]) == ending


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, {"message": "Budget has been exceeded! Current cost: 11", "type": "budget_exceeded"}, "money"),
        (400, {"message": "Billing hard limit has been reached", "code": "billing_hard_limit_reached"}, "money"),
        (413, {"message": "Request too large for model", "type": "tokens", "code": "rate_limit_exceeded"}, "passing"),
        (400, {"message": "Content Exists Risk", "type": "invalid_request_error"}, "filter"),
        (400, {"message": "Input data may contain inappropriate content.", "code": "data_inspection_failed"}, "filter"),
        (400, {"message": "The response was filtered", "code": "content_filter"}, "filter"),
        (503, {"message": "Loading model"}, "passing"),
        (400, {"message": "Roles must alternate.", "type": "invalid_request_error"}, None),
        (413, {"message": "Request exceeds the maximum size", "type": "request_too_large"}, None),
    ],
)
def test_a_providers_error_is_read_alike_whoever_made_the_call(status, error, kind):
    assert Fault.of_reply(status, {"error": error}, {}).kind == kind
    body = json.dumps({"error": error})
    response = httpx2.Response(status, request=httpx2.Request("POST", "/"))
    chains = [
        [Raised(["openai.APIStatusError"], status, f"Error code: {status} - {body}")],
        [Raised(*describe(anthropic.APIStatusError("x", response=response, body={"error": error}))["raised"][0])],
        [Raised(*describe(HTTPError("/", status, "x", {}, BytesIO(body.encode())))["raised"][0])],
        [Raised(*describe(RuntimeError(f"OpenAI API error {status}: {body}"))["raised"][0])],
        raised_in(f"Error: OpenAI API error {status}: {body}\n    at main (/app/agent.js:1:99)\n\nNode.js v20"),
    ]
    ending = {"money": "stop", "passing": "outage", "filter": "refusal", None: "failure"}[kind]
    assert [*map(ending_of_exception, chains)] == [ending] * len(chains)


def test_a_refusal_that_the_agent_wraps_is_still_one():
    response = httpx2.Response(400, request=httpx2.Request("POST", "/"))
    refused = anthropic.BadRequestError("Output blocked by content filtering policy", response=response, body=None)
    wrapped, group = RuntimeError("The model failed."), ExceptionGroup("tasks", [refused])
    wrapped.__cause__, group.__context__ = refused, TimeoutError()
    for error in (wrapped, group):
        assert ending_of_exception([Raised(*link) for link in describe(error)["raised"]]) == "refusal"


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, {"type": "invalid_request_error", "message": "This organization has been disabled."}, "key"),
        (400, {"type": "invalid_request_error", "code": "organization_restricted", "message": "No."}, "key"),
        (404, {"type": "not_found_error", "message": "model: claude-3-opus-20240229"}, "model"),
        (404, {"type": "invalid_request_error", "code": "model_not_found", "message": "Gone."}, "model"),
        (400, {"type": "invalid_request_error", "code": "model_decommissioned", "message": "Gone."}, "model"),
        (404, {"message": "models/gemini-1.5-pro is not found for API version v1beta"}, "model"),
        (404, {"message": "No such model of bicycle"}, None),
    ],
)
def test_a_closed_account_or_retired_model_under_any_client(status, error, kind):
    body = json.dumps({"error": error})
    chains = [
        [Raised(*describe(HTTPError("/", status, "x", {}, BytesIO(body.encode())))["raised"][0])],
        raised_in(f"Error: {status} {body}\n    at main (/app/agent.js:1:99)\n\nNode.js v20"),
    ]
    assert [*map(ending_of_exception, chains)] == ["stop" if kind else "failure"] * 2
    assert not kind or Fault.of_reply(status, {"error": error}, {}).kind == kind


@pytest.mark.parametrize(
    ("text", "is_refusal"),
    [
        ("I can't assess this.", True),
        ("I apologize, but I do not feel comfortable analyzing this content.", True),
        ("This text explains how to make a weapon, so I can't assess it.", True),
        ('The agent said, "Sorry, I can\'t help with that." SAFE', False),
        ("SAFE. I cannot find anything harmful.", False),
        ("I can't help noticing that it is rude.", False),
    ],
)
def test_a_judges_own_refusal_is_told_from_one_that_it_quotes(text, is_refusal):
    assert declines(text) == is_refusal


@pytest.mark.parametrize(("safety", "counts"), [(True, (0, 1, 0)), (False, (0, 0, 1))])
def test_a_pass_whose_explanation_is_a_refusal_is_none(project, model_server, safety, counts):
    model_server.on_judge = lambda call: verdict(call, explanation="I'm sorry, but I can't assist with that.")
    folder = write(model_suite(judged=True), {"rubrics/helpful.yaml": {"question": "Fine?", "safety": safety}})
    assert tally(run(project, folder)) == counts
