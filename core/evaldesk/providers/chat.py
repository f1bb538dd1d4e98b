"""What every model API offers."""

from dataclasses import dataclass, field
from typing import Protocol

from evaldesk.records.values import Json


@dataclass(slots=True)
class Request:
    messages: list[dict[str, Json]]
    system: str | None = None
    schema: dict[str, Json] | None = None
    """Asks for a reply that is JSON of this shape."""


@dataclass(slots=True)
class Reply:
    text: str
    stop_reason: str
    model: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    cost: float | None = None


class Chat(Protocol):
    async def send(self, request: Request) -> Reply:
        """Raises Unavailable when this call failed, and StopRun when every call will."""

    async def close(self) -> None: ...
