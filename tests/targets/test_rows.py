import pytest

from evaldesk.files.fields import number_in
from evaldesk.targets.rows import recorded_answer


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,012", 0.012), ("4,5", 4.5), ("1,250.5", 1250.5), ("1.250,5", 1250.5), ("1,250,000", 1250000), ("1,250", None)],
)
def test_a_comma_is_read_where_it_has_one_meaning(text, number):
    assert number_in(text) == number


def test_a_count_with_a_thousands_dot_is_not_cut_short():
    with pytest.raises(ValueError, match="such as 1250"):
        recorded_answer({"input_tokens": "1.500"})
