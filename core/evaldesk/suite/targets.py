"""The target and the judge, as users write them."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evaldesk.checks.patterns import valid_path
from evaldesk.files.commands import split_command
from evaldesk.files.dotenv import dotenv_near
from evaldesk.files.specs import BadKey, Many, Spec, Text
from evaldesk.records.values import Json
from evaldesk.suite.templates import check_body, check_header, check_template, check_url

THINKING_TIMEOUT = 600.0
"""Seconds for one call to a model, which may think for minutes."""


def _function_reference(text: str) -> str:
    module, _, function = text.rpartition(":")
    if not module or not function.replace(".", "_").isidentifier():
        raise ValueError(f'"{text}" must name a file or module and a function, as in agent.py:answer.')
    return text


def _address(text: str) -> str:
    if not text.startswith(("http://", "https://", "${")):
        raise ValueError("an address starts with http:// or https://, or is a ${VARIABLE}.")
    return text


def _variable_name(text: str) -> str:
    name = text.removeprefix("${").removesuffix("}")
    if not name.isidentifier():
        raise ValueError("give the name of the environment variable that holds the key, not the key.")
    return name


def _path_or_flag(value: str | bool | None) -> str | bool | None:
    return valid_path(value) if isinstance(value, str) else value


def _words(command: Json) -> Json:
    try:
        words = split_command(command) if isinstance(command, str) else command
    except ValueError:
        raise ValueError("the command has a quote or backslash that is not closed.") from None
    if not words:
        raise ValueError("the command is empty. Name a program, as in: node agent.js")
    return words


Function = Annotated[str, AfterValidator(_function_reference)]
Address = Annotated[str, AfterValidator(_address)]
PathText = Annotated[str, AfterValidator(valid_path)]
Words = Annotated[list[Text], BeforeValidator(_words)]


class Prices(Spec):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class Remote(Spec):
    headers: dict[str, Text] = {}
    retries: int = Field(4, ge=0, le=20)


class ModelSpec(Remote):
    model: Text = Field(min_length=1)
    base_url: Address | None = None
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    max_tokens: int | None = Field(None, gt=0)
    """An answer that is cut off fails only at a limit that the suite chose."""
    effort: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: Many[Text] = []
    extra: dict[str, Json] = {}
    """Further fields of the request, sent as they are."""
    prices: Prices | None = None


class ClaudeSpec(ModelSpec):
    top_k: int | None = None
    thinking: dict[str, Json] | None = None
    platform: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    region: str | None = None
    project: Text | None = None


class OpenAISpec(ModelSpec):
    api: Literal["responses", "chat"] | None = None
    """By default, Responses for OpenAI and Azure, and Chat Completions for other servers."""
    seed: int | None = None
    api_version: Text | None = None
    """Makes `model` the name of an Azure deployment."""

    @model_validator(mode="after")
    def _api_has_the_settings(self) -> Self:
        if self.api == "responses" and (self.stop or self.seed is not None):
            raise BadKey("api", 'the Responses API has no "seed" or "stop". Remove them, or set "api: chat".')
        return self


class Tool(Spec):
    """With neither `result` nor `python`, a call to the tool ends the sample."""

    name: Text
    description: Text = ""
    input_schema: dict[str, Json] = {"type": "object", "properties": {}}
    result: Json = None
    python: Function | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.python and self.result is not None:
            raise BadKey("python", 'give a tool either "result" or "python", not both.')
        return self


class PromptMessage(Spec):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[Text, AfterValidator(check_template)]


class Prompted(Spec):
    """What makes an agent of a model."""

    system: Text | None = None
    system_file: str | None = None
    prompt: Annotated[Text, AfterValidator(check_template)] | None = None
    prompt_file: str | None = None
    before: list[PromptMessage] = []
    """Messages that open each conversation, such as examples."""
    tools: list[Tool] = []
    max_turns: int = Field(10, ge=1, le=200)

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        for key in ("system", "prompt"):
            if getattr(self, key) is not None and getattr(self, f"{key}_file"):
                raise BadKey(key, f'give either "{key}" or "{key}_file", not both.')
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise BadKey("tools", "two tools have the same name.")
        return self


class ClaudeTargetSpec(ClaudeSpec, Prompted):
    pass


class OpenAITargetSpec(OpenAISpec, Prompted):
    pass


class RequestSpec(Remote):
    url: Annotated[Address, AfterValidator(check_url)]
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, Annotated[Text, AfterValidator(check_header)]] = {}
    body: Annotated[Json, AfterValidator(check_body)] = {}
    save: dict[str, PathText] = {}
    """The parts of the reply to keep in the session, each under a name."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _body_fits(self) -> Self:
        if self.method == "GET" and not isinstance(self.body, dict):
            raise BadKey("body", 'with GET, "body" must be a mapping, as it becomes the query.')
        return self


