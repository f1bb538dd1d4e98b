"""An agent framework's own result, as the object that any agent may return. No framework is imported."""

from __future__ import annotations

import sys

from .values import is_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_FINISHED = ("stop", "end_turn", "stop_sequence", "tool_call", "tool_calls", "tool_use")
_RENAMED = {key: f"graph_{key}" for key in ("usage", "model", "cost", "tool_calls", "unavailable")}
"""A graph's own keys of these names say nothing of its calls."""
_OF_A_BILL = ("cost", "cost_details", "is_byok", "iterations", "inference_geo", "speed", "service_tier")


def in_envelope(value: Any, counted: dict[Any, Any]) -> Any:
    """`counted` holds the model's replies of earlier turns, which a graph gives back with each new one.

    A result may also stand as the `output` of an envelope, whose other keys then add to it.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and "output" in value:
        inner = _converted(value["output"], counted)
        if inner:
            return {**inner, **{key: part for key, part in value.items() if key != "output"}}
        if any(isinstance(each, dict) and "stopReason" in each for each in (value, value["output"])):
            return _without_bytes(value)
    return _converted(value, counted) or value


def _without_bytes(value: Any) -> Any:
    """boto3 decodes what Bedrock sends as base64, such as redacted reasoning."""
    if isinstance(value, dict):
        return {key: _without_bytes(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_bytes(part) for part in value]
    return _or_described(value) if isinstance(value, bytes) else value


def _converted(value: Any, counted: dict[Any, Any]) -> dict[str, Any] | None:
    if _is_a(value, "pydantic_ai", "AgentRunResult"):
        return _of_pydantic_ai(value)
    if _is_a(value, "agents", "RunResultBase"):
        return _of_openai_agents(value)
    if "langchain_core" in sys.modules:
        return _of_langgraph(value, counted)
    return None


def _of_pydantic_ai(result: Any) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    usage, finish = [], None
    final_tool = getattr(result, "_output_tool_name", None)  # it carries a typed output, and is no action
    for message in result.new_messages():
        if not messages and getattr(message, "instructions", None):
            messages.append({"role": "system", "content": message.instructions})
        for part in message.parts:
            if not (final_tool and getattr(part, "tool_name", None) == final_tool):
                messages += _pydantic_ai_messages(part, "assistant" if message.kind == "response" else "system")
        if message.kind == "response":
            finish = getattr(message, "finish_reason", None)
            counts = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
            usage.append({"model": message.model_name, **{name: getattr(message.usage, name) for name in counts}})
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    return {"output": result.output, "messages": messages, "tool_calls": calls, "usage": usage, **_ending(finish)}


def _ending(*reasons: Any) -> dict[str, str]:
    """Of the model's last reply, if it may not have finished."""
    reason = next((each for each in reasons if each and isinstance(each, str)), "stop")
    return {} if reason.lower() in _FINISHED else {"finish_reason": reason}


def _pydantic_ai_messages(part: Any, role: str) -> Iterator[dict[str, Any]]:
    kind, content = part.part_kind, _or_described(getattr(part, "content", None))
    if kind.endswith("tool-call"):
        call = {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args or {}}
        yield {"role": "assistant", "tool_calls": [call]}
    elif getattr(part, "tool_name", None):
        failed = kind == "retry-prompt" or getattr(part, "outcome", "success") != "success"
        yield {"role": "tool", "name": part.tool_name, "content": content, "is_error": failed}
    elif kind == "thinking":
        yield {"role": "assistant", "content": "", "thinking": content}
    elif kind == "user-prompt" and not isinstance(part.content, str):
        blocks = [each if isinstance(each, str) else {"type": each.kind} for each in part.content]
        yield {"role": "user", "content": blocks}
    elif kind == "file":
        yield {"role": role, "content": [{"type": "file", "media_type": part.content.media_type}]}
    elif content or getattr(part, "transcript", None):
        yield {"role": "user" if kind == "user-prompt" else role, "content": content or part.transcript}


def _of_openai_agents(result: Any) -> dict[str, Any]:
    if not getattr(result, "is_complete", True):
        raise TypeError("The run is still streaming. Return it once its stream_events() have been read.")
    names: dict[str, str] = {}
    messages = [_responses_item(item, names) for item in result.to_input_list()]
    new = [_responses_item(item.to_input_item(), names) for item in result.new_items if _is_sent(item)]
    agents = {id(item.raw_item): item.agent for item in result.new_items}
    usage = []
    for response in result.raw_responses:
        agent = next((agents[id(item)] for item in response.output if id(item) in agents), result.last_agent)
        counts = {name: getattr(response.usage, name) for name in ("input_tokens", "output_tokens")}
        counts["total_tokens"] = getattr(response.usage, "total_tokens", None)
        usage.append({"model": _model_of(agent), "input_tokens_details": response.usage.input_tokens_details, **counts})
    instructions = (result.new_items[0].agent if result.new_items else result.last_agent).instructions
    return {
        "output": result.final_output,
        "messages": [
            *([{"role": "system", "content": instructions}] if isinstance(instructions, str) else []),
            *messages,
        ],
        "tool_calls": [item for item in new if item.get("type") == "function_call"],
        "usage": usage + _beyond(result.context_wrapper.usage, usage),
        **({"awaits_approval": [each.name for each in result.interruptions]} if result.interruptions else {}),
    }


