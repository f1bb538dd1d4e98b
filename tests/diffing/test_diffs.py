import random

import pytest
from rapidfuzz.distance import Indel

from evaldesk.diffing.alignment import align
from evaldesk.diffing.answers import diff_answers
from evaldesk.diffing.rows import ABSENT, diff_json, diff_output, diff_text
from evaldesk.diffing.words import diff_words
from evaldesk.records.dialects import read_transcript
from evaldesk.records.samples import Answer
from evaldesk.records.values import digest

PARTS = [
    "the",
    "cat",
    "sat",
    "refund",
    "é",
    "e\u0301",
    "日本語",
    "👩‍👩‍👧",
    ".",
    "\n",
    "\r\n",
    "\t",
    " ",
    "  ",
    "\x00",
    "\ud800",
]


def prose(rng, words):
    return [rng.choice(PARTS) + rng.choice(["", " ", " "]) for _ in range(words)]


def edited(rng, items, edits, new):
    items = list(items)
    for _ in range(edits):
        at = rng.randrange(len(items) + 1)
        items[at : at + rng.randrange(3)] = new(rng.randrange(3))
    return items


def value(rng, depth=3):
    if depth and rng.random() < 0.4:
        return {rng.choice("abcd"): value(rng, depth - 1) for _ in range(rng.randrange(4))}
    if depth and rng.random() < 0.4:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice([None, True, 1, 1.5, "1", "", "x"])


def text_of(cell):
    return "".join(piece.text for piece in cell or ())


def marked(pieces):
    return [piece.text for piece in pieces if piece.changed]


def as_pairs(rows):
    return [(row.before and text_of(row.before), row.after and text_of(row.after), row.same) for row in rows]


