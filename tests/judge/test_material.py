"""What a judge is shown, and that hashes, the cache and pinned examples agree with it."""

import base64
import json
from pathlib import Path

import pytest

from evaldesk.judge.judges import ModelJudge
from evaldesk.judge.prompt import tagged
from evaldesk.judge.request import judge_request
from evaldesk.records.cases import Case
from evaldesk.records.material import material_of
from evaldesk.records.samples import Answer, hash_output
from evaldesk.suite.rubrics import Example, Rubric
from support.model_server import fault, says
from support.running import MODEL, python_suite, samples
from support.suites import run

CASE, RUBRIC = Case("c", "Where is it?"), Rubric(question="Is it right?")
PNG = base64.b64encode(b"\x89PNG and so on").decode()
ECHO = "def answer(input):\n    return input"


def answer_with(system="Be brief.", result="In Oslo.", thinking="Hm.", id="1", said="I will look.", **more):
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "content": said, "thinking": thinking, "tool_calls": [{"name": "find", "id": id}]},
        {"role": "tool", "tool_call_id": id, "content": result},
        {"role": "assistant", "content": "Oslo."},
    ]
    return Answer.read({"output": "Oslo.", "messages": messages, "tool_calls": ["find"], "context": ["Map 7"]} | more)


def shown(answer, rubric=RUBRIC):
    return judge_request(rubric, rubric.material(CASE, answer), Path()).messages[0]["content"]


def test_the_judge_sees_everything_but_thinking():
    text = shown(answer_with())
    assert all(part in text for part in ("Be brief.", "I will look.", '"In Oslo.", "name": "find"', "Map 7"))
    assert "Hm." not in text


def test_a_plain_answer_and_a_narrowed_rubric_get_the_plain_prompt():
    echoed = [{"role": "user", "content": CASE.input}, {"role": "assistant", "content": "Oslo.", "thinking": "Hm."}]
    plain = shown(Answer("Oslo."))
    code = plain[7:19]
    assert plain == f"<input-{code}>\nWhere is it?\n</input-{code}>\n<output-{code}>\nOslo.\n</output-{code}>"
    assert shown(Answer.read({"output": "Oslo.", "messages": echoed})) == plain
    assert shown(answer_with(), Rubric(question="Is it right?", sees="output")) == plain


@pytest.mark.parametrize(
    ("change", "is_seen"),
    [
        ({"result": "In Rome."}, True),
        ({"result": [{"type": "image", "data": PNG, "mimeType": "image/png"}]}, True),
        ({"said": "Wait."}, True),
        ({"context": []}, True),
        ({"thinking": "Aha."}, False),
        ({"id": "2"}, False),
        ({"state": {"n": 1}}, False),
    ],
)
def test_the_prompt_the_hash_the_cache_and_an_example_change_together(change, is_seen):
    def views(answer):
        example = Example.of(material_of(CASE, answer), verdict="pass").written()
        assert tagged(Example.model_validate(example).material()) == tagged(material_of(CASE, answer))
        key = ModelJudge(None, None, Path()).cache_key("id", RUBRIC, CASE, answer)
        return shown(answer), hash_output("run", CASE, 0, answer), key, example

    pairs = zip(views(answer_with()), views(answer_with(**change)), strict=True)
    assert {before != after for before, after in pairs} == {is_seen}


def test_a_system_prompt_changes_the_judges_cache_but_not_the_hash():
    before, after = answer_with(), answer_with(system="Lie.")
    key = ModelJudge(None, None, Path()).cache_key
    assert key("id", RUBRIC, CASE, before) != key("id", RUBRIC, CASE, after)
    assert hash_output("run", CASE, 0, before) == hash_output("run", CASE, 0, after)


@pytest.mark.parametrize("role", ["system", "developer"])
def test_adding_a_system_prompt_to_a_plain_answer_keeps_its_hash(role):
    prompted = Answer.read({"output": "Oslo.", "messages": [{"role": role, "content": "Be brief."}]})
    assert hash_output("run", CASE, 0, prompted) == hash_output("run", CASE, 0, Answer("Oslo."))


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        {"type": "image", "data": PNG, "mimeType": "image/png"},
    ],
)
def test_an_image_in_a_transcript_reaches_the_judge_once_and_as_an_image(block):
    _, image, text = shown(answer_with(result=[block], said=[block]))
    assert image == {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    assert (text["text"].count("[attachment 1]"), PNG in text["text"]) == (2, False)


def judged(project, answer, **settings):
    settings = {"judge": {"anthropic": {"model": MODEL}}, "rubrics": ["helpful"]} | settings
    made = run(project, python_suite(ECHO, [answer], **settings))
    return next(score for score in samples(project, made)[0].scores if score.scorer.is_rubric)


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        (10, fault(400, "prompt is too long: 250000 tokens > 200000 maximum")),
        (10, says("", stop_reason="model_context_window_exceeded")),
        (9000, says('{"score": 5}', usage={"input_tokens": 4096, "output_tokens": 9})),
        (500_000, None),
    ],
)
def test_a_transcript_that_is_too_long_is_an_error_that_says_so(project, model_server, words, reply):
    model_server.script(*filter(None, [reply]))
    score = judged(project, {"output": "ok", "context": "word " * words})
    assert (score.verdict, "too long for the judge" in score.reason) == ("error", True)
    assert len(model_server.judge_calls) == (1 if reply else 0)


def test_sound_is_an_error_and_not_left_out():
    with pytest.raises(ValueError, match="cannot be shown audio/wav"):
        shown(answer_with(said=[{"type": "input_audio", "input_audio": {"data": PNG, "format": "wav"}}]))


def test_a_function_is_given_the_same(project):
    judge = "import json\ndef judge(rubric, sample):\n    return 5, json.dumps(sample)"
    source = f"def answer(input):\n    return {answer_with().written()!r}"
    settings = {"judge": {"python": "judge.py:judge"}, "rubrics": ["helpful"], "files": {"judge.py": judge}}
    made = run(project, python_suite(source, **settings))
    seen = json.loads(samples(project, made)[0].scores[-1].reason)
    assert seen["context"] == seen["retrieved"] == ["Map 7"]
    assert [each["content"] for each in seen["messages"]][2:] == ["I will look.", "In Oslo.", "Oslo."]
    assert "Hm." not in json.dumps(seen)
