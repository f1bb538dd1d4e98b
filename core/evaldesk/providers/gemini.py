"""Gemini's reply, as the google-genai SDK names its fields or as the REST API does."""

import re

from evaldesk.providers.chat import Reply
from evaldesk.providers.usage import usage_of
from evaldesk.records.endings import FILTERED
from evaldesk.records.values import Json

_FILTERS = (
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION", "MODEL_ARMOR"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
_STOP_REASONS = {"STOP": "end_turn", "MAX_TOKENS": "max_tokens", "CONTINUATION": "max_tokens"}
_STOP_REASONS |= dict.fromkeys(_FILTERS, FILTERED)


def is_gemini(value: Json) -> bool:
    """An event of its stream that gives no ending is not, nor an agent's own list of candidates."""
    match value:
        case {"candidates": [{"finish_reason": str()} | {"finishReason": str()}, *_]}:
            return True
        case {"prompt_feedback": {"block_reason": str()}} | {"promptFeedback": {"blockReason": str()}}:
            return True
        case {"usage_metadata": _, "prompt_feedback": _} | {"usageMetadata": _, "modelVersion": _}:
            return not value.get("candidates")
    return False


def read_gemini(reply: Json) -> Reply:
    candidate = (reply.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    is_blocked = _get(_get(reply, "prompt_feedback") or {}, "block_reason")
    finish = _get(candidate, "finish_reason") or "no candidate"
    stop = FILTERED if is_blocked else _STOP_REASONS.get(finish, finish)
    made, asked = _calls_made_by_the_sdk(reply), _calls_in(parts)
    usage = usage_of(_get(reply, "usage_metadata"))
    return Reply(
        text="".join(part.get("text") or "" for part in parts if not part.get("thought")),
        thinking="\n".join(part.get("text") or "" for part in parts if part.get("thought")),
        stop_reason="tool_use" if asked and stop == "end_turn" else stop,
        # The usage is then only that of the SDK's last request, and must not be priced as the whole.
        model=None if made else _get(reply, "model_version"),
        usage=usage and {"output_tokens": 0} | usage,  # a count of 0 is left out
        tool_calls=made + asked,
    )


def _calls_made_by_the_sdk(reply: Json) -> list[dict[str, Json]]:
    """Its history begins with what it was sent, so only those since the user's last words."""
    calls: list[dict[str, Json]] = []
    for content in _get(reply, "automatic_function_calling_history") or ():
        parts = content.get("parts") or []
        is_asking = content.get("role") == "user" and not any(_get(part, "function_response") for part in parts)
        calls = [] if is_asking else calls + _calls_in(parts)
    return calls


def _calls_in(parts: list[Json]) -> list[dict[str, Json]]:
    calls = filter(None, (_get(part, "function_call") for part in parts))
    return [{"id": call.get("id"), "name": call["name"], "arguments": call.get("args") or {}} for call in calls]


def _get(fields: Json, name: str) -> Json:
    return fields.get(name, fields.get(re.sub("_(.)", lambda found: found[1].upper(), name)))