def _is_sent(item: Any) -> bool:
    return bool(item.type != "tool_approval_item")


def _responses_item(item: Any, names: dict[str, str]) -> Any:
    """Each of the provider's own tools has a type of its own, and results do not name their tool."""
    kind = item.get("type") or ""
    if kind.endswith("_call"):
        others = {key: part for key, part in item.items() if key not in ("type", "id", "call_id", "status")}
        name, arguments = item.get("name") or kind[: -len("_call")], item.get("arguments", item.get("input", others))
        names[item.get("call_id")] = name
        return {"type": "function_call", "call_id": item.get("call_id"), "name": name, "arguments": arguments}
    if kind.endswith("_call_output"):
        return {**item, "type": "function_call_output", "name": names.get(item.get("call_id"))}
    return item


def _model_of(agent: Any) -> Any:
    model = agent.model or sys.modules["agents.models"].get_default_model()
    return model if isinstance(model, str) else getattr(model, "model", None)


def _beyond(total: Any, usage: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What agents that it used as tools spent. Their models are not told, so its price is unknown."""
    rest = {
        name: getattr(total, name) - sum(call[name] for call in usage) for name in ("input_tokens", "output_tokens")
    }
    return [{"model": None, **rest}] if min(rest.values()) > 0 else []


def _of_langgraph(value: Any, counted: dict[Any, Any]) -> dict[str, Any] | None:
    interrupts = ()
    if _is_a(value, "langgraph", "GraphOutput"):
        value, interrupts = value.value, value.interrupts
    if _is_a(value, "langchain_core", "AIMessage"):
        value = {"messages": [value]}
    state = dict(value if isinstance(value, dict) else getattr(value, "__dict__", {}))
    messages, interrupts = state.pop("messages", None), state.pop("__interrupt__", interrupts)
    messages = messages if isinstance(messages, list) else []
    replies = [each for each in messages if _is_a(each, "langchain_core", "AIMessage")]
    if not (replies or interrupts):
        return None
    is_envelope = "output" in state  # then its keys mean what they do in any agent's answer
    usage = []
    for reply in replies:
        if reply.usage_metadata and (reply.id or id(reply)) not in counted:
            about = reply.response_metadata
            own = about.get("token_usage") or about.get("usage")
            bill = {key: own[key] for key in _OF_A_BILL if key in own} if isinstance(own, dict) else {}
            usage.append({"model": about.get("model_name") or about.get("model"), **bill, **reply.usage_metadata})
    counted.update({reply.id or id(reply): reply for reply in replies})
    last = replies[-1].response_metadata if replies and replies[-1] is messages[-1] else {}
    typed = state.pop("structured_response", None)
    written = [_langchain_message(each, type(typed).__name__ if typed is not None else None) for each in messages]
    return {
        "output": interrupts[0].value if interrupts else _last_words(messages) if typed is None else typed,
        "messages": [message for message in written if message],
        **({"usage": usage} if usage else {}),
        **({} if messages else {"tool_calls": None}),
        **_ending(*map(last.get, ("finish_reason", "stop_reason", "stopReason", "done_reason"))),
        **(state if is_envelope else {_RENAMED.get(key, key): _or_described(part) for key, part in state.items()}),
    }


def _last_words(messages: list[Any]) -> Any:
    last = messages[-1]
    if getattr(last, "type", None) not in ("ai", "AIMessageChunk", "tool"):
        return None
    blocks = last.content if isinstance(last.content, list) else [last.content]
    return "".join(each if isinstance(each, str) else each.get("text", "") for each in blocks if _is_text(each))


def _is_text(block: Any) -> bool:
    return isinstance(block, str) or block.get("type") == "text"


def _langchain_message(message: Any, final_tool: str | None) -> Any:
    """Without the call of `final_tool`, which carries a typed output and is no action."""
    if not _is_a(message, "langchain_core", "BaseMessage"):
        return {"role": message[0], "content": message[1]} if isinstance(message, tuple) else message
    if message.type == "tool":
        result = {
            "role": "tool",
            "name": message.name,
            "content": message.content,
            "is_error": message.status == "error",
        }
        return None if final_tool and message.name == final_tool else result
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    content = message.content
    if isinstance(content, list):
        content = [block for block in content if _is_text(block) or not final_tool or block.get("name") != final_tool]
    role = "assistant" if _is_a(message, "langchain_core", "AIMessage") else getattr(message, "role", message.type)
    return {"role": role, "content": content, "tool_calls": [call for call in calls if call["name"] != final_tool]}


def _or_described(value: Any) -> Any:
    """A framework may hold anything beside its messages, which must not fail the sample."""
    return value if is_json(value) else f"[{type(value).__name__} that JSON cannot hold]"


def _is_a(value: Any, package: str, name: str) -> bool:
    return any(kind.__name__ == name and kind.__module__.split(".")[0] == package for kind in type(value).__mro__)
