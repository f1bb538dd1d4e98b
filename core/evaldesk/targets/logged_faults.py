"""An agent that catches a provider's error may only log it, and answer with stock words."""

import re
from dataclasses import replace

from evaldesk.records.endings import PROVIDERS_WORDS, SDK_LACKS_KEY, FaultKind, kind_of_fault, kind_passed_on
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, as_text
from evaldesk.targets.hidden_faults import ADVICE

_SEARCHED_CHARACTERS, _LONGEST_LINE = 32_000, 2000
_ADMISSION = r"(?i:error|exception|exhausted|fail(?:ed|ure)?|returned|warn(?:ing)?|falling back|HTTP/[\d.]+)\b"
_CODE = re.compile(r"\W*(?:code|type)\W+\w+\W*")
"""A line of an error that is printed as an object."""
_OF_A_MODEL = re.compile(
    r"(?i:\b(?:llm|model|completions?|anthropic|claude|openai|gemini|bedrock|groq|litellm|openrouter)\b)"
    r"|Error code: \d|\bAPIConnection|\bAI_(?:APICall|Retry)Error|\bResourceExhausted|\bRateLimitError"
    r"|/v1/(?:messages|responses)\b|: (?:Connection error|Request timed out)\.\s*$"
)
"""Telemetry and other services fail in logs too, with no harm to the answer."""
_STATUS = re.compile(rf"{_ADMISSION}\W{{1,4}}(?i:(?:with|status|code|HTTP)\W+){{0,3}}([45]\d\d)\b(?! ?ms| tok|\.\d)")
_BY_NAME = re.compile(
    r"\b(?:Read|Connect)Timeout\b|due to timeout|timed out"
    r"|\b(?:(?:API)?Timeout|APIConnection|APIStatus|RateLimit|Overloaded|InternalServer|Authentication)Error\b"
)
"""Some log only an error's class, to keep prompts out of their logs."""
_RETRIED = re.compile(
    r"(?i)(?<!after )(?<!not )\b(?:retrying(?! with|\W+(?:false|no|0)\b)|will retry|trying again|backing off"
    r"|200 OK|attempt \d+ succeeded)\b"
)
_GAVE_UP = re.compile(
    r"(?i)(?:attempts|retries) (?:have )?(?:failed|exhausted|exceeded)|g[ai]v\w+ up|fall(?:ing )?back"
)
_LAST_ATTEMPT = re.compile(r"(?i)attempt\W+(\d+)(?:/| of )\1\b")
_BEFORE_WORDS = re.compile(r"(?:^|: )[45]\d\d [A-Z{]")
"""An SDK's message alone has only its status to say that it is an error."""


def unless_keyless(answer: Answer, log: str) -> Answer:
    if answer.outage or not (found := SDK_LACKS_KEY.search(log)):
        return answer
    return replace(answer, failure=None, outage=f"The agent logged that it has no key for its model: {found[0]}")


def unless_logged(answer: Answer, log: str, conversation: Json) -> Answer:
    """For an agent whose calls are not seen."""
    if answer.outage or answer.failure or not (fault := fault_in(log, conversation)):
        return answer
    return replace(answer, outage=f"The agent logged a provider's error, and no retry: {fault}\n{ADVICE}")


def fault_in(log: str, conversation: Json = "") -> str | None:
    """The last line that reports a provider's fault, unless a retry that could get past it came after."""
    lines = log[-_SEARCHED_CHARACTERS:].splitlines()
    for index in reversed(range(len(lines))):
        if kind := _kind_of_line(lines[index][:_LONGEST_LINE], conversation):
            after_retry = _RETRIED.split("\n".join(lines[index:]))
            gave_up = _GAVE_UP.search(after_retry[-1]) or _LAST_ATTEMPT.search(lines[index])
            has_recovered = kind == "passing" and len(after_retry) > 1 and not gave_up
            return None if has_recovered else lines[index]
    return None


def _kind_of_line(line: str, conversation: Json) -> FaultKind | None:
    if not (re.search(_ADMISSION, line) or _CODE.fullmatch(line) or _BEFORE_WORDS.search(line)):
        return None
    words, status = PROVIDERS_WORDS.search(line), _STATUS.search(line)
    if not (words or _OF_A_MODEL.search(line)):
        return None
    # A log may repeat what a user has asked about.
    if (sign := words[0] if words else status and status[1]) and sign in as_text(conversation):
        return None
    if status:
        return kind_passed_on(line) or kind_of_fault(int(status[1]), line, "model")
    if words:
        return kind_passed_on(line)
    if _BY_NAME.search(line):
        return kind_passed_on(line) or "passing"
    return kind_passed_on(re.sub(r"\b\d{3}\b", "", line))  # any other number is a time or a count
