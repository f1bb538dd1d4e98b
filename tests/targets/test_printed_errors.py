"""A program that crashes on a provider's fault is not blamed for it, and does not pass."""

import sys

import pytest

from evaldesk.records.endings import ending_of_exception
from evaldesk.targets.logged_faults import fault_in
from evaldesk.targets.printed_errors import raised_in
from support.model_server import fault
from support.running import answers, suite_of, tally
from support.suites import run


def python(*errors, between="\nDuring handling of the above exception, another exception occurred:\n\n"):
    frame = 'Traceback (most recent call last):\n  File "/app/agent.py", line 429, in <module>\n    main()\n'
    return between.join(f"{frame}{error}\n" for error in errors)


def node(error, module):
    stack = f"    at generate (/app/{module}/error.js:502:20)\n"
    return f"/app/{module}/error.js:502\n    throw error;\n    ^\n\n{error}\n{stack}\nNode.js v20.20.2\n"


LIMITED = "anthropic.RateLimitError: Error code: 429 - {'type': 'error', 'error': {'type': 'rate_limit_error'}}"
IN_A_STREAM = "botocore.exceptions.EventStreamError: An error occurred (%s) when calling the ConverseStream operation"
UNPAID = "BadRequestError: 400 Your credit balance is too low"


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        (python(LIMITED), "outage"),
        (python(LIMITED) + "make: *** [Makefile:2: agent] Error 1\n", "outage"),
        (python(LIMITED, "RuntimeError: the model failed"), "outage"),
        (python("openai.APIConnectionError: Connection error."), "outage"),
        (python("requests.exceptions.HTTPError: 503 Server Error: Service Unavailable for url: /x"), "outage"),
        (python("KeyError: 'OPENAI_API_KEY'"), "stop"),
        (python('TypeError: "Could not resolve authentication method. Expected one of api_key"'), "stop"),
        (f"  + Exception Group Traceback (most recent call last):\n    | {LIMITED}\n    +-----\n", "outage"),
        (node("OverloadedError: 529 Overloaded", "node_modules/@anthropic-ai/sdk"), "outage"),
        (node(UNPAID, "node_modules/@anthropic-ai/sdk"), "stop"),
        (node("OpenAIError: Missing credentials. Please pass an `apiKey`", "node_modules/openai"), "stop"),
        (node("AxiosError: Request failed with status code 429", "node_modules/axios"), "outage"),
        (node("<ref *1> AxiosError: timeout of 400ms exceeded", "node_modules/axios"), "outage"),
        ('panic: POST "https://api.anthropic.com/v1/messages": 429 Too Many Requests\n\ngoroutine 1', "outage"),
        ("curl: (22) The requested URL returned error: 529\n", "outage"),
        ("agent.sh: line 3: ANTHROPIC_API_KEY: unbound variable\n", "stop"),
        ("Error code: 400 - {'error': {'code': 'content_filter'}}\nShutting down.\n", "refusal"),
        ('Error code: 400 - {\n "error": {\n  "code": "billing_hard_limit_reached"\n }\n}\n', "stop"),
        ("Error code: 400 - {'error': {'type': 'invalid_request_error', 'code': 'plan_lapsed'}}", "outage"),
        ("Error code: 400 - Your request was rejected as a result of our safety system.", "outage"),
        (python("openai.BadRequestError: Error code: 400"), "outage"),
        ("Error code: 400 - {'error': {'type': 'invalid_request_error', 'code': None, 'message': 'No.'}}", "failure"),
        ("Error code: 400 - Unrecognized request argument supplied: tone\nShutting down.\n", "failure"),
        ("Error code: 529 - Overloaded\n" + python("KeyError: 'city'"), "failure"),
        (python("google.api_core.exceptions.BadRequest: 400 Syntax error at [1:8]"), "failure"),
        (python(IN_A_STREAM % "throttlingException"), "outage"),
        (python(IN_A_STREAM % "modelStreamErrorException"), "outage"),
        (python(IN_A_STREAM % "validationException"), "failure"),
        ("", "failure"),
        (python("KeyError: 429"), "failure"),
        (python("RuntimeError: Set OPENAI_API_KEY first"), "stop"),
        (python("NameError: name 'OPENAI_API_KEY' is not defined"), "failure"),
        (python(LIMITED, "StopIteration", between="Trying again.\n"), "failure"),
        (python("ValueError: order 503 is unknown"), "failure"),
        (python(LIMITED, "KeyError: 'city'", between="Trying again.\n"), "failure"),
        (python("anthropic.BadRequestError: Error code: 400 - {'message': 'Roles must alternate.'}"), "failure"),
        (python("requests.exceptions.HTTPError: 500 Server Error for url: http://localhost:502/x"), "failure"),
        (node("UnprocessableEntityError: 422 No such field", "node_modules/openai"), "failure"),
        (f"{LIMITED}\n" + node("TypeError: Cannot read properties of undefined", "src"), "failure"),
    ],
)
def test_whose_fault_a_crash_is(log, ending):
    assert ending_of_exception(raised_in(log)) == ending


