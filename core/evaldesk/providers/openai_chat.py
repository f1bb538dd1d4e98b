"""OpenAI's chat completions, as OpenAI, Azure and compatible servers offer them."""

import os
import re
from urllib.parse import quote

from evaldesk.providers.chat import ChatMessage, Reply, Request, given
from evaldesk.providers.usage import usage_of
from evaldesk.providers.web import Web, expand, json_or_text, load
from evaldesk.records.values import Json, dump

OPENAI = "https://api.openai.com/v1"
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_THOUGHT = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)
"""Some servers leave an open model's thinking at the start of its answer."""


class OpenAIChat:
    _web: Web

    def __init__(self, settings: dict[str, Json]) -> None:
        self._settings, self._azure = settings, bool(settings["api_version"])
        usual = os.environ.get("AZURE_OPENAI_ENDPOINT" if self._azure else "OPENAI_BASE_URL")
        self.address: str | None = settings["base_url"] or usual

    def body(self, request: Request) -> dict[str, Json]:
        settings = self._settings
        # OpenAI's newer models refuse the old name, and some compatible servers ignore the new one.
        hosted = self._azure or any(host in (self.address or OPENAI) for host in (".openai.com", ".azure.com"))
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        system = [{"role": "system", "content": request.system}] if request.system else []
        fields = {
            **{name: settings[name] for name in ("model", "temperature", "top_p", "seed", "stop")},
            "max_completion_tokens" if hosted else "max_tokens": settings["max_tokens"],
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
        choice = reply["choices"][0]
        message, finish = choice["message"], choice["finish_reason"]
        content, calls = message.get("content") or message.get("refusal") or "", message.get("tool_calls") or []
        if calls and finish == "stop":
            finish = "tool_calls"
        text = content if isinstance(content, str) else "".join(p["text"] for p in content if p["type"] == "text")
        thought = _THOUGHT.match(text)
        return Reply(
            text=text[thought.end() :] if thought else text,
            stop_reason="refusal" if message.get("refusal") else _STOP_REASONS.get(finish, finish),
            model=reply.get("model"),
            usage=usage_of(reply.get("usage") or {}),
            tool_calls=[_tool_call(call) for call in calls],
            thinking=str(
                message.get("reasoning_content") or message.get("reasoning") or (thought[1] if thought else "")
            ),
            native=given(message) | {"role": "assistant"},
        )

    async def open(self) -> None:
        await load("aiohttp")
        settings, usual = self._settings, "AZURE_OPENAI_API_KEY" if self._azure else "OPENAI_API_KEY"
        named = settings["api_key_env"] or (usual if os.environ.get(usual) or not self.address else None)
        key = f"${{{named}}}"
        url = f"{expand(self.address or OPENAI).rstrip('/')}/chat/completions"
        if self._azure:
            endpoint = expand(self.address or "${AZURE_OPENAI_ENDPOINT}").rstrip("/")
            deployment, version = quote(settings["model"], ""), quote(settings["api_version"], "")
            url = f"{endpoint}/openai/deployments/{deployment}/chat/completions?api-version={version}"
        credential = {"api-key": key} if self._azure else {"authorization": f"Bearer {key}"}
        self._web = Web(url, (credential if named else {}) | settings["headers"])

    async def post(self, body: dict[str, Json]) -> Json:
        return json_or_text(await self._web.send("POST", body))

    async def close(self) -> None:
        if hasattr(self, "_web"):
            await self._web.close()


def _function(**fields: Json) -> dict[str, Json]:
    return {"type": "function", "function": fields}


def _turn(message: ChatMessage) -> Json:
    calls = [
        {"id": call["id"], **_function(name=call["name"], arguments=dump(call["arguments"]))}
        for call in message.get("tool_calls") or ()
    ]
    return given({name: message.get(name) for name in ("role", "content", "tool_call_id")} | {"tool_calls": calls})


def _tool_call(call: Json) -> dict[str, Json]:
    arguments = call["function"].get("arguments") or {}
    arguments = json_or_text(arguments) if isinstance(arguments, str) else arguments
    return {"id": call.get("id"), "name": call["function"]["name"], "arguments": arguments}
