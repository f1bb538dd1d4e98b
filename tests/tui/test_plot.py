from hypothesis import given, settings
from hypothesis import strategies as st

from evaldesk_tui.lines import width_of
from evaldesk_tui.widgets.plot import Point, plot


def drawn(values, width, height, ceiling=None):
    return plot([Point(value, "accent", ("o", ""), "t") for value in values], width, height, "{:.1f}".format, ceiling)


def test_points_stand_at_their_values_and_a_gap_is_bridged():
    lines = ["".join(text for text, _ in line) for line in drawn([0, None, 2, 1], 18, 4)]
    assert [line[:5] for line in lines[:3]] == ["2.0 ┤", "1.0 ┤", "0.0 ┤"]
    assert [line[5:].index("o") for line in lines[:3]] == [8, 12, 0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(0, 1), min_size=1), st.integers(12, 80), st.integers(3, 20), st.sampled_from([None, 1.0]))
def test_a_plot_fills_its_box_exactly(values, width, height, ceiling):
    assert [width_of(line) for line in drawn(values, width, height, ceiling)] == [width] * height
