"""The usual ways in which data sets write a conversation, as messages."""

from evaldesk.files.fields import unpacked
from evaldesk.records.values import Json, as_text

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "bot", "agent"), "assistant"),
    **{role: role for role in ("system", "developer", "tool")},
}
_SPEAKER_KEYS = ("role", "from", "speaker", "type")
_WORDS_KEYS = ("content", "value", "text", "message", "parts")


def messages_in(value: Json) -> list[dict[str, Json]] | None:
    """None for anything that is not a conversation."""
    value = unpacked(value)
    if isinstance(value, dict) and value.keys() == {"messages"}:
        value = value["messages"]
    messages = [_message(item) for item in value] if isinstance(value, list) else []
    return None if not messages or None in messages else list(filter(None, messages))


def _message(item: Json) -> dict[str, Json] | None:
    if isinstance(item, list) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("data"), dict):  # LangChain
        item = item["data"] | {"type": item.get("type")}
    role = next((_ROLES.get(as_text(item[key]).strip().lower()) for key in _SPEAKER_KEYS if key in item), None)
    key = next((key for key in _WORDS_KEYS if key in item), None)
    if not role or not (key or item.get("tool_calls")):
        return None
    words = item.get(key or "")
    if key == "parts":  # Gemini
        texts = [part.get("text") if isinstance(part, dict) else part for part in words or ()]
        if not all(isinstance(text, str) for text in texts):
            return None
        words = "\n".join(map(as_text, texts))
    return {"role": role, "content": words} | {
        key: item[key] for key in ("tool_calls", "tool_call_id") if item.get(key)
    }
