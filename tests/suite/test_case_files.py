import json
from pathlib import Path

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.appending import append_cases
from evaldesk.suite.loading import load_suite
from support.suites import write

USER, SYSTEM = {"role": "user", "content": "Hi"}, {"role": "system", "content": "Be brief"}
CHAT = {"messages": [SYSTEM, USER]}


def load(name, content, cases=None):
    if name.endswith(".jsonl"):
        content = json.dumps(content)
    settings = f"checks: {{min_length: 1}}\n{cases or f'cases: {name}'}"
    return load_suite(write("s", {"suite.yaml": settings, name: content}))


def refusal(name, content):
    with pytest.raises(EvaldeskError) as raised:
        load(name, content)
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "content", "input", "expected", "context"),
    [
        ("sheet.csv", "Prompt,Expected Output,Owner\nHi,Hello,Robin\n", "Hi", "Hello", None),
        ("evals.jsonl", {"input": [SYSTEM, USER], "ideal": "Hello"}, CHAT, "Hello", None),
        (
            "pydantic.yaml",
            {"cases": [{"name": "a", "inputs": {"q": "Hi"}, "expected_output": 1}]},
            {"q": "Hi"},
            1,
            None,
        ),
        (
            "deepeval.json",
            [{"input": "Hi", "actual_output": "?", "expected_output": "Hello", "context": None, "name": None}],
            *("Hi", "Hello", None),
        ),
        (
            "ragas.jsonl",
            {"user_input": "Hi", "retrieved_contexts": ["a"], "response": "?", "reference": "Hello"},
            *("Hi", "Hello", ["a"]),
        ),
        (
            "ragas.jsonl",
            {"question": "Hi", "answer": "?", "contexts": ["a"], "ground_truth": "Hello"},
            "Hi",
            "Hello",
            ["a"],
        ),
        ("smith.jsonl", {"inputs": {"q": "Hi"}, "outputs": {"a": "Hello"}}, {"q": "Hi"}, {"a": "Hello"}, None),
        ("smith.csv", "input_q,output_a\nHi,Hello\n", {"q": "Hi"}, {"a": "Hello"}, None),
        ("tuning.jsonl", {"messages": [SYSTEM, USER, {"role": "assistant", "content": "Hello"}]}, CHAT, "Hello", None),
        ("claude.jsonl", {"system": "Be brief", "messages": [USER]}, CHAT, None, None),
        (
            "sharegpt.json",
            [{"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}],
            *({"messages": [USER]}, "Hello", None),
        ),
        ("gemini.jsonl", {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}, {"messages": [USER]}, None, None),
        ("pairs.jsonl", {"messages": [["system", "Be brief"], ["human", "Hi"]]}, CHAT, None, None),
        ("chat.csv", 'messages\n"[{""role"": ""user"", ""content"": ""Hi""}]"\n', {"messages": [USER]}, None, None),
        ("ours.jsonl", {"id": "a", "input": [USER]}, [USER], None, None),
        ("recorded.csv", "input,output\nHi,whatever it said\n", "Hi", None, None),
    ],
)
def test_usual_layouts_need_no_mapping(name, content, input, expected, context):
    (case,) = load(name, content).cases
    assert (case.input, case.expected, case.context) == (input, expected, context)


def test_other_columns_are_fields_and_local_words_are_read():
    (case,) = load("c.csv", "id;input;owner;critical;repeats;content\na;Hi;Robin;VRAI;3,0;x\n").cases
    assert (case.fields, case.critical, case.repeats) == ({"owner": "Robin", "content": "x"}, True, 3)


def test_a_made_id_outlasts_sorting_and_a_corrected_answer():
    first = {case.input: case.id for case in load("c.csv", "question,answer\nA?,1\nB?,2\n").cases}
    again = load("c.csv", "question,answer\nB?,3\nA?,1\nA?,4\n").cases
    assert [case.id for case in again] == [first["B?"], first["A?"], f"{first['A?']}~2"]


@pytest.mark.parametrize(
    "column", ["cheks", "critcal", "expcted", "rubrik", "assertion", "contains", "must_not_contain"]
)
def test_a_column_that_was_meant_for_us_is_refused(column):
    assert f'"{column}"' in refusal("c.csv", f"id,input,{column}\na,Hi,x\n")


@pytest.mark.parametrize(
    ("content", "input", "expected"),
    [
        ("Nr,Frage,Antwort\n1,Wo ist es?,Hier\n", "Wo ist es?", "Hier"),
        ("instruction,input\nTranslate,Hi\n", {"instruction": "Translate", "input": "Hi"}, None),
        ("input,ideal,expected_output\nHi,a,b\n", "Hi", "a"),
        ("input,regex\nHi,a\n", "Hi", None),
    ],
)
def test_the_mapping_in_the_message_can_be_pasted(content, input, expected):
    (case,) = load("c.csv", content, refusal("c.csv", content).split("\n\n")[1]).cases
    assert (case.input, case.expected) == (input, expected)


def test_a_file_with_no_header_and_a_field_inside_another():
    cases = load("c.csv", "A?,1\nB?,2\n", "cases: {file: c.csv, columns: [input, expected]}").cases
    assert [(case.input, case.expected) for case in cases] == [("A?", "1"), ("B?", "2")]
    (case,) = load("c.jsonl", {"data": {"q": "Hi"}}, "cases: {file: c.jsonl, map: {input.text: data.q}}").cases
    assert case.input == {"text": "Hi"}


def test_promptfoo_s_assertions_are_checks_or_are_refused():
    suite = load("c.csv", "input,__expected,__expected2\nHi,icontains:notte,Buona notte\n")
    titles = {scorer.title for scorer in suite.scorers.values()}
    assert suite.cases[0].expected is None
    assert titles == {"min_length 1", 'contains "notte" ignore_case', 'exactly "Buona notte"'}
    assert "line 2" in refusal("c.csv", "input,__expected\nHi,javascript: output.length < 9\n")
    assert "import suite" in refusal("c.yaml", {"defaultTest": {"assert": [1]}, "tests": [{"vars": {"q": "Hi"}}]})


def test_evaluators_that_are_not_run_are_named(caplog):
    load("c.yaml", {"cases": [{"inputs": "Hi"}], "evaluators": ["EqualsExpected"]})
    assert "not the file's evaluators" in caplog.text


def test_a_case_is_added_to_a_sheet_under_its_own_names():
    before = load("c.csv", "Prompt,Answer\nA?,1\n").cases
    append_cases(Path("s/c.csv"), [{"id": "b", "input": "B?", "expected": "2"}])
    assert Path("s/c.csv").read_text() == "Prompt,Answer,id\nA?,1,\nB?,2,b\n"
    assert load_suite(Path("s")).cases[0] == before[0]


@pytest.mark.parametrize(
    ("header", "kept"), [("id,input,expected", "desk@example.com"), ("timestamp,input,answer", "[email-1]")]
)
def test_a_golden_set_is_not_redacted_but_a_log_is(cli, header, kept):
    write("suites/s", {"suite.yaml": "checks: {min_length: 1}"})
    Path("g.csv").write_text(f"{header}\n1,Whom do I write to?,desk@example.com\n")
    cli("import", "cases", "g.csv", "--suite", "s", "--yes")
    assert (load_suite(Path("suites/s")).cases[0].expected, Path("s").exists()) == (kept, False)


def test_a_prompt_that_rows_share_is_not_taken_for_their_whole_input():
    assert "input:\n    - prompt\n    - text" in refusal("c.csv", "prompt,text,label\nSort,Good,pos\nSort,Bad,neg\n")
    assert [case.input for case in load("c.csv", "prompt,text\nA?,x\nB?,y\n").cases] == ["A?", "B?"]


@pytest.mark.parametrize(
    ("content", "options", "is_added"),
    [
        ("Question,Answer\nI am ann@example.com,Hello", (), False),
        ("Question,Answer\nI am Ann Lee,Hello", (), False),
        ("Question\nI am Ann Lee", (), False),
        ("Timestamp,Question,Expected\n1,I am Ann Lee,Hello", (), False),
        ("Question,Expected\nI am ann@shop.test,Hello", ("--no-redact",), False),
        ("Question,Expected\nWhere do I write?,desk@example.com", (), True),
        ("Question,Expected,From\nI am Ann Lee,Hello,ann@shop.test", (), False),
        ("Question,Answer\nI am ann@example.com,Hello", ("--yes",), True),
        ("Question,Answer\nWhat is 2+2?,4", ("--map", "expected=Answer"), True),
        ("Question,Ground truth\nWhat is 2+2?,4", (), True),
    ],
)
def test_a_file_that_may_hold_personal_data_enters_no_suite_unread(cli, content, options, is_added):
    write("suites/s", {"suite.yaml": "checks: {min_length: 1}"})
    Path("g.csv").write_text(content)
    cli("import", "cases", "g.csv", "--suite", "s", *options, exit=0 if is_added else 2)
    inputs = [case.input for case in load_suite(Path("suites/s")).cases]
    assert inputs == ([content.splitlines()[1].split(",")[0]] if is_added else [])
