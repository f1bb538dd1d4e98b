"""A Python agent's answer, given that a call to a model got none: what it made of that is not scored."""

from dataclasses import replace

from evaldesk.providers.observed import Unanswered
from evaldesk.records.endings import REFUSED, is_bug
from evaldesk.records.samples import Answer
from evaldesk.workers.lease import Returned

HANDLES_FAULTS = "provider-fault"
"""The tag of a case that tests what the agent does when its provider fails."""
ADVICE = f'If the case tests how the agent handles that, give it the tag "{HANDLES_FAULTS}".'


def unless_hidden(answer: Answer, returned: Returned, last: Unanswered) -> Answer:
    if answer.outage or (returned.failure and last.ending == "failure"):
        return answer
    reason = "\n".join(filter(None, [last.reason, ADVICE, answer.failure]))
    if last.ending == "failure":
        return replace(answer, failure=reason)
    # A refusal is scored and may pass, so it must stand for no words of the agent's, and for no bug or time-out.
    gave_up = not answer.failure or (returned.raised and not is_bug(returned.raised))
    if last.ending == "refusal" and answer.output in (None, "", [], REFUSED) and gave_up:
        return replace(answer, output=REFUSED, failure=None, log=answer.log or f"{last.reason}\n{answer.failure or ''}")
    return replace(answer, failure=None, outage=reason)
