from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaldesk.files.yaml_text import parse_yaml
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.loading import load_suite


def case_in(name, text):
    Path("suite.yaml").write_text(f"checks: [{{min_length: 1}}]\ncases: {name}\n")
    Path(name).write_text(text, "utf-8")
    (case,) = load_suite(Path()).cases
    return case


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("input: {text: Hello, world}", 'line 2: "world" would be a key with no value'),
        ("input: {name}", '"name" would be a key with no value'),
        ("input:\n    text: Order #81 is late", "line 3: from"),
        ("input: x\n  checks: [{not: {contains: “refund”}}]", "line 3: curly quotes"),
        ("input: x\n  mustContain: [“a, b”]", "line 3: curly quotes"),
        ("input: x\n  mustContain: [1,500]", "line 3: the comma would split a number"),
        ('input: x\n  checks: [{not: {regex: "\\bsorry\\b"}}]', "is a backspace"),
        ("input: [urgent] help", "quote a text that starts with ["),
        ("input:\u00a0x", "a plain space"),
        ("input: x\n\tgroup: y", "not tabs"),
    ],
)
def test_yaml_that_would_not_mean_what_it_says_is_refused(lines, cause):
    with pytest.raises(EvaldeskError) as raised:
        case_in("cases.yaml", f"- id: a\n  {lines}\n")
    assert cause in str(raised.value)


def test_yaml_that_only_looks_doubtful_is_read():
    text = "a: {b: , c: [1,2]} #note\nd:\ninput: “Hamlet” is by whom?\nexpected: '“Him”' #note\n"
    wanted = {"a": {"b": None, "c": [1, 2]}, "d": None, "input": "“Hamlet” is by whom?", "expected": "“Him”"}
    assert parse_yaml(text, "text") == wanted


def test_tags_may_be_typed_as_one_text():
    assert case_in("cases.yaml", "- id: a\n  input: x\n  tags: billing, en\n").tags == ("billing", "en")


@pytest.mark.parametrize("column", ["Input", "question"])
@pytest.mark.parametrize("system", ["", '"system": "Be brief", '])
def test_a_cell_may_hold_a_conversation(column, system):
    cell = f'{{{system}"messages": [{{"role": "user", "content": "Hi"}}]}}'.replace('"', '""')
    case = case_in("cases.csv", f'id,{column}\na,"{cell}"\n')
    assert case.input["messages"] == [{"role": "user", "content": "Hi"}]


def test_an_emoji_is_written_as_it_is():
    assert as_yaml({"input": "Thanks 😀"}) == "input: Thanks 😀\n"


texts = st.text() | st.text("01.e-,#: \n“”‘’{}a", max_size=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.dictionaries(st.sampled_from(["input", "contains", "other"]), texts | st.lists(texts)))
def test_written_yaml_reads_back_exactly(value):
    assert parse_yaml(as_yaml(value), "text") == value
