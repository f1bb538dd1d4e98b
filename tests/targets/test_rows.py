import pytest

from evaldesk.files.fields import number_in
from evaldesk.files.tables import Table
from evaldesk.targets.rows import recorded_answer, rows_by_case


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,012", 0.012), ("4,5", 4.5), ("1,250.5", 1250.5), ("1.250,5", 1250.5), ("1,250,000", 1250000), ("1,250", None)],
)
def test_a_comma_is_read_where_it_has_one_meaning(text, number):
    assert number_in(text) == number


@pytest.mark.parametrize("text", ["1.500", "1,500", "1 500", "1\u202f500", "1'500", "1500,0", "1.500,00"])
def test_a_count_is_read_as_it_is_written_locally(text):
    assert recorded_answer({"input_tokens": text}).usage == {"input_tokens": 1500}


def test_a_count_is_whole():
    with pytest.raises(ValueError, match="such as 1250"):
        recorded_answer({"input_tokens": "1.5"})


def test_a_row_keeps_its_other_fields_but_not_its_verdicts():
    row = {"id": "a", "reply": "x", "owner": "Robin", "judge": {"ok": True}, "ok_reason": "fine"}
    (kept,) = rows_by_case(Table([row], str), {"output": "reply"}, ["judge.ok", "ok"])["a"]
    assert kept.answer.fields == {"owner": "Robin"}