@pytest.mark.parametrize(
    ("log", "is_fault"),
    [
        (f"ERROR:agent:The model failed\n{python(LIMITED)}Using the stock reply.\n", True),
        ("WARNING model call failed: Error code: 529 - Overloaded\n", True),
        (python("openai.APIConnectionError: Connection error."), True),
        (node(UNPAID, "node_modules/@anthropic-ai/sdk"), True),
        ("LLM call failed: 429 Requests to the ChatCompletions_Create Operation have exceeded token rate limit", True),
        ("Failed: Error: 401 Incorrect API key provided", True),
        ("LLM call failed: Connection error.", True),
        ('{"level":"error","body":{"error":{"code":"insufficient_quota"}}}\nRetrying\n', True),
        (f"LLM failed after retrying: {LIMITED}", True),
        ("{\n  error: {\n    code: 'insufficient_quota'\n  }\n}", True),
        ('HTTP Request: POST http://localhost/v1/messages "HTTP/1.1 429 Too Many Requests"', True),
        ('HTTP Request: POST https://api.openai.com/v1/chat/completions "HTTP/1.1 200 OK"', False),
        ("429 You exceeded your current quota, please check your plan and billing details.", True),
        ("Using stock words: 401 Incorrect API key provided", True),
        ("OpenAI error: 429 Slow down. Retrying...\nAll attempts failed.", True),
        ("Model input: 512 Tokens", False),
        ("ERROR:root:Error generating reply: Request timed out.", True),
        ("OpenAI call failed, using fallback: The operation was aborted due to timeout", True),
        ("LLM call failed: 404 Client Error: Not Found for url: http://localhost/v1/chat/completions", True),
        ("OpenAI call failed: RateLimitError", True),
        (f"attempt 3/3, retrying: {LIMITED}", True),
        (f"{LIMITED}. Retrying with gpt-4o-mini", True),
        (f"attempt 1 failed: {LIMITED}\nattempt 2 succeeded", False),
        ("LLM call failed status=529 type=overloaded_error retrying=false", True),
        ("Failed to export spans: error 429 Too Many Requests", False),
        ("model=gpt-4o errors: 0 tokens: 512", False),
        ("OpenAI returned 512 tokens", False),
        ("WARNING: the model is deprecated", False),
        (f"Retrying ask in 1 seconds as it raised {LIMITED}\n", False),
        (python(LIMITED) + 'HTTP Request: POST /v1/messages "HTTP/1.1 200 OK"\n', False),
        (python("anthropic.BadRequestError: Error code: 400 - {'message': 'Roles must alternate.'}"), False),
        ("POST https://api.anthropic.com/v1/messages took 512 ms\n", False),
        ("Error: telemetry: connect ECONNREFUSED 127.0.0.1:4318\n", False),
    ],
)
def test_a_fault_in_the_log_of_a_program_that_answered(log, is_fault):
    assert bool(fault_in(log)) == is_fault


def test_a_log_may_repeat_the_error_that_a_user_asks_about():
    assert not fault_in("Question: why the error insufficient_quota?", ["why the error insufficient_quota?"])


def test_a_program_that_uses_the_real_sdk(project, model_server):
    agent = "import anthropic\nanthropic.Anthropic(max_retries=0).messages.create(model='m', max_tokens=9, messages=[])"
    model_server.script(fault(529))
    made = run(project, suite_of({"command": [sys.executable, "agent.py"]}, files={"agent.py": agent}))
    assert (tally(made), "529" in answers(project, made)[0].outage) == ((0, 0, 1), True)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo ok; echo 'openai.ContentFilterFinishReasonError: rejected' >&2; exit 1", (0, 0, 1)),
        ("echo 'Error: Error code: 400 - Billing hard limit has been reached'; exit 1", (0, 0, 1)),
        (f'echo ok; echo "{LIMITED}" >&2', (0, 0, 1)),
        (f'echo ok; echo "{LIMITED}" >&2; echo "Retrying in 2s" >&2', (1, 0, 0)),
        ("""echo '{"type": "result", "is_error": true, "result": "Credit balance is too low"}'""", (0, 0, 1)),
        (f'echo "{LIMITED}" >&2; kill -9 $$', (0, 1, 0)),
    ],
)
def test_the_log_counts_unless_the_program_tried_again_or_was_killed(project, script, expected):
    assert tally(run(project, suite_of({"command": "sh agent.sh"}, files={"agent.sh": script}))) == expected
