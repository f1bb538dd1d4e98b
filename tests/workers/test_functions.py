"""A plain function is read from its code and any other by `inspect`, with the same result."""

from functools import wraps

import pytest

from evaldesk.workers.child.functions import is_async, takes_session


def defined(source):
    exec(source, names := {})
    return names["answer"]


@pytest.mark.parametrize(
    "parameters, expected",
    [
        ("", False),
        ("input", False),
        ("input, other", True),
        ("input, other, /, third=1", True),
        ("input, other=1", False),
        ("input=1, session=None", True),
        ("input, other=1, session=None", False),
        ("input, *session", False),
        ("input, *, session", False),
        ("input, **session", False),
    ],
)
def test_whether_it_takes_a_session(parameters, expected):
    function = defined(f"def answer({parameters}): session = 1")
    assert takes_session(function) is expected
    assert takes_session(wraps(function)(lambda *arguments: None)) is expected


@pytest.mark.parametrize(
    "source, expected",
    [("def answer(): pass", False), ("async def answer(): pass", True), ("async def answer(): yield", False)],
)
def test_whether_it_is_async(source, expected):
    function = defined(source)
    assert is_async(function) is expected
    function.marked = True
    assert is_async(function) is expected
