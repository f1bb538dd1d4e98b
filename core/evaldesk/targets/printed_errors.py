"""The exception that ended a program, read back from what it printed, so that it is classed as a function's is."""

import re

from evaldesk.records.endings import SDKS_SUFFIX, Raised, status_in

_SEARCHED_CHARACTERS = 32_000
_HEADLINE = re.compile(
    r"(?m)^(?:[ |]*\| |Uncaught |<ref \*\d+> |Caused by: |Exception in thread \S+ | +\[cause\]: )?"
    r"(?P<name>(?:\w+\.)*\w*(?:Error|Exception|Exhausted|Unavailable|Timeout|Requests)|(?i:error|fatal|panic))"
    r"(?: \[\w+\])?(?::|$)"
    # A program that catches an SDK's error may print only its message.
    rf"|^(?=\S)(?=.*(?:Error code: [45]\d\d\b|{SDKS_SUFFIX}))"
)
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)")
_LED_TO = re.compile(r"The above exception was the direct cause|During handling of the above exception")
_OF_A_LAUNCHER = re.compile(r"(?m)^(?:make(?:\[\d+\])?: |npm |error: Recipe |exit status \d).*")
_OF_A_PROVIDER = re.compile(
    r"node_modules/(?:@anthropic-ai|openai|@openai|@ai-sdk|@google|@aws-sdk|@mistralai|groq-sdk|cohere-ai)/"
    r"|\AAI_(?:APICall|Retry)Error|api\.(?:anthropic|openai)\.com|Error code: \d{3} - "
)
_OF_AN_HTTP_CLIENT = re.compile(
    r"\A[45]\d\d |status code|returned error|\bHTTP\b|Too Many Requests|Service Unavailable"
)


def raised_in(log: str) -> list[Raised]:
    """The last error, and then each that led to it. One that was printed earlier may have been recovered from."""
    log = _OF_A_LAUNCHER.sub("", log[-_SEARCHED_CHARACTERS:]).rstrip()
    chain, end = list[Raised](), len(log)
    for headline in reversed(list(_HEADLINE.finditer(log))):
        text = log[max(headline.start(), headline.start("name")) : end]
        if (chain or _TRACEBACK.search(text)) and not _LED_TO.search(text):
            break
        chain.append(_raised(headline["name"] or "Error", _LED_TO.split(text)[0].strip()))
        end = headline.start()
    return chain or [_raised("Error", log.rpartition("\n")[2])]


def _raised(name: str, text: str) -> Raised:
    """Only Python prints a class's module. Elsewhere the stack or the words show its kind, and a module stands in."""
    classes = [name]
    if _OF_A_PROVIDER.search(text):
        classes.append(f"anthropic.{name}")
    elif "." not in name and _OF_AN_HTTP_CLIENT.search(text.partition("\n")[0]):
        classes.append(f"httpx.{name}")
    return Raised(classes, status_in(text), text)
