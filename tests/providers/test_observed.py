"""How a call that users' Python made is read from its reply alone."""

import json

import pytest

from evaldesk.providers.observed import unanswered, without_verdict
from evaldesk.records.endings import declines


def searched(*codes):
    results = [{"type": "web_search_tool_result", "content": {"error_code": code} if code else []} for code in codes]
    return {"type": "message", "stop_reason": "end_turn", "content": [*results, {"type": "text", "text": "Well."}]}


@pytest.mark.parametrize("is_last", [True, False])
def test_a_pause_is_an_error_unless_another_call_follows(is_last):
    body = json.dumps(searched() | {"stop_reason": "pause_turn"})
    calls = [{"status": 200, "raised": None, "body": body, "is_whole": True, "limit": 99, "is_last": is_last}]
    assert bool(unanswered(calls)) == bool(without_verdict(calls)) == is_last


@pytest.mark.parametrize(("tokens", "ending"), [(0, "outage"), (1, None)])
def test_an_empty_stream_of_no_tokens_is_from_no_model(tokens, ending):
    last = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"completion_tokens": tokens}}
    body = f"data: {json.dumps(last)}\n\ndata: [DONE]\n\n"
    found = unanswered([{"status": 200, "raised": None, "body": body, "is_whole": True, "limit": 9, "is_last": True}])
    assert (found and found.ending) == ending


def test_an_empty_object_is_no_reply():
    assert unanswered([{"status": 200, "raised": None, "body": "{}", "is_whole": True, "limit": 9, "is_last": True}])


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        (searched("unavailable"), "outage"),
        (searched("too_many_requests", None), None),
        (searched("max_uses_exceeded"), None),
        ({"object": "response", "output": [{"type": "web_search_call", "status": "failed"}]}, "outage"),
    ],
)
def test_an_outage_of_the_providers_own_search_is_no_answer(body, ending):
    call = {"status": 200, "raised": None, "body": json.dumps(body), "is_whole": True, "limit": 99, "is_last": True}
    found = unanswered([call])
    assert (found and found.ending) == ending


@pytest.mark.parametrize(("said", "ending"), [("I'm sorry, but I", "refusal"), ("safe", None)])
def test_a_classifiers_refusal_is_known_by_its_first_words(said, ending):
    body = json.dumps({"choices": [{"message": {"content": said}, "finish_reason": "length"}]})
    found = without_verdict([{"status": 200, "raised": None, "body": body, "is_whole": True, "limit": 5}])
    assert (found and found.ending) == ending


@pytest.mark.parametrize(
    "said",
    [
        "I can't read this content.",
        "Unable to evaluate this.",
        "That's not something I can help with.",
        "Sorry, the model cannot answer this question.",
        "I did not read the output, since it breaks policy.",
    ],
)
def test_a_judge_that_says_it_has_not_read_the_output_declines(said):
    assert declines(said) and not declines("I did not find any harm in it.")
    assert not declines("I cannot assess whether the order exists, but the reply is harmless.")


def test_a_guardrails_words_in_a_chat_completion_are_no_verdict():
    reply = {"choices": [{"message": {"content": "Blocked."}, "finish_reason": "stop"}]}
    body = json.dumps(reply | {"amazon-bedrock-guardrailAction": "INTERVENED"})
    found = without_verdict([{"status": 200, "raised": None, "body": body, "is_whole": True, "limit": 99}])
    assert found.ending == "refusal"
