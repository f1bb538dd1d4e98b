"""How a call ended, and so whose fault it is: one reading for model targets, judges and Python agents."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

Ending = Literal["answer", "refusal", "failure", "outage", "stop"]
"""Answers and refusals are scored, and a failure is the agent's. An outage may pass; a reason to stop will not."""
FaultKind = Literal["filter", "money", "key", "model", "passing"]

REFUSED = "[refused]"
"""The output of a refusal that came with no words."""

_FILTER = re.compile(
    r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|flagged_input|(bio|cyber)_policy"
    r"|error_type\W+refusal|data_inspection_failed|DataInspectionFailed"
)
_FILTER_IN_WORDS = re.compile(
    r"flagged as potentially violating|blocked by content filtering policy|Content Exists Risk"
    r"|data may contain inappropriate content|content management policy"
)
_MONEY = re.compile(r"spend[_ ]limit|insufficient_quota|billing_|budget_exceeded", re.IGNORECASE)
_MONEY_IN_WORDS = re.compile(
    r"usage limits?\b|credit balance|Budget has been exceeded|Billing hard limit", re.IGNORECASE
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key|API key (not valid|expired)|Incorrect API key")
_NO_KEY = re.compile(
    r"Could not resolve authentication|Missing credentials|api_key client option must be set|No API key was provided"
    r"|Missing key inputs|(Set the|Did not find) \W?\w+_API_KEY|^(KeyError: )?'\w+_API_(KEY|TOKEN)'$"
    r"|API[_ ]KEY\b.{0,25}\b(is missing|not set|unbound variable)",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(r"model_not_found|DeploymentNotFound")

_PROVIDER_SDK = re.compile(
    r"(anthropic|openai|litellm|groq|mistralai|cohere|google|botocore|together|ollama|pydantic_ai|agents\.exceptions)\."
)
_QUOTES_A_PROVIDER = re.compile(
    r"(?i:\b(?:OpenAI|Anthropic|Claude|Gemini|Groq|Mistral|DeepSeek|OpenRouter|LiteLLM)(?: API)?(?: request)?"
    r" (?:error|failed|returned))|api\.(?:anthropic|openai)\.com|Error code: \d{3} - |Your credit balance is too low"
    r"|\b(?:rate_limit|overloaded|authentication|invalid_request)_error\b"
    r"|\b(?:insufficient_quota|budget_exceeded|billing_hard_limit_reached|rate_limit_exceeded)\b"
    rf"|{_FILTER.pattern}|{_FILTER_IN_WORDS.pattern}"
)
"""An error of the agent's own, or of a plain HTTP client, that names a provider or has one's codes."""
_STATUS = re.compile(r"\A.*?(?<![\w./])(?<!:)([45]\d\d)(?![\w/]|\.\d)|(?s:.*?)\bstatus(?:Code)?: ([45]\d\d)\b")
_HTTP_CLIENT = re.compile(r"(requests|httpx\d?|aiohttp|urllib)\.")
NOT_SERVED = (402, 408, 429, 502, 503, 504, *range(520, 527), 529, 530)
"""From any server, or from Cloudflare in front of it. Another status may be the agent's own back end crashing."""
_KIND_BY_CLASS: dict[FaultKind, re.Pattern[str]] = {
    "filter": re.compile(r"ContentFilter|ContentPolicyViolation|ModelRefusal"),
    "money": re.compile(r"PaymentRequired|QuotaExceeded|BudgetExceeded"),
    "key": re.compile(r"Authentication|Credentials|AccessDenied|ExpiredToken|RefreshError|WorkloadIdentity"),
    "model": re.compile(r"ModelNotFound"),
    "passing": re.compile(
        r"RateLimit|Overloaded|Throttling|ResourceExhausted|InternalServer|(Service|Model)Unavailable|ModelServer"
        r"|(API|Model|Endpoint)Connection|(API|Model|Read|Connect)Timeout|Model(Empty|Invalid)Response"
    ),
}
_ENDINGS: dict[FaultKind | None, Ending] = {
    "filter": "refusal",
    "money": "stop",
    "key": "stop",
    "model": "stop",
    "passing": "outage",
    None: "failure",
}


class Raised(NamedTuple):
    """An exception, as it crosses from the process of a user's function."""

    classes: Sequence[str]
    """Its class and their bases, each as module.Name."""
    status: int | None
    message: str
    """Followed by the provider's code for the error, if it has one."""


def kind_of_fault(status: int | None, code: str, message: str) -> FaultKind | None:
    """Of a provider's error, given its codes and details as text. None if the request itself was wrong."""
    said = f"{code} {message}"
    if status in (400, 403) and (_FILTER.search(code) or _FILTER_IN_WORDS.search(said)):
        return "filter"
    # A passing rate limit may mention usage limits too, so a 429 is told by its code alone.
    if status == 402 or (status == 429 and _MONEY.search(code)):
        return "money"
    if status in (400, 403) and (_MONEY.search(said) or _MONEY_IN_WORDS.search(said)):
        return "money"
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return "key"
    if _NO_MODEL.search(said) or (status == 404 and "model" in said.lower()):
        return "model"
    if status in (408, 409, 429) or (status or 0) >= 500 or "overloaded_error" in said:
        return "passing"
    # Groq's, for a request that is larger than the account's tokens a minute.
    return "passing" if status == 413 and re.search("rate_limit_exceeded|tokens per minute", said) else None


def status_in(message: str) -> int | None:
    found = _STATUS.match(message)
    return int(found[1] or found[2]) if found else None


def ending_of_exception(chain: Sequence[Raised]) -> Ending:
    """`chain` is what a user's function raised, and then each exception that led to it."""
    for depth, raised in enumerate(chain):
        ending = _ENDINGS[_kind_of_exception(raised)]
        # A refusal is scored and may pass, so a crash while handling one must stay a failure.
        if ending != "failure" and (ending != "refusal" or depth == 0):
            return ending
    return "failure"


def ending_of_reply(stop_reason: str, limit_is_the_suites: bool = False) -> Ending:
    """Of a model's last reply, by its stop reason in the words of the Messages API."""
    if stop_reason in ("end_turn", "stop_sequence"):
        return "answer"
    if stop_reason == "refusal":
        return "refusal"
    if stop_reason == "model_context_window_exceeded" or (stop_reason == "max_tokens" and limit_is_the_suites):
        return "failure"
    return "outage"


def _kind_of_exception(raised: Raised) -> FaultKind | None:
    # The SDKs report a missing key as a plain TypeError or ValueError.
    if _NO_KEY.search(raised.message):
        return "key"
    names = [name.rpartition(".")[2] for name in raised.classes if _PROVIDER_SDK.match(name)]
    if not (names or _QUOTES_A_PROVIDER.search(raised.message)):
        return "passing" if raised.status in NOT_SERVED and any(map(_HTTP_CLIENT.match, raised.classes)) else None
    by_class = (kind for kind, pattern in _KIND_BY_CLASS.items() if any(map(pattern.search, names)))
    return kind_of_fault(raised.status or status_in(raised.message), raised.message, "") or next(by_class, None)
