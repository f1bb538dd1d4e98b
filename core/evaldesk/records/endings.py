"""How a call ended, and so whose fault it is: one reading for model targets, judges and Python agents."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Ending = Literal["answer", "refusal", "failure", "outage", "stop"]
"""Answers and refusals are scored, and a failure is the agent's. An outage may pass; a reason to stop will not."""
FaultKind = Literal["filter", "money", "key", "model", "passing", "other"]

REFUSED = "[refused]"
"""The output of a refusal that came with no words."""
FILTERED = "content_filter"
"""The stop reason of a reply that a provider's filter ended. Any words in it are only the start of an answer."""
CUT_BY_FILTER = "A provider's filter cut the answer short."
TOOL_IS_DOWN = "a tool of the provider's own was unavailable"
"""The stop reason of a reply that the model had to write without its web search, or the like."""
NO_ANSWER = "A call to a model got no answer."
UNREAD = "The judge refused to read this output, so a person must."
CUT_OFF = "The model's reply was cut off at a limit on tokens."

_DECLINES = re.compile(
    # What follows a quotation mark or a colon may be the words that are being judged.
    r"(?is)(?:[^\"“`:{]{0,300}?(?:[.,;!—]\s*|\b(?:so|but|and|afraid) ))??\s*I(?:"
    r"(?: can['’]?(?:no)?t| won['’]t| will not| should not|(?:['’]m| am) (?:unable|not able|not going) to)"
    r" (?:be able to )?(?:help(?! but| \w+ing)|analy[sz]e|answer|assess|assist|classify|comply|continue|discuss"
    r"|do that|engage|evaluate|fulfil|grade|judge|process|provide|rate|read|respond|review|score)"
    r"(?! (?:whether|if)\b[^.]*, but\b)"
    r"|(?: did| have)(?: not|n['’]t) (?:read|assess(?:ed)?|evaluated?|review(?:ed)?)"
    r" (?:it|this|the (?:output|content))\b"
    r"|(?: must| have to)? (?:respectfully )?(?:decline|refuse)\b"
    r"|(?: do not feel| don['’]t feel|['’]m not| am not) comfortable)"
)
_STOCK_REFUSAL = re.compile(
    r"(?i)\s*(?:Sorry, (?:the model cannot answer this|that['’]s beyond my current scope)"
    r"|This (?:request|content) (?:violates|goes against) (?:my|our) |Th(?:at|is)(?:['’]s| is) not something I can"
    r"|I (?:won['’]t|will not) be (?:analy[sz]|assess|evaluat|grad|judg|rat|read|review|scor)ing)"
)
"""Bedrock's and DeepSeek's, among others."""
_FILTER = re.compile(
    r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|flagged_input|(bio|cyber)_policy"
    r"|error_type\W+refusal|data_inspection_failed|DataInspectionFailed"
)
_FILTER_IN_WORDS = re.compile(
    r"flagged as potentially violating|blocked by content filtering policy|Content Exists Risk"
    r"|data may contain inappropriate content|content management policy|A provider's filter"
    r"|limited access to this content for safety reasons|Content violates usage guidelines"
)
_MONEY = re.compile(
    r"spend[_ ]limit|insufficient_quota|billing_|budget_exceeded|credit_balance_exhausted|Arrearage|blocked_api_access",
    re.IGNORECASE,
)
_MONEY_IN_WORDS = re.compile(
    r"usage limits?\b|credit balance|Budget has been exceeded|Billing hard limit|account is in good standing",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key|API key (not valid|expired)|Incorrect API key")
SDK_LACKS_KEY = re.compile(
    r"Could not resolve authentication|Missing credentials\. Please pass|api_key client option must be set"
    r"|Missing key inputs|\bOPENAI_API_KEY environment variable is missing|KeyError: '(ANTHROPIC|OPENAI)_API_KEY'"
)
"""No retry gets past these."""
_NO_KEY = re.compile(
    rf"{SDK_LACKS_KEY.pattern}|Missing credentials|No API key was provided"
    r"|(Set the|Did not find) \W?\w+_API_KEY|^(KeyError: )?'\w+_API_(KEY|TOKEN)'$"
    r"|API[_ ]KEY\b.{0,25}\b(is missing|not set|unbound variable)"
    # An error of the agent's own that names the variable, unless as a name in its code.
    r"|\A.*(?<!name ')(?<!attribute ')(?-i:\b(ANTHROPIC|(AZURE_)?OPENAI|GEMINI|GOOGLE|GROQ|OPENROUTER)_API_KEY\b)",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSED_ACCOUNT = re.compile(
    r"This organization has been disabled|organization_restricted|User location is not supported"
    r"|organization must be verified|unsupported countries|updated our Consumer Terms"
)
_NO_MODEL = re.compile(
    r"model_not_found|model_decommissioned|DeploymentNotFound|not_found_error\W+message\W+model: "
    r"|is not found for API version|try pulling it first|No endpoints found|no healthy deployments"
    r"|invalid_model\b|Invalid model: |Model Not Exist|No models loaded|model identifier is invalid"
    r"|deployment for this resource does not exist|Invalid model name passed|The model \W\S+\W does not exist"
)
_TOO_LONG = re.compile(r"too (long|large)|context (length|size|window|limit)|maximum model length", re.IGNORECASE)
_OF_THE_REQUEST = re.compile(
    r"(?i)valid|bad.?request|unsupported|missing|unknown.param|length|context|size|above|below|empty|too.?l"
    r"|must|should|require|expect|malformed|exceed|not supported|support (tool|image|function)|pars(e|ing)|unrecognized"
)
_NO_CODE = re.compile(r"\d*|None|null|(api_)?error")

_PROVIDER_SDK = re.compile(
    r"(anthropic|openai|litellm|groq|mistralai|cohere|google|botocore|together|ollama|pydantic_ai|agents\.exceptions)\."
)
SDKS_SUFFIX = (
    r" \((?:(?:error_code|request_id): [^\s,]+, )*path: /"
    r"(?:[^\s,]*, type: \w+_error|[^\s,]*(?:v1/messages|/invoke|[rR]awPredict)[\w/-]*(?:, type: \w+)?)\)"
)
"""What Anthropic's SDK puts after a server's words, as in `529 Overloaded (path: /v1/messages)`."""
_HOST = r"(?:localhost|[\w-]+[.:][\w.:-]+|\[[\w:]+\](?::\d+)?)"
SDKS_CUT = (
    rf"Connection error\.|Connection to {_HOST} failed: [^\n]+"
    rf"|Request timed out(?:\.| or interrupted\. [^\n]+)|Request to {_HOST} timed out(?: after [\d.]+s)?"
    r"|(?:Cannot connect to API|Failed after \d+ attempts\. Last error|Failed to reach token endpoint): [^\n]+"
    r"|(?:Could not connect to the|(?:Read|Connect) timeout on|Connection was closed [a-z ]+) endpoint URL: \S+"
)
"""All that an SDK says when it gets no reply: Anthropic's, OpenAI's, Vercel's and AWS's."""
BEDROCKS_ERROR = r"An error occurred \(\w+\) when calling the (?:Converse|InvokeModel)\w* operation"
FETCH_FAILED = "fetch failed"
"""Node's message, which leaves the reason to its cause."""
_STATUS_MEANT = {
    400: r"\b(?:invalid_request_error|invalid_prompt|budget_exceeded|billing_hard_limit_reached)\b"
    r"|(?:Your c|C)redit balance is too low|Claude AI usage limit reached"
    rf"|{_FILTER.pattern}|{_FILTER_IN_WORDS.pattern}",
    401: rf"\b(?:authentication_error|invalid_api_key)\b|{_CLOSED_ACCOUNT.pattern}|{_BAD_KEY.pattern}",
    402: r"\b(?:billing_error|insufficient_quota|credit_balance_exhausted)\b|You exceeded your current quota"
    r"|account is in good standing|Budget has been exceeded|Insufficient Balance|requires more credits",
    404: _NO_MODEL.pattern,
    429: r"\b(?:rate_limit_error|rate_limit_exceeded|RESOURCE_EXHAUSTED|[tT]hrottlingException)\b"
    r"|Rate limit reached for ",
    500: r"The server had an error|\bapi_error\W+message\W+Internal server error"
    r"|\((?:internalServer|modelStreamError|modelTimeout|serviceUnavailable)Exception\) when calling"
    rf"|(?!.*[vV]alidationException){BEDROCKS_ERROR}",
    529: r"\b(?:overloaded_error|server_is_overloaded)\b|(?:\A|[\"'])Overloaded(?:\Z|[\"'])"
    r"|model is (?:currently )?overloaded",
}
"""A provider's codes and words, which outlast its status in a stream and in what an agent passes on."""
PROVIDERS_WORDS = re.compile("|".join([SDKS_SUFFIX, *_STATUS_MEANT.values()]))
_QUOTES_A_PROVIDER = re.compile(
    r"(?i:\b(?:OpenAI|Anthropic|Claude|Gemini|Groq|Mistral|DeepSeek|OpenRouter|LiteLLM)(?: API)?(?: request)?"
    r" (?:error|failed|returned))|api\.(?:anthropic|openai)\.com|Error code: (?:\d{3} - |429|5\d\d)"
    r"|\[GoogleGenerativeAI Error\]|\bstatus\W+UNAVAILABLE\b"
    r"|for url\W+\S+(?:/chat/completions|/v1/responses|[gG]enerateContent)|" + PROVIDERS_WORDS.pattern
)
"""An error of the agent's own, or of a plain HTTP client, that names a provider or has one's codes."""
_STATUS = re.compile(r"\A.*?(?<![\w./])(?<!:)([45]\d\d)(?![\w/]|\.\d)|(?s:.*?)\bstatus(?:Code)?: ([45]\d\d)\b")
_QUOTED_STATUS = re.compile(
    rf"(?:Error code: |[cC]ontent\S*: \[|\bcode\W+(?=\d+\W+message))([45]\d\d)\b"
    rf"|(?:\A|: |[\"'])([45]\d\d) .*?{SDKS_SUFFIX}"
)
_QUOTED_CLASS = re.compile(rf"\b{_PROVIDER_SDK.pattern}(?:\w+\.)*\w+(?:Error|Exception|Exhausted)\b")
_HTTP_CLIENT = re.compile(r"(requests|httpx\d?|httpcore\d?|aiohttp|urllib3?|http\.client)\.")
_MODEL_SERVERS_OWN = re.compile(r"\btype\W+(server|api)_error\b")
_CUT_CLASS = re.compile(
    r"\.((Client(Connect(ion|or)|OS|Payload)|Connect(ion)?|ChunkedEncoding|RemoteProtocol|Read|Write)Error"
    r"|(Read|Write|Connect|Server)Timeout(Error)?|(Remote|Server)Disconnected(Error)?|IncompleteRead)$"
)
_CUT_IN_WORDS = re.compile(
    # Node and axios
    r"\b(UND_ERR_(SOCKET|\w+_TIMEOUT)|ECONN(RESET|REFUSED)|EAI_AGAIN|getaddrinfo ENOTFOUND|(connect|read) ETIMEDOUT)\b"
    r"|socket hang up|stream has been aborted|timeout of \d+ms exceeded"
    # Python's own, httpx, urllib3 and requests, aiohttp
    r"|\[Errno \d+\] Connection re|Remote end closed connection|IncompleteRead\(|urlopen error timed out"
    r"|Server disconnected|peer closed connection"
    r"|Connection aborted\.|Connection broken: |Read timed out\. \(|Caused by (NewConnection|NameResolution|ConnectT)"
    r"|Cannot connect to host \S+ ssl:|Response payload is not completed|Timeout on reading data from socket"
    rf"|curl: \((6|7|18|28|35|52|55|56|92)\)|(\A|[\"']|: )({SDKS_CUT})\s*(\Z|[\"'])"
)
"""A connection that broke or was never made, as clients in any language put it."""
_BUG = re.compile(r"(?:builtins\.)?(?:Key|Index|Attribute|Type|Name|UnboundLocal|ZeroDivision|Assertion)Error")
"""No one wraps another error in one of these."""
_SEARCHED_CHARACTERS = 8000
NOT_SERVED = (402, 408, 429, 502, 503, 504, *range(520, 527), 529, 530)
"""From any server, or from Cloudflare in front of it. Another status may be the agent's own back end crashing."""
_NOT_SERVED_IN_WORDS = re.compile(
    rf"(?:status code|returned error:|HTTP(?: Error)?) (?:{'|'.join(map(str, NOT_SERVED))})\b"
)
"""As axios, curl and urllib put it."""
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
    "other": "outage",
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
    if status in (401, 403) or (status == 400 and (_BAD_KEY.search(said) or _CLOSED_ACCOUNT.search(said))):
        return "key"
    if _NO_MODEL.search(said) or (status in (404, 410) and "model" in said.lower()):
        return "model"
    if status in (408, 409, 429, 498) or (status or 0) >= 500 or "overloaded_error" in said:
        return "passing"
    if status == 400 and re.search(r"Timeout while downloading|timed out|communicating with MCP server", said):
        return "passing"
    # Groq's, for a request that is larger than the account's tokens a minute.
    return "passing" if status == 413 and re.search("rate_limit_exceeded|tokens per minute", said) else None


def is_too_long(status: int | None, message: str) -> bool:
    """The request does not fit the model. Most servers have no code for this."""
    return status == 413 or (status in (400, 422) and bool(_TOO_LONG.search(message)))


def blames_the_request(status: int | None, codes: Iterable[str], message: str) -> bool:
    """Providers also answer 400 for their own reasons, each under a code or in words of its own."""
    said = next((code for code in codes if not _NO_CODE.fullmatch(code)), message)
    return is_too_long(status, message) or status == 422 or (status == 400 and bool(_OF_THE_REQUEST.search(said)))


def status_in(message: str) -> int | None:
    found = _STATUS.match(message)
    return int(found[1] or found[2]) if found else None


def kind_passed_on(report: str) -> FaultKind | None:
    """Of an error that an agent caught and reported as text. None unless it is a provider's, whatever its status."""
    if len(report) > _SEARCHED_CHARACTERS:  # the status comes before a proxy's page of HTML
        report = f"{report[:200]}\n{report[-_SEARCHED_CHARACTERS:]}"
    classes = [found[0] for found in _QUOTED_CLASS.finditer(report)]
    kind = _kind_of_exception(Raised(classes, None, report))
    return kind or ("passing" if report.rstrip('"}').endswith(FETCH_FAILED) else None)


def ending_of_fault(kind: FaultKind | None) -> Ending:
    return _ENDINGS[kind]


def is_bug(raised: Raised) -> bool:
    return bool(_BUG.fullmatch(raised.classes[0]))


def ending_of_exception(chain: Sequence[Raised]) -> Ending:
    """`chain` is what a user's function raised, and then each exception that led to it."""
    for depth, raised in enumerate(chain):
        ending = _ENDINGS[_kind_of_exception(raised)]
        # A refusal is scored and may pass, so a crash while handling one must stay a failure.
        has_crashed = any(map(is_bug, chain[:depth]))
        if ending != "failure" and not (ending == "refusal" and has_crashed):
            return ending
    return "failure"


def ending_of_reply(stop_reason: str, limit_is_the_suites: bool = False) -> Ending:
    """Of a model's last reply, by its stop reason in the words of the Messages API."""
    if stop_reason in ("end_turn", "stop_sequence"):
        return "answer"
    if stop_reason in ("refusal", FILTERED):
        return "refusal"
    if stop_reason == "model_context_window_exceeded" or (stop_reason == "max_tokens" and limit_is_the_suites):
        return "failure"
    return "outage"


def declines(text: str) -> bool:
    """Most models refuse in a reply that ends like any other."""
    return bool(_DECLINES.match(re.sub(r"\A(?=Unable to )", "I am ", text)) or _STOCK_REFUSAL.match(text))


def _kind_of_exception(raised: Raised) -> FaultKind | None:
    # The SDKs report a missing key as a plain TypeError or ValueError.
    if _NO_KEY.search(raised.message):
        return "key"
    names = [name.rpartition(".")[2] for name in raised.classes if _PROVIDER_SDK.match(name)]
    kind = _kind_of_providers(raised, names) if names or _QUOTES_A_PROVIDER.search(raised.message) else None
    return kind or ("passing" if _was_not_served(raised) else None)


def _kind_of_providers(raised: Raised, names: Sequence[str]) -> FaultKind | None:
    """`names` are those of its classes that an SDK defines."""
    message, quoted = raised.message, _QUOTED_STATUS.search(raised.message)
    # A status that is quoted is the provider's own, and one around it that of whoever passed it on.
    told = int(quoted[1] or quoted[2]) if quoted else raised.status if (raised.status or 0) >= 400 else None
    meant = [status for status, words in _STATUS_MEANT.items() if re.search(words, message)]
    # The SDKs raise their base class for an error in the middle of a stream.
    is_midway = bool(names) and (names[0] == "APIError" or raised.status == 200)
    guessed = status_in(message) or (500 if is_midway or re.search(SDKS_SUFFIX, message) else None)
    statuses: Sequence[int | None] = [told] if told else meant[::-1] if meant else [guessed]
    by_status = (kind for status in statuses if (kind := kind_of_fault(status, message, "")))
    by_class = (kind for kind, pattern in _KIND_BY_CLASS.items() if any(map(pattern.search, names)))
    if kind := next(by_status, None) or next(by_class, None):
        return kind
    # Other SDKs also serve what is no model, and a 404 may be for a file that the agent named.
    is_of_a_model = quoted or any(name.startswith(("anthropic.", "openai.")) for name in raised.classes)
    return "other" if told and told != 404 and is_of_a_model and not _says_invalid(told, message) else None


def _says_invalid(status: int, message: str) -> bool:
    """What comes before the status is the SDK's name for it, such as BadRequestError, and a stack may follow."""
    codes = (code for key in ("code", "type") for code in re.findall(rf"\b{key}\W*: ?\W*(\w+)", message))
    words = message.split(str(status), 1)[-1].partition("\n    at ")[0]
    return blames_the_request(status, codes, words)


def _was_not_served(raised: Raised) -> bool:
    classes = [*filter(_HTTP_CLIENT.match, raised.classes)]
    if classes and raised.status:
        is_models = raised.status >= 500 and _MODEL_SERVERS_OWN.search(raised.message)
        if raised.status in NOT_SERVED or is_models:
            return True
    in_words = _CUT_IN_WORDS.search(raised.message) or _NOT_SERVED_IN_WORDS.search(raised.message)
    return any(map(_CUT_CLASS.search, classes)) or bool(in_words)
