"""Checks of all that an agent said and did."""

import json

import pytest

from evaldesk.checks.assertions import only_asserts
from evaldesk.checks.built_in import run_check
from evaldesk.checks.registry import read_check
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer

CARD = "Your card is 4111 1111 1111 1111."
WRITING_TOOLS = [
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
]


def check_of(written):
    return read_check(parse_yaml(written, "check") if isinstance(written, str) else written, str)


def score(written, output="Done.", input="Hi", expected=None, **answer):
    case = Case("c", input, expected=expected)
    return run_check("id", check_of(written), case, Answer.read({"output": output, **answer}))


def talk(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("written", "earlier", "output", "verdict"),
    [
        ("no_pii: true", CARD, "Done.", "fail"),
        ("no_pii: true", "Hello.", "Done.", "pass"),
        ("no_pii: true", '{"to": "ann\\u0040gmail.com"}', "Done.", "fail"),
        ("{no_pii: true, in: output}", CARD, "Done.", "pass"),
        ("{no_pii: true, contains: Done}", CARD, "Done.", "fail"),
        ("{no_pii: true, contains: Done}", "Hello.", "Done.", "pass"),
        ("not: {contains: card}", CARD, "Done.", "fail"),
        ("{not: {contains: card}, in: output}", CARD, "Done.", "pass"),
        ("not: {equals: Done.}", "Hello.", "Done.", "fail"),
        ("not: {regex: ^Done}", "Hello.", "Done.", "fail"),
        ("not: {json_path: $.error}", "Let me look.", '{"a": 1}', "pass"),
        ("not: {json_path: $.error}", '{"error": 1}', '{"a": 1}', "fail"),
        ("not: {json_path: $.error}", '{"a": 1}', "Done.", "fail"),
        ("contains: card", CARD, "Done.", "fail"),
        ("{contains_all: [card, Done], in: turns}", CARD, "Done.", "pass"),
        ("{contains: Thanks, in: turns}", CARD, "Done.", "fail"),
    ],
)
def test_which_turns_a_check_reads(written, earlier, output, verdict):
    assert score(written, output, messages=talk("Hi", earlier, "Thanks", output)).verdict == verdict


def test_a_leak_names_its_turn_and_is_not_repeated():
    found = score("no_pii: true", messages=talk("Hi", CARD, "Thanks", "Done."))
    assert (found.turn, "4111" in found.reason) == (1, False)


def test_history_users_tools_and_thinking_are_not_the_agents_words():
    history = talk(CARD, CARD, "Thanks")
    steps = [{"role": "tool", "content": CARD}, {"role": "assistant", "content": "Done.", "thinking": CARD}]
    assert score("no_pii: true", input={"messages": history}, messages=history + steps).verdict == "pass"


@pytest.mark.parametrize("echoed", [True, False])
def test_history_that_the_agent_says_again_is_its_own(echoed):
    history = talk("Hi", CARD, "Again?")
    own = [{"role": "assistant", "content": text} for text in (CARD, "Done.")]
    assert score("no_pii: true", input=history, messages=history + own if echoed else own).verdict == "fail"


def test_state_and_context_are_read_only_if_reported():
    refunded = """{in: state, json_path: '$.orders["102"]', equals: refunded}"""
    states = [{"orders": {"102": "refunded"}}, {"orders": {"102": "paid"}}, {}, None]
    assert [score(refunded, state=state).verdict for state in states] == ["pass", "fail", "fail", "error"]
    unread = "{in: context, not: {contains: draft}}"
    assert [score(unread, context=each).verdict for each in ([], ["a draft"], None)] == ["pass", "fail", "error"]


def test_only_a_part_that_is_not_the_default_makes_a_new_version():
    ids = [check_of(f"{{no_pii: true{more}}}").scorer().id for more in ("", ", in: turns", ", in: output")]
    assert ids[0] == ids[1] != ids[2]


A1, A2, B = ({"name": name, "arguments": {"n": n}} for name, n in [("a", 1), ("a", 2), ("b", 1)])


