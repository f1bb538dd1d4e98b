import pytest

from evaldesk.diffing.markup import rendered
from evaldesk.diffing.rows import diff_text, plain_row


def looks(text):
    (row,) = rendered([plain_row(None, text)])
    return [(piece.text, piece.look) for piece in row.after]


def test_emphasis_and_code_get_their_looks():
    assert looks("a **b** `c`") == [("a ", ""), ("b", "strong"), (" ", ""), ("c", "code")]
    assert {("def", "keyword"), ("1", "number")} <= set(looks("```python\ndef f(): 1\n```"))


@pytest.mark.parametrize(
    "text",
    [
        "2**3**4",
        "a*b*c",
        "3 * 2 * 1",
        "/*.py or /*.js",
        "[x](http://y) <b>z</b>",
        "```what\n**kept** `so`\n```",
        "**" * 9,
    ],
)
def test_no_character_is_lost_that_is_not_markdown(text):
    assert "".join(piece for piece, _ in looks(text)) == text


def test_a_sign_that_changed_stays_in_view():
    (row,) = rendered(diff_text("The answer is 4 then", "The answer is **4** then"))
    assert "".join(piece.text for piece in row.after) == "The answer is **4** then"
