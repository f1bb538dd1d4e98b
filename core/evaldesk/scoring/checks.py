"""The built-in checks. None runs users' code or opens a connection."""

import json
from collections.abc import Callable

from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer, Score
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text
from evaldesk.suite.checks import Check

REGEX_SECONDS = 1.0

Finding = tuple[bool, str]
"""Whether the check holds, and what came."""


def is_built_in(check: Check) -> bool:
    return check.kind in _EVALUATORS


def run_check(scorer: str, check: Check, case: Case, answer: Answer) -> Score:
    try:
        holds, found = _EVALUATORS[check.kind](check, case, answer)
    except (ValueError, TimeoutError) as error:
        return Score(scorer, "error", str(error))
    return Score(scorer, "pass") if holds != check.negate else Score(scorer, "fail", found)


def _json(output: Json) -> Json:
    return json.loads(output) if isinstance(output, str) else output


def _is_json(check: Check, case: Case, answer: Answer) -> Finding:
    try:
        _json(answer.output)
    except ValueError as error:
        return False, f"not JSON: {error}"
    return True, "it is JSON"


def _regex(check: Check, case: Case, answer: Answer) -> Finding:
    import regex

    return bool(regex.search(check.regex or "", as_text(answer.output), timeout=REGEX_SECONDS)), _got(answer)


def _json_path(check: Check, case: Case, answer: Answer) -> Finding:
    import jsonpath_rfc9535

    try:
        values: list[Json] = jsonpath_rfc9535.find(check.json_path or "", _json(answer.output)).values()
    except ValueError:
        return False, "not JSON"
    if check.exists is False:
        return not values, f"found {clip(as_text(values))}"
    holds = all(
        ("equals" not in check.model_fields_set or value == check.equals)
        and (check.one_of is None or value in check.one_of)
        and (check.min is None or (isinstance(value, int | float) and value >= check.min))
        and (check.max is None or (isinstance(value, int | float) and value <= check.max))
        for value in values
    )
    return bool(values) and holds, f"found {clip(as_text(values))}"


def _got(answer: Answer) -> str:
    return f'got "{clip(as_text(answer.output))}"'


_EVALUATORS: dict[str, Callable[[Check, Case, Answer], Finding]] = {
    "equals": lambda check, _, answer: (as_text(answer.output) == as_text(check.equals), _got(answer)),
    "contains": lambda check, _, answer: ((check.contains or "") in as_text(answer.output), _got(answer)),
    "max_length": lambda check, _, answer: (len(as_text(answer.output)) <= (check.max_length or 0), _got(answer)),
    "regex": _regex,
    "is_json": _is_json,
    "json_path": _json_path,
}
