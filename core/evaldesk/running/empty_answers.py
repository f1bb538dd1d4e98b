"""An answer with nothing in it passes every check that only forbids, so it fails unless its case asks for more."""

from evaldesk.checks.built_in import demands_more_than, is_built_in
from evaldesk.checks.values import spelled
from evaldesk.records.cases import Case
from evaldesk.records.conversations import replies_without_calls
from evaldesk.records.endings import REFUSED
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import clip, is_blank
from evaldesk.records.values import Json, as_text
from evaldesk.suite.suite import Suite

_SILENT = 'The agent gave no text and called no tool. If that is right for this case, give it the check equals: ""'
_UNASKED = 'Nothing that was checked asks for that. If it is right for this case, give it as "expected".'
_LONGEST_EMPTY_JSON = 500


def emptiness(suite: Suite, case: Case, answer: Answer, judged: bool) -> str | None:
    """Why the answer fails for saying nothing, if it does."""
    replies = replies_without_calls(answer) if case.turns else []
    for output in filter(_is_empty, replies if answer.transcript.calls else [*replies, answer.output]):
        if is_blank(text := as_text(output)):
            if not suite.expects_silence(case):
                return _SILENT
        elif not _expects_nothing(case) and not any(_demands(suite, id, case, text, judged) for id in case.scorers):
            came = "The request was refused, with no words" if text == REFUSED else f"The answer is {clip(text)}"
            return f"{came}. {_UNASKED}"
    return None


def _expects_nothing(case: Case) -> bool:
    return case.expected is not None and _is_empty(case.expected)


def _demands(suite: Suite, id: ScorerId, case: Case, text: str, judged: bool) -> bool:
    """Then that scorer decides. A rubric or a function is taken to ask for something, unless it is a guard."""
    if id.is_rubric:
        return judged and id not in suite.guards
    if not (check := suite.checks.get(id)) or check.forbids:
        return False
    return demands_more_than(check, case, "x" * len(text)) if is_built_in(check) else id not in suite.guards


def _is_empty(output: Json) -> bool:
    """Blank, a wordless refusal, or JSON with no value anywhere in it. A command's JSON comes as text."""
    may_be_json = isinstance(output, str) and output.lstrip().startswith(("{", "[", "null"))
    unread = [spelled(output) if may_be_json and len(output) <= _LONGEST_EMPTY_JSON else output]
    while unread:
        value = unread.pop()
        if isinstance(value, dict | list):
            unread += value.values() if isinstance(value, dict) else value
        elif not (value is None or value == REFUSED or (isinstance(value, str) and is_blank(value))):
            return False
    return True
