"""Conversations in any vendor's or framework's dialect, as one transcript.

Only roles, text and tool calls are kept: thinking, signatures, ids and media are not.
"""

from collections.abc import Iterator
from typing import TypeAlias

from evaldesk.files.fields import unpacked
from evaldesk.records.values import Json, as_text
from evaldesk.targets.answers import tool_call

Message: TypeAlias = dict[str, Json]

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_CALLS = {"tool_use", "server_tool_use", "tool_call", "function_call", "custom_tool_call"}
_RESULTS = {"tool_result", "tool_call_response", "function_call_output", "custom_tool_call_output"}
_HIDDEN = {"thinking", "redacted_thinking", "reasoning"}
_NOT_ROLES = {"message", *_CALLS, *_RESULTS, *_HIDDEN}


def transcript(value: Json) -> list[Message]:
    """The messages in a request, a response, a message or a list of them. Empty if it is none of these."""
    value = unpacked(value)
    if isinstance(value, list):
        return [message for item in value for message in _messages(item)] if any(map(_is_message, value)) else []
    if not isinstance(value, dict):
        return []
    if _is_message(value):
        return list(_messages(value))
    if (choices := value.get("choices")) and isinstance(choices, list) and isinstance(choices[0], dict):
        return transcript(choices[0].get("message"))
    if value.get("object") == "response":
        return transcript(value.get("output"))
    said = transcript(value.get("messages")) or transcript(value.get("input"))
    if not said and value.keys() & {"model", "system"} and isinstance(value.get("input", value.get("prompt")), str):
        said = [{"role": "user", "content": value.get("input", value.get("prompt"))}]
    system = text_of(value.get("system") or value.get("instructions")) if said else ""
    return [{"role": "system", "content": system}, *said] if system else said


def input_of(asked: list[Message]) -> Json:
    """What a target would be given: the user's words, or the spoken turns up to them."""
    turns = [
        {"role": message["role"], "content": message["content"]}
        for message in asked[: answer_start(asked)]
        if message["role"] == "user" or (message["role"] == "assistant" and message["content"])
    ]
    if not turns:
        return None
    return {"messages": turns} if len(turns) > 1 else turns[0]["content"]


def answer_start(messages: list[Message]) -> int:
    """The index after the user's last message."""
    return next((n for n in range(len(messages), 0, -1) if messages[n - 1]["role"] == "user"), 0)


def output_of(answered: list[Message]) -> str | None:
    return next((m["content"] for m in reversed(answered) if m["role"] == "assistant"), None)


def calls_in(messages: list[Message]) -> list[dict[str, Json]]:
    return [call for message in messages for call in message.get("tool_calls", ())]


def trailing_results(messages: list[Message]) -> list[Message]:
    start = next((n for n in range(len(messages), 0, -1) if messages[n - 1]["role"] != "tool"), 0)
    return messages[start:]


def text_of(content: Json) -> str:
    if isinstance(content, dict) and content.keys() <= {"content", "is_error", "isError"}:
        content = content.get("content")
    if not (isinstance(content, list) and all(isinstance(part, str) or _kind(part) for part in content)):
        return as_text(content)
    return "\n".join(filter(None, map(_text_of_part, content)))


def _text_of_part(part: Json) -> str:
    kind = _kind(part)
    if not kind:
        return as_text(part)
    if kind in _HIDDEN or kind in _CALLS or kind in _RESULTS:
        return ""
    if kind in ("text", "input_text", "output_text", "refusal"):
        return as_text(part.get("text", part.get("content", part.get("refusal"))))
    return f"[{kind}]"


def _kind(part: Json) -> str:
    if not isinstance(part, dict):
        return ""
    return as_text(part.get("type", "text" if "text" in part else ""))


def _is_message(item: Json) -> bool:
    if not isinstance(item, dict):
        return False
    if isinstance(item.get("role"), str):
        return not item.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    return _kind(item) in _NOT_ROLES or (_kind(item) in ("human", "ai", "system", "tool") and "content" in item)


def _messages(item: Json) -> Iterator[Message]:
    if not _is_message(item) or _kind(item) in _HIDDEN:
        return
    is_block = _kind(item) in _CALLS or _kind(item) in _RESULTS
    content = [item] if is_block else item.get("parts", item.get("content")) or item.get("refusal")
    parts = content if isinstance(content, list) else []
    results = [part for part in parts if _kind(part) in _RESULTS]
    for result in results:
        given = next((result[key] for key in ("content", "response", "result", "output") if key in result), None)
        yield {"role": "tool", "content": text_of(given)}
    calls = [*(part for part in parts if _kind(part) in _CALLS), *(item.get("tool_calls") or ())]
    calls += filter(None, [item.get("function_call")])
    text = text_of(content)
    if text or calls or not results:
        role = as_text(item.get("role")).lower() or ("assistant" if _kind(item) in _NOT_ROLES else _kind(item))
        message = {"role": _ROLES.get(role, role), "content": text}
        yield message | ({"tool_calls": [*map(tool_call, calls)]} if calls else {})