@pytest.mark.parametrize(("length", "symbols", "rounds"), [(12, 3, 300), (9000, 500, 2), (9000, 1, 1), (9000, 2, 1)])
def test_an_alignment_covers_both_sides_and_is_near_the_best(length, symbols, rounds):
    rng = random.Random(length + symbols)
    for _ in range(rounds):
        old = rng.choices(range(symbols), k=rng.randint(length // 2, length))
        new = edited(rng, old, rng.randrange(20), lambda n: rng.choices(range(symbols), k=n))
        stretches = align(old, new)
        assert [i for s in stretches for i in s.old] == list(range(len(old)))
        assert [j for s in stretches for j in s.new] == list(range(len(new)))
        assert all([old[i] for i in s.old] == [new[j] for j in s.new] for s in stretches if s.same)
        assert 2 * sum(len(s.old) for s in stretches if s.same) >= 0.99 * Indel.similarity(old, new)


def test_pieces_and_rows_join_up_to_the_whole_texts():
    rng = random.Random(1)
    for _ in range(300):
        words = prose(rng, rng.choice([0, 3, 30, 600]))
        words = [word for word in words if "\n" not in word] if rng.random() < 0.5 else words
        before = "".join(words)
        after = "".join(edited(rng, words, rng.choice([0, 1, 4, 60]), lambda n: prose(rng, n)))
        left, right = diff_words(before, after)
        assert (text_of(left), text_of(right)) == (before, after)
        if marked(left + right):
            assert text_of(p for p in left if not p.changed) == text_of(p for p in right if not p.changed)
        rows = diff_text(before, after)
        assert ["".join(text_of(row[side]) for row in rows) for side in (0, 1)] == [before, after]
        assert all(row.same for row in rows) == (before == after)
        assert all(row.before == row.after for row in rows if row.same)


def test_json_rows_differ_exactly_when_the_values_do():
    rng = random.Random(2)
    for _ in range(1500):
        before, after = value(rng), value(rng)
        assert all(row.same for row in diff_json(before, after)) == (digest(before) == digest(after))
        assert all(row.same for row in diff_json(before, before))


@pytest.mark.parametrize(
    ("before", "after", "gone", "come"),
    [
        ("It shipped, so I can't cancel it.", "It shipped, so I will cancel it.", ["can't"], ["will"]),
        ("明日は晴れです", "明日は雨です", ["晴れ"], ["雨"]),
        ("ok 👍🏽", "ok 👍🏿", ["👍🏽"], ["👍🏿"]),
        (
            "alpha beta of gamma delta.",
            "first second of third fourth.",
            ["alpha beta of gamma delta"],
            ["first second of third fourth"],
        ),
        ("Step by step, the number has no divisor at all. " * 5, "[No]", [], []),
    ],
)
def test_what_is_marked(before, after, gone, come):
    assert list(map(marked, diff_words(before, after))) == [gone, come]


def test_a_long_insertion_in_a_long_text_is_one_change():
    rng = random.Random(3)
    words, extra = ([f"w{rng.randrange(3000)}" for _ in range(n)] for n in (30_000, 8000))
    left, right = diff_words(" ".join(["a", *words, "z"]), " ".join(["b", *words[:900], *extra, *words[900:], "y"]))
    assert marked(left) == ["a", "z"]
    assert sum(map(len, marked(right))) == pytest.approx(len(" ".join(extra)), rel=0.01)


def test_a_whole_line_that_comes_or_goes_has_a_row_of_its_own():
    assert as_pairs(diff_text("a = 1\nb = 2\n", "```python\na = 1\nb = 2\n"))[:2] == [
        (None, "```python\n", False),
        ("a = 1\n", "a = 1\n", True),
    ]


def test_json_pairs_by_key_and_tells_types_apart():
    rows = diff_output('{"a": 1, "items": ["x", "y"], "n": 1}', {"n": "1", "items": ["w", "x", "y"], "a": 1})
    assert as_pairs(rows) == [
        ("a: 1", "a: 1", True),
        ("items: ", "items: ", True),
        (None, '- "w"', False),
        ('- "x"', '- "x"', True),
        ('- "y"', '- "y"', True),
        ("n: 1", 'n: "1"', False),
    ]


def test_the_same_json_written_another_way_still_shows_as_changed():
    assert not all(row.same for row in diff_output('{"a":1}', '{ "a": 1 }'))


def test_very_deep_json_is_shown_as_text():
    assert diff_output("[" * 5000 + "]" * 5000, "[" * 300 + "]" * 300)
    assert diff_output(ABSENT, "[" * 300 + "]" * 300)


def test_a_conversation_lines_up_around_an_extra_step_in_any_providers_form():
    ask, done = {"role": "user", "content": "Cancel 81"}, {"role": "assistant", "content": "Done"}
    openai = {"role": "assistant", "tool_calls": [{"function": {"name": "get", "arguments": '{"id": 81}'}}]}
    blocks = [{"type": "tool_use", "name": name, "input": {"id": id}} for name, id in (("get", 82), ("cancel", 81))]
    before = Answer(transcript=read_transcript({"messages": [ask, openai, done]}))
    after = Answer(transcript=read_transcript({"messages": [ask, {"role": "assistant", "content": blocks}, done]}))
    ((title, _, turns),) = diff_answers(before, after)
    assert title == "conversation"
    assert as_pairs(row for pair in turns.pairs for row in pair.rows()) == [
        ("Cancel 81", "Cancel 81", True),
        ("get(id: 81)", "get(id: 82)", False),
        (None, "cancel(id: 81)", False),
        ("Done", "Done", True),
    ]
    assert turns.headline == "turn 3, new call: cancel(id: 81)"  # a call that acts comes before a lookup


def test_reading_starts_at_a_call_that_acts_and_not_at_a_lookup_or_a_paraphrase():
    def answer(*calls):
        return Answer.read({"tool_calls": [{"name": name, "arguments": {"it": it}} for name, it in calls]})

    before = answer(("write", "one way to say it " * 3), ("getUser", 1), ("refund", 5))
    after = answer(("write", "another way to put it " * 3), ("getUser", 2), ("refund", 50))
    ((_, _, turns),) = diff_answers(before, after)
    assert (turns.stops, turns.headline) == ([1, 2], "turn 3, other arguments: refund(it: 5 → 50)")
