from pathlib import Path

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.appending import append_cases, case_file
from evaldesk.suite.loading import load_suite

COMMON = "checks: [{min_length: 1}]\n"
TEXTS = ["no", "1e3", "007", 'Prix : 3,50 € ; "x" #1 😀', "two\n  lines\n", "ends\n\n", " \x1b[2J\ttab\u2028", "a: [b"]
NEW = [
    {"id": f"n{n}", "input": text, "trace_id": f"00{n}", "checks": [{"contains": "x"}]}
    for n, text in enumerate([*TEXTS, {"messages": [{"role": "user", "content": "Hi"}]}, {"city": "Oslo"}])
]
FILES = {
    "inline": ("suite.yaml", f"# é 😀\ncases:\n  - id: a # first\n    input: |\n      é\n\n# next\n{COMMON}"),
    "inline, flush, unended": ("suite.yaml", f"{COMMON}cases:\n- {{id: a, input: é}}"),
    "inline, in brackets": ("suite.yaml", f"cases: [{{id: a, input: é}}, ] # all\n{COMMON}"),
    "inline, in JSON": ("suite.yaml", '{"cases": [{"id": "a", "input": "é"}], "checks": [{"min_length": 1}]}'),
    "yaml": ("cases.yaml", "---\n- &first\n  id: a\n  input: 'é'  # kept\n# end\n"),
    "inline, anchored": ("suite.yaml", f"{COMMON}cases: &all\n  - {{id: a, input: é}}\n"),
    "yaml, between dashes": ("cases.yaml", "---\n- {id: a, input: é}\n---\n"),
    "json": ("cases.json", '[\n\t{"id": "a", "input": "\\u00e9"}\n]\n'),
    "jsonl": ("cases.jsonl", '{"id":  "a", "input": "é"}'),
    "csv": ("cases.csv", 'Our cases\n\nID;Input\na;"é\nb"\n'),
    "csv, with its own names": ("cases.csv", "sep=;\nQuestion;Trace ID;Assertions;Id\né;;;a\n"),
    "csv, spaced": ("cases.csv", 'id, input\na, "é,\nb"\n'),
}


def make(name, text, encoding="utf-8"):
    Path("suite.yaml").write_text(f"{COMMON}cases: {name}\n")
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(character in rest for character in part)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", FILES)
def test_new_cases_read_back_exactly_and_the_rest_is_untouched(kind, line_end):
    name, text = FILES[kind]
    path = make(name, text := text.replace("\n", line_end))
    (old,) = load_suite(Path()).cases
    append_cases(case_file(Path()), NEW)
    first, *added = load_suite(Path()).cases
    assert first == old
    assert [(case.input, case.trace_id, len(case.scorers)) for case in added] == [
        (row["input"], row["trace_id"], 2) for row in NEW
    ]
    assert is_subsequence(text, path.read_bytes().decode())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("suite.yaml", f"{cases}{COMMON}") for cases in ("", "cases: []  # none yet\n", "cases:\n")),
        ("suite.yaml", '{"checks": [{"min_length": 1}]}'),
        *(("cases.yaml", text) for text in ("", "# none yet", "[]\n")),
        ("cases.json", "[]"),
        ("cases.jsonl", ""),
        ("cases.csv", ""),
    ],
)
def test_the_first_cases(name, text):
    append_cases(make(name, text), NEW)
    assert [case.input for case in load_suite(Path()).cases] == [row["input"] for row in NEW]


def test_a_json_file_of_one_case_a_line_stays_so():
    append_cases(make("cases.json", '{"id": "a", "input": "x"}\n{"id": "b", "input": "y"}\n'), NEW)
    assert len(Path("cases.json").read_text().split("\n")) == len(load_suite(Path()).cases) + 1 == len(NEW) + 3


def test_a_file_in_a_code_page_keeps_its_bytes():
    path = make("cases.csv", "id,input\na,é €\n", "cp1252")
    append_cases(path, [{"id": "b", "input": "Tokyo"}])
    with pytest.raises(EvaldeskError, match="Save it as UTF-8"):
        append_cases(path, [{"id": "c", "input": "😀"}])
    assert path.read_bytes() == "id,input\na,é €\nb,Tokyo\n".encode("cp1252")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_file_keeps_its_encoding(encoding):
    append_cases(make("cases.csv", "id,input\na,é €\n", encoding), [{"id": "b", "input": "東京"}])
    assert Path("cases.csv").read_bytes() == "id,input\na,é €\nb,東京\n".encode(encoding)


@pytest.mark.parametrize(
    "input", ["=HYPERLINK(1)", "=5", " @a", "-1+2", "a;=1+2", "a\n=1+2", {"a": "+b"}, {"count": 2}]
)
def test_what_a_spreadsheet_would_run_or_change_is_refused(input):
    path = make("cases.csv", "id,input\na,b\n")
    with pytest.raises(EvaldeskError, match="nothing was changed"):
        append_cases(path, [{"id": "b", "input": input}])
    assert path.read_text() == "id,input\na,b\n"
