"""A model API's whole reply that an agent passes on, read as a model target's is."""

import re
from contextlib import suppress

from evaldesk.providers.chat import Reply, given
from evaldesk.providers.claude import Claude
from evaldesk.providers.converse import read_converse
from evaldesk.providers.faults import Fault
from evaldesk.providers.gemini import is_gemini, read_gemini
from evaldesk.providers.openai_chat import read_completion
from evaldesk.providers.openai_responses import OpenAIResponses
from evaldesk.providers.thinking import without_thinking
from evaldesk.records.values import Json

_OF_A_MESSAGE = {
    *("role", "content", "refusal", "annotations", "audio", "function_call", "tool_calls", "parsed", "images"),
    *("reasoning", "reasoning_content", "reasoning_details", "thinking", "tool_name", "provider_specific_fields"),
}
_OF_A_TEXT = {"type", "text", "citations", "parsed_output"}
_CLAUDES_BLOCKS = ("thinking", "redacted_thinking", "tool_use", "server_tool_use", "web_search_tool_result")
_RESPONSES_ITEMS = ("message", "reasoning", "function_call", "web_search_call", "file_search_call")
_THINKING_TYPES = ("thinking", "reasoning", "reasoning_content", "redacted_thinking")
_TEXT_TYPES = (None, "text", "output_text")
_CALL = re.compile(r"(?i)(_|function|tool)(call|use)\b")
_KEEPS_THINKING_APART = re.compile(r"(?:^|[./])(?:claude|gpt-\d|o\d)")
_MALFORMED = (Fault, LookupError, TypeError, AttributeError)


def reply_in(value: Json) -> Reply | None:
    """None if it is no such reply. One that reports an error, or is not whole, has the stop reason `error`."""
    try:
        reply = _read(value)
        if reply and (reply.is_from_no_model or value.get("error")):
            return Reply("", "error")
        if not reply or value.get("type") == "message":
            return reply
        # The prompt is unknown, but where such a model writes a tag, it was asked to.
        return without_thinking(reply, reply.text if _KEEPS_THINKING_APART.search(str(reply.model)) else "")
    except _MALFORMED:
        return Reply("", "error")


def part_in(value: Json) -> Reply | None:
    """A reply's message, or its list of blocks. One with anything else in it is the agent's own JSON."""
    return _known_part(value) or _beside_thinking(value)


def _beside_thinking(value: Json) -> Reply | None:
    """The words among blocks of any dialect, if some are thinking. Their tool calls are left unknown."""
    if isinstance(value, dict) and value.get("role") in ("assistant", "model"):
        value = value.get("content") or value.get("parts")
    if not (isinstance(value, list) and all(isinstance(block, dict) for block in value)):
        return None
    rest = [block for block in value if not _is_thinking(block)]
    texts = [it["text"] for it in rest if it.get("type") in _TEXT_TYPES and isinstance(it.get("text"), str)]
    calls = [it for it in rest if _CALL.search(str(it.get("type") or [key for key in it if it[key]]))]
    return Reply("".join(texts), "end_turn") if len(value) > len(rest) == len(texts) + len(calls) else None


def _is_thinking(block: dict[str, Json]) -> bool:
    return block.get("type") in _THINKING_TYPES or block.get("thought") is True or "reasoningContent" in block


def _known_part(value: Json) -> Reply | None:
    with suppress(*_MALFORMED):
        match value:
            case {"role": "assistant", "content": str() | None} if value.keys() <= _OF_A_MESSAGE:
                return without_thinking(_read_message(value, "stop"), prompt="")
            case {"role": "assistant", "content": list(blocks)} if value.keys() == {"role", "content"}:
                return part_in(blocks)
            case [_, *_] if all(map(_is_claudes_block, value)):
                return Claude.read({"content": value, "stop_reason": "end_turn"})
            case [_, *_] if all(item["type"] in _RESPONSES_ITEMS and "id" in item for item in value):
                return OpenAIResponses.read({"output": value, "status": "completed"})
    return None


def _is_claudes_block(block: Json) -> bool:
    return block["type"] in _CLAUDES_BLOCKS or (block["type"] == "text" and block.keys() <= _OF_A_TEXT)


def _read_message(message: Json, finish: str, **more: Json) -> Reply:
    thinking = {"reasoning": message["thinking"]} if message.get("thinking") else {}
    return read_completion({"choices": [{"message": message | thinking, "finish_reason": finish}], **more}, limits=None)


def _read_ollama(reply: Json) -> Reply:
    message = reply.get("message") or {"content": reply["response"], "thinking": reply.get("thinking")}
    usage = given({"input_tokens": reply.get("prompt_eval_count"), "output_tokens": reply.get("eval_count")})
    return _read_message(message, reply.get("done_reason") or "stop", model=reply["model"], usage=usage)


def _read(value: Json) -> Reply | None:
    match value:
        case {"choices": [{"delta": _} as choice, *_]} if "message" not in choice:
            return None  # one event of a stream
        case {"choices": [{"text": text, "finish_reason": _} as choice, *_]} if "message" not in choice:
            return read_completion(value | {"choices": [choice | {"message": {"content": text}}]}, limits=None)
        case {"choices": [{"finish_reason": _} | {"message": {"content": _}}, *_]} | {"object": "chat.completion"}:
            return read_completion(value, limits=None)
        case {"type": "message", "stop_reason": _}:
            return Claude.read({"content": []} | value)
        case {"object": "response"}:
            status = "incomplete" if value.get("incomplete_details") else "completed"
            return OpenAIResponses.read(value | {"status": value.get("status") or status})
        case {"output": dict(), "stopReason": str()}:
            return read_converse(value)
        case {"model": str(), "done": True, "message": dict()} | {"model": str(), "done": True, "response": str()}:
            return _read_ollama(value)
        case {"index": int(), "finish_reason": _, "message": dict()}:
            return read_completion({"choices": [value]}, limits=None)
    return read_gemini(value) if is_gemini(value) else None
