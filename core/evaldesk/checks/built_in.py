"""The built-in checks. None runs users' code or opens a connection."""

from collections.abc import Callable

from evaldesk.checks.patterns import compiled_path, find_matches
from evaldesk.checks.spec import Check, CountRange
from evaldesk.checks.values import TESTS, Finding, NotJson, Subject, as_json, same, shown
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer, Score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import clip, counted, listed
from evaldesk.records.transcripts import ToolCall
from evaldesk.records.values import as_text, dump


def is_built_in(check: Check) -> bool:
    return check.kind not in ("python", "external")


def run_check(scorer: ScorerId, check: Check, case: Case, answer: Answer) -> Score:
    """A check that cannot be evaluated is an error, negated or not."""
    try:
        filled = check.for_case(case.expected)
        holds, came = _OF_THE_ANSWER.get(check.kind, _values)(filled, answer, check.refers)
    except NotJson as fault:
        holds, came = check.negate, str(fault)
    except RecursionError:
        return Score(scorer, "error", "Not checked: the output is nested too deeply.")
    except (ValueError, ArithmeticError) as error:
        return Score(scorer, "error", f"Not checked: {error}")
    if holds != check.negate:
        return Score(scorer, "pass")
    return Score(scorer, "fail", f"Expected {filled.words(200)}; got {came}.")


def _values(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    """Every picked value must pass; if the check is negated, none may."""
    values = [answer.output]
    if check.json_path:
        values = compiled_path(check.json_path)(as_json(answer.output))
    elif check.extract:
        found = find_matches(check.extract, as_text(answer.output), check.ignore_case, every=True)
        values = [next((group for group in match.groups() if group is not None), match[0]) for match in found]
    if not values:
        return check.exists is False, f"nothing there, in {shown(answer.output)}"
    for value in values:
        holds, remark = check.exists is not False, ""
        for test in dict.fromkeys(TESTS[name] for name in check.tests):
            holds, remark = test(check, Subject(value, bool(check.json_path), untyped_wish))
            if not holds:
                break
        if holds == check.negate:
            # Reasons reach reports, where personal data must not be repeated.
            return holds, " ".join(filter(None, ["an output" if check.no_pii else shown(value), remark]))
    return not check.negate, ""


def _is_json(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    try:
        as_json(answer.output)
    except NotJson as fault:
        return not check.is_json, str(fault)
    holds = bool(check.is_json)
    return holds, f"the JSON {shown(answer.output)}" if holds == check.negate else ""


def _calls(answer: Answer) -> list[ToolCall]:
    if (calls := answer.transcript.calls) is None:
        raise ValueError('the target does not report its tool calls. Have it return "tool_calls", even if empty.')
    return calls


def _named(calls: list[ToolCall]) -> str:
    names = listed([call.name for call in calls], 12)
    return f"{counted(len(calls), 'call')}: {names}" if calls else "no calls"


def _within(count: int, wanted: CountRange | None) -> bool:
    return count > 0 if wanted is None else wanted.min <= count <= (count if wanted.max is None else wanted.max)


def _tool_called(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    calls = [call for call in _calls(answer) if call.name == check.tool_called]
    if not check.arguments or not calls:
        return _within(len(calls), check.times), _named(_calls(answer))
    fitting = sum(same(check.arguments, call.arguments, check, untyped_wish, subset=True) for call in calls)
    made = [f"{call.name} {clip(dump(call.arguments), 200)}" for call in calls]
    return _within(fitting, check.times), listed(made)


def _tool_order(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    remaining = (call.name for call in _calls(answer))
    return all(name in remaining for name in check.tool_order or ()), _named(_calls(answer))


def _tool_count(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    return _within(len(_calls(answer)), check.tool_count), _named(_calls(answer))


def _latency(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    if answer.latency is None:
        raise ValueError("the latency of this answer was not recorded.")
    return answer.latency <= (check.max_latency or 0), f"{answer.latency:g} seconds"


def _cost(check: Check, answer: Answer, untyped_wish: bool) -> Finding:
    if answer.cost is None:
        raise ValueError('the cost of this answer is unknown. Have the target return "cost", or "usage" and "model".')
    return answer.cost <= (check.max_cost or 0), f"${answer.cost:g}"


_OF_THE_ANSWER: dict[str, Callable[[Check, Answer, bool], Finding]] = {
    "is_json": _is_json,
    "tool_called": _tool_called,
    "tool_order": _tool_order,
    "tool_count": _tool_count,
    "max_latency": _latency,
    "max_cost": _cost,
}
