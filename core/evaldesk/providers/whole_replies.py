"""A model API's whole reply that an agent passes on, read as a model target's is."""

from evaldesk.providers.chat import Reply
from evaldesk.providers.claude import Claude
from evaldesk.providers.converse import read_converse
from evaldesk.providers.faults import Fault
from evaldesk.providers.gemini import is_gemini, read_gemini
from evaldesk.providers.openai_chat import read_completion
from evaldesk.providers.openai_responses import OpenAIResponses
from evaldesk.records.values import Json


def reply_in(value: Json) -> Reply | None:
    """None if it is no such reply. One that reports an error, or is not whole, has the stop reason `error`."""
    try:
        reply = _read(value)
    except (Fault, LookupError, TypeError, AttributeError):
        return Reply("", "error")
    return Reply("", "error") if reply and reply.is_from_no_model else reply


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
    return read_gemini(value) if is_gemini(value) else None
