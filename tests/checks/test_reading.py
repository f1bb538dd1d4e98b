import pytest

from evaldesk.checks.registry import read_check
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.records.errors import EvaldeskError


def read(written):
    return read_check(parse_yaml(written, "check"), str)


@pytest.mark.parametrize(
    ("written", "id", "title"),
    [
        ("contains: refund", "check:contains@a8c8ad37f789", 'contains "refund"'),
        (
            "{not: {contains: as an AI, ignore_case: true}}",
            "check:not_contains@bbedc4093b7b",
            'not contains "as an AI" ignore_case',
        ),
        (
            "{equals: $expected.category, json_path: $.category}",
            "check:json_path@8c0b7beb7df6",
            "json_path $.category equals $expected.category",
        ),
        (
            "{threshold: 0.9, similar_to: b, ignore_case: true, regex: a+}",
            "check:regex@132880b7b87b",
            'regex a+ ignore_case similar_to "b" threshold 0.9',
        ),
        (
            "{max_length: 9, extract: '(.+)', max: '5', decimal: ','}",
            "check:extract@aed56d6c49ee",
            'extract (.+) max 5.0 decimal "," max_length 9',
        ),
        (
            "{tool_called: book, times: 0, arguments: {n: 1}}",
            "check:tool_called@a83a76b9eb87",
            'tool_called "book" arguments {"n":1} times 0',
        ),
        ("{no_pii: true, name: private}", "check:private@39f528fb0e07", "private"),
        ("max_latency: 2", "check:max_latency@469df41de4ce", "max_latency 2.0"),
        ("{python: 'c.py:fits', timeout: 60}", "check:fits@ff675b708bd1", "python c.py:fits"),
        ("external: pass@1", "check:pass@1@external", "pass@1"),
    ],
)
def test_ids_and_titles_are_those_that_stored_baselines_hold(written, id, title):
    scorer = read(written).scorer()
    assert (str(scorer.id), scorer.title) == (id, title)


@pytest.mark.parametrize(
    ("written", "stray"),
    [
        ("{json_path: $.a, extract: b}", "extract"),
        ("{json_path: $.a, exists: false, equals: 1}", "equals"),
        ("{is_json: true, contains: a}", "contains"),
        ("{min: 1, tolerance: 2}", "tolerance"),
        ("{near: 1, date_order: dmy}", "date_order"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(written, stray):
    with pytest.raises(EvaldeskError, match=f'"{stray}" does not go with'):
        read(written)


@pytest.mark.parametrize("key", ["kind", "others", "from_expected"])
def test_what_reading_fills_in_cannot_be_written(key):
    with pytest.raises(EvaldeskError, match=f'unknown key "{key}"'):
        read(f"{{contains: a, {key}: true}}")
