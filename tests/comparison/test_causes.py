import random

import pytest

from evaldesk.comparison.causes import NO_COMMON_CAUSE, Observation, find_causes
from evaldesk.comparison.edits import kind_of_edit
from evaldesk.records.samples import Answer

WORDS = [f"word{n}" for n in range(60)]


def prose(seed):
    return " ".join(random.Random(seed).choices(WORDS, k=20))


def fell(id, before, after, **facts):
    return Observation(str(id), before, after, troubled=True, step=-1, **facts)


def held(count, ending=""):
    return [Observation(f"h{n}", Answer(prose(n)), Answer(prose(f"{n}b") + ending), held=True) for n in range(count)]


def refusals(count, **facts):
    return [fell(n, Answer(prose(n)), Answer(f"word{n} I am unable to {prose(-n - 1)}"), **facts) for n in range(count)]


def texts(cases):
    return [cause.text for cause in find_causes(cases).causes]


def calling(*calls):
    return Answer.read({"output": "x", "tool_calls": list(calls)})


def test_a_shared_phrase_is_quoted_whole_and_the_rest_have_no_cause():
    strays = [fell(f"s{n}", Answer(prose(n)), Answer(prose(n + 500))) for n in range(4)]
    found = find_causes([*refusals(18), *strays, *held(177), *held(1, " I am unable to")])
    assert [(cause.text, len(cause.cases)) for cause in found.causes] == [
        ('now says "I am unable to": 18 of 22, and 1 of the other 178', 18),
        (NO_COMMON_CAUSE, 4),
    ]
    assert found.shifts == []


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (Answer("yes"), Answer("no"), 'now answers "no"'),
        (Answer("yes"), Answer(" "), "now empty"),
        (Answer('{"a": 1}'), Answer('```json\n{"a": 1}\n```'), "now in a code fence"),
        (Answer({"a": 1}), Answer("a is 1"), "no longer JSON"),
        (Answer({"a": 1, "b": 2}), Answer({"a": 1}), "now lacks b"),
        (Answer({"a": {"b": 2}}), Answer({"a": {"b": 3}}), 'now has a.b "3"'),
        (Answer(prose(1)), Answer(prose(2).upper()), "now in capitals"),
        (Answer(prose(1) + "."), Answer(prose(1)[:60]), "now stops in mid-sentence"),
        (calling(), calling("pay"), "now calls pay"),
        (calling("pay"), calling("pay", "pay"), "calls pay more often"),
    ],
)
def test_a_change_of_form_is_named(before, after, cause):
    assert texts([fell(n, before, after) for n in range(8)]) == [f"{cause}: 8 of 8"]


def test_the_tool_to_blame_is_the_one_that_the_other_cases_do_not_share():
    broken = [fell(n, calling("ask"), calling("refund")) for n in range(8)]
    others = [Observation(f"h{n}", calling("ask"), calling(), held=True) for n in range(20)]
    found = find_causes(broken + others)
    assert [cause.text for cause in found.causes] == ["now calls refund: 8 of 8, and 0 of the other 20"]
    assert found.shifts[0] == "no longer calls ask: 28 of 28 cases, and the reverse in 0"


def test_what_every_case_now_says_is_a_shift_and_no_cause():
    broken = [fell(n, Answer(prose(n)), Answer(prose(n + 500) + " Kind regards")) for n in range(10)]
    found = find_causes(broken + held(30, " Kind regards"))
    assert [cause.text for cause in found.causes] == [NO_COMMON_CAUSE]
    assert found.shifts == ['now says "Kind regards": 40 of 40 cases, and the reverse in 0']


def test_an_agent_that_refuses_at_random_has_no_cause_until_the_gate_confirms_it():
    fixed = [Observation(f"f{case.id}", case.after, case.before, step=1) for case in refusals(6)]
    assert texts(refusals(8) + fixed + held(50)) == [NO_COMMON_CAUSE]
    assert texts(refusals(8, confirmed=True) + fixed + held(50))[0].startswith('now says "I am unable to"')


def test_rewritten_outputs_have_no_cause_beside_outputs_that_stayed_the_same():
    same = [Observation(f"h{n}", Answer(prose(n)), Answer(prose(n)), held=True) for n in range(100)]
    assert texts([fell(n, Answer(prose(n)), Answer(prose(n + 500))) for n in range(40)] + same) == [NO_COMMON_CAUSE]


def test_what_all_regressions_lack_does_not_swallow_their_causes():
    said = ["I am unable to find", "I need a manager for", "Please write to us about", "Try tomorrow with"]
    cases = [fell(n, Answer(f"Order {n} has shipped today"), Answer(f"{said[n % 4]} {n}")) for n in range(60)]
    assert sorted(texts(cases)) == [f'now says "{each}": 15 of 60' for each in sorted(said)]


def test_three_regressions_have_a_cause_once_they_are_confirmed():
    same = [Observation(f"h{n}", calling(), calling(), held=True) for n in range(30)]
    for confirmed, text in {False: NO_COMMON_CAUSE, True: "now calls pay: 3 of 3, and 0 of the other 30"}.items():
        assert texts([fell(n, calling(), calling("pay"), confirmed=confirmed) for n in range(3)] + same) == [text]


def test_crashes_and_errors_share_a_cause_whatever_their_ids():
    crashes = [fell(n, None, Answer(failure=f"Traceback\n  line 3\nKeyError: 'order-{n}'\n")) for n in range(3)]
    errors = [fell(id, None, Answer("x"), error=f"HTTP 529 for req_{id}") for id in ("01a", "77b")]
    assert texts(crashes + errors) == ["crashed: KeyError: …", "error: HTTP 529 for …"]


@pytest.mark.parametrize(
    ("after", "kind"),
    [
        ("we sent 12 parcels to oslo today.", "is now all in lower case"),
        ("We sent 12 parcels to Oslo today", "drops its closing punctuation"),
        ("We sent 21 parcels to Oslo today.", "changes only numbers"),
        ("We sent 12 parcels to Bergen today.", "replaces a name"),
        ("We sent 12 parcels to Oslo.", "drops a word"),
        ("We sent sent 12 parcels to Oslo today.", "repeats a word"),
        ("Nothing has been dispatched so far.", None),
    ],
)
def test_kinds_of_edit(after, kind):
    assert kind_of_edit("We sent 12 parcels to Oslo today.", after) == kind
