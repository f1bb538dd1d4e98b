from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.filters import matches, parse_filter

FIELDS = ("group", "tag")
seeded = settings(derandomize=True, database=None, deadline=None)
words = st.text("abAé.[](+\\-", min_size=1, max_size=4)
phrases = st.text("ab :!*,?[", min_size=1, max_size=5)
rows = st.fixed_dictionaries({field: st.lists(words, max_size=3) for field in (None, *FIELDS)})
terms = st.builds(str.__add__, st.sampled_from(["", "group:", "TAG:"]), words | phrases.map('"{}"'.format))


def holds(text, row):
    return matches(parse_filter(text, FIELDS), row.get)


@seeded
@given(st.text() | st.text('ab !:"*,?[]\\/') | st.lists(terms | phrases).map("".join), rows)
def test_any_text_is_a_filter_or_a_clear_error(text, row):
    with suppress(EvaldeskError):
        assert holds(text, row) == holds(f"  {text}", row)


@seeded
@given(terms, rows)
def test_negation_is_the_complement(term, row):
    assert holds(term, row) != holds(f"!{term}", row)


@seeded
@given(st.lists(terms, max_size=3), rows)
def test_terms_combine_by_and(several, row):
    assert holds(" ".join(several), row) == all(holds(term, row) for term in several)


@seeded
@given(words, words, rows)
def test_a_word_is_searched_for_and_a_field_is_matched_whole_in_any_case(word, other, row):
    assert holds(word, row) == any(word.lower() in text.lower() for text in row[None])
    assert holds(f"tag:{word}", row) == (word.lower() in map(str.lower, row["tag"]))
    assert holds(f"tag:{word}*", row) == any(tag.lower().startswith(word.lower()) for tag in row["tag"])
    choices = {word.lower(), other.lower()}
    assert holds(f"tag:{word},{other}", row) == any(tag.lower() in choices for tag in row["tag"])


@seeded
@given(phrases, phrases)
def test_quoted_text_is_literal(phrase, text):
    assert holds(f'"{phrase}"', {None: [text]}) == (phrase in text)
    assert holds(f'tag:"{phrase}"', {"tag": [text]}) == (phrase == text)