class HttpSpec(RequestSpec):
    body: Annotated[Json, AfterValidator(check_body)] = {"input": "{{ input }}"}
    before: RequestSpec | None = None
    stream: Annotated[str | bool | None, AfterValidator(_path_or_flag)] = None
    output: PathText | None = None
    tool_calls: PathText | None = None
    context: PathText | None = None
    state: PathText | None = None
    usage: PathText | None = None
    model: PathText | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        joins = isinstance(self.stream, str)
        if joins and self.output:
            raise BadKey(
                "output", 'give "stream" a path to join the events\' texts, or make it true and give "output".'
            )
        for key in ("stream", "tool_calls", "context", "state", "usage", "model"):
            if getattr(self, key) and not (joins or self.output):
                raise BadKey(key, f'"{key}" needs "output", the JSONPath to the answer.')
        return self


class _OneKind(Spec):
    KINDS: ClassVar[tuple[str, ...]]

    timeout: float = Field(120, gt=0)
    """Seconds for one answer."""
    sources: Many[str] = []
    """Globs of further files whose edits count as changes."""
    _folder: Path | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in self.KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.KINDS)}.")
        return self

    def place_in(self, folder: Path) -> None:
        self._folder = folder

    def dotenv(self) -> dict[str, str]:
        """The variables in the suite's .env files, for the kinds whose calls evaldesk itself makes."""
        return dotenv_near(self._folder) if self._folder and isinstance(getattr(self, self.kind), Remote) else {}

    @property
    def model_timeout(self) -> float:
        return self.timeout if "timeout" in self.model_fields_set else THINKING_TIMEOUT

    @property
    def kind(self) -> str:
        return next(kind for kind in self.KINDS if getattr(self, kind) is not None)

    @property
    def model(self) -> ModelSpec | None:
        """The model's settings, whichever API serves it."""
        chosen = getattr(self, self.kind)
        return chosen if isinstance(chosen, ModelSpec) else None


class TargetSpec(_OneKind):
    KINDS = ("python", "anthropic", "openai", "command", "http", "recorded")

    python: Function | None = None
    anthropic: ClaudeTargetSpec | None = None
    openai: OpenAITargetSpec | None = None
    command: Words | None = None
    http: HttpSpec | None = None
    recorded: str | None = None
    isolate: bool | None = None
    """Whether each sample has a process to itself while it runs."""
    setup: Function | None = None
    params: dict[str, Json] = {}

    @model_validator(mode="after")
    def _all_is_used(self) -> Self:
        if self.setup and self.recorded:
            raise BadKey("setup", 'nothing runs for a recorded target, so it has no "setup".')
        if self.params and not (self.python or self.command or self.http or self.setup):
            raise BadKey("params", '"params" reach a function, a command, a service or a "setup", and here is none.')
        return self


class JudgeSpec(_OneKind):
    KINDS = ("python", "anthropic", "openai")

    python: Function | None = None
    anthropic: ClaudeSpec | None = None
    openai: OpenAISpec | None = None
    name: Text | None = None
    """What screens and reports call the judge."""

    @property
    def title(self) -> str:
        return self.name or (self.model.model if self.model else str(self.python))
