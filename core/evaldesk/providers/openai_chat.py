"""Chat Completions, as compatible servers offer it."""

from evaldesk.providers.chat import ChatMessage, Reply, Request, given, is_guardrails
from evaldesk.providers.faults import Fault
from evaldesk.providers.openai_web import OpenAIWeb, chat_part, read_arguments
from evaldesk.providers.thinking import never_stops_thinking
from evaldesk.providers.usage import billed, usage_in
from evaldesk.records.endings import FILTERED
from evaldesk.records.values import Json, dump

_STOP_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "end_turn"),
    **dict.fromkeys(("tool_calls", "function_call"), "tool_use"),
    "length": "max_tokens",
    "model_length": "model_context_window_exceeded",
    **dict.fromkeys(("content_filter", "refusal"), FILTERED),
}
_USUAL_LIMITS = {2**n for n in range(7, 18)}
"""A server's own limit on a reply is not told, but is as a rule a power of two."""
_MISPLACED = "the server gave all of it as reasoning"
"""As one does whose parser of thinking does not suit its model."""


class OpenAIChat(OpenAIWeb):
    PATH = "chat/completions"

    def body(self, request: Request) -> dict[str, Json]:
        settings = self._settings
        # OpenAI's newer models refuse the old name, and some compatible servers ignore the new one.
        limit = "max_completion_tokens" if self._server.is_hosted_or_azure else "max_tokens"
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        system = [{"role": "system", "content": request.system}] if request.system else []
        fields = {
            **{name: settings[name] for name in ("model", "temperature", "top_p", "seed", "stop")},
            limit: settings["max_tokens"],
            "reasoning_effort": settings["effort"],
            "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
            "tools": [
                _function(name=tool["name"], description=tool["description"], parameters=tool["input_schema"])
                for tool in request.tools
            ],
            "messages": [*system, *(message.get("native") or _turn(message) for message in request.messages)],
        }
        return given(fields | settings["extra"])

    def read(self, reply: Json) -> Reply:
        sent = {"max_tokens": self._settings["max_tokens"]} | self._settings["extra"]
        limits = [limit for name in ("max_tokens", "max_completion_tokens") if (limit := sent.get(name))]
        return read_completion(reply, limits)


def read_completion(reply: Json, limits: list[int] | None) -> Reply:
    """`limits` are those on tokens that the request set, if it is known."""
    choice = reply["choices"][0]
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise Fault.of_reply(200, choice.get("error") or "The model failed while it answered.", {})
    # A filter may leave no message at all.
    message = choice.get("message") or {}
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(p["text"] for p in content if p["type"] == "text")
    thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
    usage = usage_in(reply)
    stop = "refusal" if is_guardrails(reply) else _stop_reason(choice, message, usage, limits)
    return Reply(
        text=text,
        stop_reason=_MISPLACED if stop == "end_turn" and thinking.strip() and not text.strip() else stop,
        model=reply.get("model"),
        usage=usage,
        cost=billed(reply.get("usage")),
        tool_calls=[_tool_call(call) for call in message.get("tool_calls") or ()],
        thinking=thinking,
        native=given(message) | {"role": "assistant"},
    )


def _stop_reason(choice: Json, message: Json, usage: dict[str, int], limits: list[int] | None) -> str:
    finish = choice.get("finish_reason")
    if message.get("refusal"):
        return "refusal"
    is_empty = not (message.get("content") or message.get("tool_calls"))
    if is_empty and not finish:
        raise LookupError
    # A gateway may note the model's own reason beside a wrong one of its own.
    if str(choice.get("native_finish_reason") or choice.get("stop_reason")).lower() in ("length", "max_tokens"):
        finish = "length"
    elif not finish:  # some servers give no reason for a whole answer
        finish = "length" if _seems_cut(message, usage, limits) else "stop"
    reason = stop_reason_of(finish)
    return "tool_use" if reason == "end_turn" and message.get("tool_calls") else reason


def _seems_cut(message: Json, usage: dict[str, int], limits: list[int] | None) -> bool:
    """By thinking that never ends, or by the count of tokens."""
    written = usage.get("output_tokens", 0)
    if never_stops_thinking(str(message.get("content"))):
        return True
    return written >= min(limits) if limits else limits is not None and written in _USUAL_LIMITS


def stop_reason_of(finish: str) -> str:
    """Gemini adds its own reason, as in `content_filter: RECITATION`."""
    return _STOP_REASONS.get(finish.lower().partition(":")[0], finish)


def _function(**fields: Json) -> dict[str, Json]:
    return {"type": "function", "function": fields}


def _turn(message: ChatMessage) -> Json:
    content = message.get("content")
    calls = [
        {"id": call["id"], **_function(name=call["name"], arguments=dump(call["arguments"]))}
        for call in message.get("tool_calls") or ()
    ]
    fields = {
        "role": message["role"],
        "content": [*map(chat_part, content)] if isinstance(content, list) else content,
        "tool_call_id": message.get("tool_call_id"),
        "tool_calls": calls,
    }
    return given(fields)


def _tool_call(call: Json) -> dict[str, Json]:
    function = call["function"]
    return {"id": call.get("id"), "name": function["name"], "arguments": read_arguments(function.get("arguments"))}
