"""Running the built-in checks. None runs users' code or opens a connection."""

from contextlib import suppress

from evaldesk.checks.custom import ExternalCheck, PythonCheck
from evaldesk.checks.registry import for_case
from evaldesk.checks.spec import Check
from evaldesk.checks.values import NotJson, ValueCheck
from evaldesk.records.cases import Case
from evaldesk.records.conversations import as_of_turn, start_of_turn
from evaldesk.records.dialects import history_in, read_transcript
from evaldesk.records.samples import Answer, Score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import as_text


def is_built_in(check: Check) -> bool:
    return not isinstance(check, PythonCheck | ExternalCheck)


def run_check(scorer: ScorerId, check: Check, case: Case, answer: Answer) -> Score:
    """A check that cannot be evaluated is an error, negated or not."""
    try:
        return _score(scorer, for_case(check, case.expected), case, as_of_turn(answer, check.turn))
    except RecursionError:
        return Score(scorer, "error", "Not checked: the output is nested too deeply.")
    except (ValueError, ArithmeticError) as error:
        return Score(scorer, "error", f"Not checked: {error}")


def _score(scorer: ScorerId, check: Check, case: Case, answer: Answer) -> Score:
    part = check.part
    if part in ("state", "context"):
        if getattr(answer, part) is None:
            raise ValueError(f'the target does not report its {part}. Have it return "{part}", even if empty.')
        answer = Answer(getattr(answer, part))
    earlier = _said_earlier(case, answer, check.turn) if part == "turns" else {}
    if earlier and not check.forbids:
        earlier, answer = {}, Answer("\n\n".join([*earlier.values(), as_text(answer.output)]))
    try:
        holds, came = check.test(answer)
    except NotJson as fault:
        holds, came = check.negate, str(fault)
    value = check.measure(answer)
    if holds == check.negate:
        return Score(scorer, "fail", f"Expected {check.words(200)}; got {came}.", value)
    for turn, text in earlier.items():
        with suppress(NotJson):  # words on the way to an answer need not have its form
            holds, came = check.test_earlier(text)
            if holds == check.negate:
                return Score(scorer, "fail", f"Expected {check.words(200)}; got {came}, in an earlier turn.", turn=turn)
    return Score(scorer, "pass", value=value)


def _said_earlier(case: Case, answer: Answer, turn: int | None) -> dict[int, str]:
    """The agent's own words besides its output, by their place in the transcript."""
    if not answer.transcript.turns:
        return {}
    said, start = answer.transcript.said(history_in(case.input)), start_of_turn(answer, turn)
    return {at: text for at, text in said.items() if at >= start and text != as_text(answer.output)}


def demands_more_than(check: Check, case: Case, text: str) -> bool:
    """Whether a check that is not negated asks for anything that this text lacks, in whichever turn."""
    if isinstance(check, ValueCheck) and check.wants_nothing():
        return False
    try:
        return not for_case(check, case.expected).test(_saying(text))[0]
    except (NotJson, ValueError, ArithmeticError):
        return True


def _saying(text: str) -> Answer:
    return Answer(text, read_transcript({"tool_calls": []}), latency=0, cost=0)


def only_forbids(scorer: ScorerId, check: Check, case: Case) -> bool:
    """Whether an empty answer passes it. Of a function, that cannot be known."""
    return is_built_in(check) and run_check(scorer, check, case, _saying("")).verdict == "pass"
