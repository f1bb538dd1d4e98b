"""The answer in what a program printed or a server sent."""

from evaldesk.providers.web import json_or_text
from evaldesk.records.samples import Answer
from evaldesk.targets.answers import answer_from


def answer_in(text: str) -> Answer:
    """A JSON string or an envelope is opened. Anything else stays exactly as it came, for checks on its text."""
    value = json_or_text(text)
    answer = answer_from(value)
    if answer.output is value and not isinstance(value, str) and not answer.outage:
        answer.output = text
    return answer
