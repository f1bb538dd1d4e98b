from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from evaldesk_tui.screens.compare.choices import Choices

CAUSES = {"a": "short", "b": "short", "c": "empty"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["accept", "reject"])), max_size=5))
def test_the_running_counts_are_those_of_counting_afresh(states):
    choices = Choices()
    choices.want(set("abcd"))
    choices.count_by(CAUSES)
    for saved in states:
        rejected, rejections = set(choices.rejected), choices.rejections
        choices.apply(choices.changes_to(saved))
        assert choices.made == saved
        assert choices.undecided == set("abcd") - saved.keys()
        assert choices.rejected == {id for id in saved if saved[id] == "reject"}
        assert (choices.rejections == rejections) == (choices.rejected == rejected)
        assert choices.by_cause == Counter(key for id in saved.keys() & CAUSES for key in (CAUSES[id], None))
