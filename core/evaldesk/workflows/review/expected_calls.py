"""The calls that a case expects, ticked against those that were made."""

from collections.abc import Iterable

from evaldesk.diffing.answers import Ticks
from evaldesk.diffing.transcripts import arguments_text
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import Scorer
from evaldesk.records.transcripts import ToolCall
from evaldesk.records.values import Json

_FIELD = "expected_tool_calls"


def tick_calls(case: Case | None, answer: Answer, scorers: Iterable[Scorer]) -> Ticks:
    """By the case's `tool_calls` check. Without one, a list of calls in its row speaks only of the tools it names."""
    if case is None or answer.transcript.calls is None:
        return Ticks()
    settings = next((each.definition for each in scorers if _lists_calls(each)), None)
    listed: Json = ((answer.fields or {}) | (case.fields or {})).get(_FIELD, case.expected)
    if settings is None and not _are_calls(listed):
        return Ticks()
    from evaldesk.checks.calls import ToolCalls
    from evaldesk.checks.references import resolve
    from evaldesk.checks.registry import read_check

    written = settings or {"tool_calls": listed, "among": [call["name"] for call in listed]}
    turns = enumerate(answer.transcript.turns, 1)
    made = {number: turn for number, turn in turns if isinstance(turn, ToolCall) and not turn.given}
    try:
        calls = resolve(written["tool_calls"], case.expected)
        among = resolve(written.get("among"), case.expected)
        check = read_check({"tool_calls": calls, "among": among}, lambda _: "", calls != written["tool_calls"])
        assert isinstance(check, ToolCalls)
        missing, ticks = check.tick(list(made.values()))
    except (ValueError, EvaldeskError):  # the check's own score says what is wrong with the list
        return Ticks()
    return Ticks(
        {number: tick for number, tick in zip(made, ticks, strict=True) if tick is not None},
        [call.name + ("" if call.arguments is None else arguments_text(call.arguments)) for call in missing],
    )


def _lists_calls(scorer: Scorer) -> bool:
    written = scorer.definition
    return not scorer.id.is_rubric and "tool_calls" in written and written.keys().isdisjoint(("negate", "turn"))


def _are_calls(value: Json) -> bool:
    calls = value if isinstance(value, list) else []
    return bool(calls) and all(isinstance(call, dict) and call.keys() >= {"name", "arguments"} for call in calls)
