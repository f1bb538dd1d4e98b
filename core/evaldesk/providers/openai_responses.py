"""The Responses API, as OpenAI and Azure offer it. Their newer models take tools with reasoning only here."""

from collections.abc import Iterator

from evaldesk.providers.chat import ChatMessage, Reply, Request, given
from evaldesk.providers.openai_web import OpenAIWeb, chat_part, read_arguments
from evaldesk.providers.usage import billed, usage_in
from evaldesk.records.endings import FILTERED, TOOL_IS_DOWN
from evaldesk.records.values import Json, dump

ONLY_COMMENTARY = "it gave only commentary"
_INCOMPLETE = {"max_output_tokens": "max_tokens", "content_filter": FILTERED}


class OpenAIResponses(OpenAIWeb):
    PATH = "responses"

    def body(self, request: Request) -> dict[str, Json]:
        settings = self._settings
        form = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
        fields = {
            **{name: settings[name] for name in ("model", "temperature", "top_p")},
            "max_output_tokens": settings["max_tokens"],
            "reasoning": given({"effort": settings["effort"]}),
            "text": request.schema and {"format": form},
            "instructions": request.system,
            "tools": [*map(_function, request.tools)],
            "input": [item for message in request.messages for item in message.get("native") or _items(message)],
            # Otherwise the provider keeps every case and answer.
            "store": False,
        }
        return given(fields | settings["extra"])

    @staticmethod
    def read(reply: Json) -> Reply:
        items = reply["output"]
        messages = [item for item in items if item["type"] == "message"]
        final = [message for message in messages if message.get("phase") != "commentary"]
        calls = [item for item in items if item["type"] == "function_call"]
        parts = [part for message in (messages if calls else final or messages) for part in message["content"]]
        thoughts = [item.get("content") or item.get("summary") or () for item in items if item["type"] == "reasoning"]
        searches = {item.get("status") for item in items if item["type"] in ("web_search_call", "file_search_call")}
        if reply["status"] != "completed":
            reason = (reply.get("incomplete_details") or {}).get("reason") or reply["status"]
            stop_reason = _INCOMPLETE.get(reason, reason)
        elif any(part["type"] == "refusal" for part in parts):
            stop_reason = "refusal"
        elif searches == {"failed"}:  # one of several may have been of a page that is not there
            stop_reason = TOOL_IS_DOWN
        elif messages and not (final or calls):
            stop_reason = ONLY_COMMENTARY
        else:
            stop_reason = "tool_use" if calls else "end_turn"
        return Reply(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            stop_reason=stop_reason,
            model=reply.get("model"),
            usage=usage_in(reply),
            cost=billed(reply.get("usage")),
            tool_calls=[
                {"id": call["call_id"], "name": call["name"], "arguments": read_arguments(call["arguments"])}
                for call in calls
            ],
            thinking="\n".join(part["text"] for thought in thoughts for part in thought),
            native=_replayable(items),
        )


def _function(tool: dict[str, Json]) -> dict[str, Json]:
    # Unless told, this API rewrites the schema so that every property is required.
    named = {"type": "function", "name": tool["name"], "description": tool["description"]}
    return named | {"parameters": tool["input_schema"], "strict": False}


def _replayable(items: list[Json]) -> list[Json]:
    """Nothing is stored, so reasoning that came without its content cannot be sent back, nor ids that refer to it."""
    if all(item.get("encrypted_content") or item.get("content") for item in items if item["type"] == "reasoning"):
        return items
    return [given(item | {"id": None}) for item in items if item["type"] != "reasoning"]


def _items(message: ChatMessage) -> Iterator[Json]:
    role, content = message["role"], message["content"]
    if isinstance(content, list):
        content = [*map(_part, content)]
        if role == "assistant" and all(part["type"] == "input_text" for part in content):
            # Its parts would need the ids of a stored reply.
            content = "".join(part["text"] for part in content)
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif content or not message.get("tool_calls"):
        yield {"role": role, "content": content}
    for call in message.get("tool_calls") or ():
        arguments = dump(call["arguments"])
        yield {"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": arguments}


def _part(block: Json) -> Json:
    match chat_part(block):
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url, **options}}:
            return {"type": "input_image", "image_url": url, "detail": options.get("detail", "auto")}
        case {"type": "file", "file": {**file}}:
            return {"type": "input_file", **file}
        case {"type": "document", "source": {"type": "url", "url": url}}:
            return {"type": "input_file", "file_url": url}
    return block
