"""What every model API offers, in shapes that belong to none of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from evaldesk.records.values import Json

ChatMessage = dict[str, Json]
"""{role, content}. An assistant's may have tool_calls, each {id, name, arguments}; a tool's has tool_call_id.

Content is a text or a list of blocks. Images and PDFs are blocks of the Messages API, which the other APIs translate:
{type: "image" or "document", source: {type: "base64", media_type, data}}.
"""


@dataclass(slots=True)
class Request:
    messages: list[ChatMessage]
    system: str | None = None
    schema: dict[str, Json] | None = None
    """Asks for a reply that is JSON of this shape."""
    tools: list[dict[str, Json]] = field(default_factory=list)
    """Each is {name, description, input_schema}."""
    cache_system: bool = False
    draw: Json = None
    """Tells apart like requests that each want an answer of their own."""

    def masked(self, mask: Callable[[str], str]) -> "Request":
        """Only in its texts: a secret that is also a word, or a run of base64, must not break the rest."""

        def content(given: Json) -> Json:
            if isinstance(given, str):
                return mask(given)
            return [block | {"text": mask(block["text"])} if "text" in block else block for block in given]

        messages = [message | {"content": content(message["content"])} for message in self.messages]
        return replace(self, messages=messages, system=self.system and mask(self.system))


@dataclass(slots=True)
class Reply:
    text: str
    stop_reason: str
    """In the words of the Messages API."""
    model: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    tool_calls: list[dict[str, Json]] = field(default_factory=list)
    thinking: str = ""
    native: Json = None
    """The turn as the API gave it. A message with this key is sent back unchanged, as thinking blocks require."""
    note: str = ""
    """What the provider said of a refusal."""
    cost: float | None = None
    latency: float | None = None

    @property
    def is_from_no_model(self) -> bool:
        """A model that chooses silence still spends a token on stopping."""
        is_empty = self.stop_reason == "end_turn" and not (self.text or self.tool_calls)
        return is_empty and self.usage.get("output_tokens") == 0


class Api(Protocol):
    """One provider's dialect, and one attempt at a call."""

    def body(self, request: Request) -> dict[str, Json]: ...

    def read(self, reply: Json) -> Reply:
        """Raises LookupError, TypeError or AttributeError for a reply of the wrong shape."""

    async def open(self) -> None:
        """Raises StopRun if there is no key, or the like."""

    async def post(self, body: dict[str, Json]) -> Json:
        """Raises Fault."""

    async def close(self) -> None: ...


class Chat(Protocol):
    async def send(self, request: Request) -> Reply:
        """Raises Unavailable when this call failed, and StopRun when every call will."""

    async def close(self) -> None: ...


def given(fields: dict[str, Json]) -> dict[str, Json]:
    """Only what was set: a default that is sent is still a parameter that a model can refuse."""
    return {name: value for name, value in fields.items() if value is not None and value != [] and value != {}}


def is_guardrails(reply: Json) -> bool:
    """A Bedrock guardrail answered in the model's place."""
    return bool(reply.get("amazon-bedrock-guardrailAction") == "INTERVENED")