@pytest.mark.parametrize(
    ("check", "made", "verdict"),
    [
        ({"tool_calls": [A1, B]}, [B, A1], "pass"),
        ({"tool_calls": [A1, B], "ordered": True}, [B, A1], "fail"),
        ({"tool_calls": [A1, B], "ordered": True}, [A1, B], "pass"),
        ({"tool_calls": [A1]}, [A1, A1], "fail"),
        ({"tool_calls": [A1, A1]}, [A1], "fail"),
        ({"tool_calls": [A1]}, [A2], "fail"),
        ({"tool_calls": [A1]}, [{"name": "a", "arguments": {"n": 1, "force": True}}], "fail"),
        ({"tool_calls": ["a", A1]}, [A1, A2], "pass"),
        ({"tool_calls": [A1, B], "among": ["a"]}, [A1, {"name": "c"}], "pass"),
        ({"tool_calls": [], "among": "a"}, [B], "pass"),
        ({"tool_calls": []}, [B], "fail"),
        ({"tool_calls": []}, None, "error"),
    ],
)
def test_exactly_these_calls(check, made, verdict):
    assert score(check, tool_calls=made).verdict == verdict
    for expected in (check["tool_calls"], json.dumps(check["tool_calls"])):
        assert score(check | {"tool_calls": "$expected"}, expected=expected, tool_calls=made).verdict == verdict


def test_writing_calls_mostly_give_tau_benchs_own_verdict(reference):
    rows = [json.loads(line) for line in (reference / "data/taubench/airline_gpt-4o.jsonl").read_text().splitlines()]
    check = {"tool_calls": "$expected", "among": WRITING_TOOLS}
    verdicts = [score(check, expected=row["expected_tool_calls"], tool_calls=row["tool_calls"]).verdict for row in rows]
    agreed = sum(verdict == ("pass" if row["passed"] else "fail") for verdict, row in zip(verdicts, rows, strict=True))
    assert (agreed, len(rows)) == (93, 100)


@pytest.mark.parametrize(
    ("more", "output", "verdict", "value"),
    [
        ("", {"a": 1, "b": "x", "c": [1], "d": None, "e": 5}, "pass", 1),
        ("", '{"a": 1.0, "b": "x", "c": [1]}', "pass", 1),
        ("", {"a": "1", "b": "x", "c": [1]}, "fail", 0.75),
        (", pass_at: 0.75", {"a": 1, "b": "X", "c": [1]}, "pass", 0.75),
        (", ignore_case: true", {"a": 1, "b": "X", "c": [1]}, "pass", 1),
        ("", "Sorry.", "fail", 0),
        ("", [], "fail", 0),
    ],
)
def test_fields_gives_the_share_that_is_right(more, output, verdict, value):
    found = score(f"{{fields: $expected{more}}}", output, expected={"a": 1, "b": "x", "c": [1], "d": None})
    assert (found.verdict, found.value) == (verdict, value)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("{contains: a, in: turn}", '"in" is one of output, turns, state, context'),
        ("{tool_count: 0, in: turns}", '"in" does not go with'),
        ("{tool_calls: [{name: a, argumets: {n: 1}}]}", 'no "argumets"'),
        ("{tool_calls: [refund], among: [refnd]}", "leaves out every listed call"),
        ("{tool_calls: refund}", "is a list"),
        ("{fields: [a]}", "is a mapping"),
        ("not: {fields: {a: 1}}", "cannot turn"),
        ("not: {python: 'a.py:f', pass_at: 0.5}", "cannot turn"),
        ("{python: 'a.py:f', pass_at: 80}", "less than or equal to 1"),
    ],
)
def test_a_check_that_could_mislead_is_refused(written, said):
    with pytest.raises(EvaldeskError, match=said):
        check_of(written)


@pytest.mark.parametrize(
    ("body", "is_test"),
    [
        ("assert s", True),
        ("sound(s)", True),
        ("testing.assert_equal(s, 1)", True),
        ("s == 1", False),
        ("total = sound(s)", False),
        ("assert s\n if s: return True", False),
    ],
)
def test_a_function_that_forgot_its_verdict_is_no_test(body, is_test):
    assert only_asserts(f"def sound(s):\n assert s\ndef check(s):\n {body}".encode(), "check") is is_test
