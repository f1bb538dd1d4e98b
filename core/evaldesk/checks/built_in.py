"""Running the built-in checks. None runs users' code or opens a connection."""

from evaldesk.checks.custom import ExternalCheck, PythonCheck
from evaldesk.checks.registry import for_case
from evaldesk.checks.spec import Check
from evaldesk.checks.values import NotJson
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer, Score
from evaldesk.records.scorers import ScorerId


def is_built_in(check: Check) -> bool:
    return not isinstance(check, PythonCheck | ExternalCheck)


def run_check(scorer: ScorerId, check: Check, case: Case, answer: Answer) -> Score:
    """A check that cannot be evaluated is an error, negated or not."""
    try:
        filled = for_case(check, case.expected)
        holds, came = filled.test(answer)
    except NotJson as fault:
        holds, came = check.negate, str(fault)
    except RecursionError:
        return Score(scorer, "error", "Not checked: the output is nested too deeply.")
    except (ValueError, ArithmeticError) as error:
        return Score(scorer, "error", f"Not checked: {error}")
    if holds != check.negate:
        return Score(scorer, "pass")
    return Score(scorer, "fail", f"Expected {filled.words(200)}; got {came}.")
