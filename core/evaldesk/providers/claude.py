"""The Messages API, through the anthropic SDK, which is imported only once a call is made."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from json import JSONDecodeError
from typing import TYPE_CHECKING, Any

from evaldesk.files.fields import reach
from evaldesk.providers.chat import ChatMessage, Reply, Request, given, is_guardrails
from evaldesk.providers.faults import Fault, Unreachable
from evaldesk.providers.servers import Server
from evaldesk.providers.usage import usage_of
from evaldesk.providers.web import load
from evaldesk.records.endings import FILTERED, TOOL_IS_DOWN
from evaldesk.records.errors import StopRun
from evaldesk.records.values import Json, as_text

if TYPE_CHECKING:
    import anthropic

DEFAULT_MAX_TOKENS = 20_000
"""This API requires a limit, and thinking counts against it."""
LONGEST_UNSTREAMED = 21_333
"""The SDK's rule: a longer answer may take ten minutes, and an idle connection may not last so long."""


class Claude:
    client: "anthropic.AsyncAnthropic"

    def __init__(self, settings: dict[str, Json], server: Server) -> None:
        self._settings, self._server, self._platform = settings, server, server.platform

    def body(self, request: Request) -> dict[str, Json]:
        settings, system = self._settings, request.system
        cached = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        form = request.schema and {"type": "json_schema", "schema": request.schema}
        fields = {
            **{name: settings[name] for name in ("model", "temperature", "top_p", "top_k", "thinking")},
            "max_tokens": settings["max_tokens"] or DEFAULT_MAX_TOKENS + _thinking_budget(settings["thinking"]),
            "stop_sequences": settings["stop"],
            "output_config": given({"effort": settings["effort"], "format": form}),
            "system": (cached if request.cache_system else system) if system else None,
            "tools": request.tools,
            "messages": list(_turns(request.messages)),
        }
        return given(fields | settings["extra"])

    @staticmethod
    def read(reply: Json) -> Reply:
        blocks = reply["content"]
        results = [block for block in blocks if block["type"].endswith("_tool_result")]
        stop_reason = TOOL_IS_DOWN if any(map(is_tools_outage, results[-1:])) else reply["stop_reason"]
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            stop_reason="refusal" if is_guardrails(reply) else claudes_stop_reason(stop_reason),
            model=reply.get("model"),
            usage=usage_of(reply.get("usage")),
            tool_calls=[
                {"id": block["id"], "name": block["name"], "arguments": block["input"]}
                for block in blocks
                if block["type"] == "tool_use"
            ],
            thinking="\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            note=as_text(reply.get("stop_details")),
            native={"role": "assistant", "content": blocks},
        )

    async def open(self) -> None:
        await load("anthropic")
        with self.faults():
            self.client = await asyncio.to_thread(self._make_client)

    async def post(self, body: dict[str, Json]) -> Json:
        with self.faults():
            if body.get("max_tokens", 0) > LONGEST_UNSTREAMED:
                return await self._stream(body)
            # `messages.create` builds typed models that nothing here reads, for a third more CPU.
            return await self.client.post("/v1/messages", body=body, cast_to=object)

    async def close(self) -> None:
        if hasattr(self, "client"):
            await self.client.close()

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Turns the SDK's errors into ours."""
        import aiohttp
        import anthropic
        import httpx2

        try:
            yield
        except anthropic.APIStatusError as error:
            raise Fault.of_reply(error.status_code, error.body, error.response.headers) from None
        except (anthropic.APIError, httpx2.TransportError) as error:
            if isinstance(error.__cause__, Fault):
                raise error.__cause__ from None
            cause: BaseException = error
            while cause.__cause__ and not isinstance(cause, aiohttp.ClientError):
                cause = cause.__cause__
            if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
                raise Unreachable(cause) from None
            raise Fault(f"The connection broke ({type(cause).__name__}).", retry=True) from None
        except (JSONDecodeError, UnicodeDecodeError, RecursionError):
            raise Fault("The reply is not valid JSON.", retry=True) from None
        except UnicodeEncodeError:
            raise Fault("The request holds text that is not valid Unicode.") from None
        except (StopRun, Fault):
            raise
        except Exception as error:
            # Each cloud's library has errors of its own for credentials that are missing or have expired.
            raise StopRun(self._cannot_call(error)) from None

    async def _stream(self, body: dict[str, Json]) -> Json:
        required = {name: body[name] for name in ("model", "max_tokens", "messages")}
        others = {name: value for name, value in body.items() if name not in required}
        async with self.client.messages.stream(**required, extra_body=others) as stream:
            try:
                await stream.response.aread()  # within the limits, since the SDK takes far longer to parse it
                message = await stream.get_final_message()
            except (AssertionError, RuntimeError, LookupError, ValueError):
                raise Fault("The server's stream is not a whole message.", retry=True) from None
        return message.to_dict(mode="json", warnings=False)

    def _cannot_call(self, error: Exception) -> str:
        if "Could not resolve authentication" in str(error):
            return "There is no key for Claude. Set ANTHROPIC_API_KEY, or put it in .env."
        if self._platform in ("bedrock", "vertex") and (isinstance(error, ImportError) or "install" in str(error)):
            return f"Claude on {self._platform} needs more packages: pip install 'evaldesk[{self._platform}]'"
        return f"Claude cannot be called: {error}"

    def _make_client(self) -> Any:
        import anthropic

        from evaldesk.providers.reply_limits import limit_reply

        settings, server = self._settings, self._server
        key = server.key_variable and server.variables.need(server.key_variable)
        headers: dict[str, Json] = server.variables.headers(settings["headers"])
        if not server.gets_usual_key:
            # Given no key, the SDK would find one of the user's, and it always adds the environment's headers.
            key = key or "none"
            inherited = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
            headers = {line.partition(":")[0].strip(): anthropic.omit for line in inherited} | headers
        region, project = settings["region"], settings["project"]
        platforms: dict[str, tuple[Any, dict[str, Json]]] = {
            "anthropic": (anthropic.AsyncAnthropic, {"api_key": key}),
            "bedrock": (anthropic.AsyncAnthropicBedrock, {"api_key": key, "aws_region": region}),
            "vertex": (anthropic.AsyncAnthropicVertex, {"access_token": key, "region": region, "project_id": project}),
            "foundry": (anthropic.AsyncAnthropicFoundry, {"api_key": key}),
        }
        make, own = platforms[self._platform]
        return make(
            **given(own | {"base_url": server.url() or None}),
            default_headers=headers,
            # Retries and the time-out are the pacer's: the SDK's would wait as long as any server told it to.
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=10),
            http_client=anthropic.DefaultAioHttpClient(follow_redirects=False, event_hooks={"response": [limit_reply]}),
        )


def claudes_stop_reason(given: str) -> str:
    """Its `refusal` is a classifier that broke in. When the model itself declines, it ends its turn."""
    return FILTERED if given == "refusal" else given


def is_tools_outage(block: Json) -> bool:
    """Of a server tool's result. Its other errors, such as a query that is too long, are the model's doing."""
    return reach(block, "content.error_code") in ("unavailable", "too_many_requests")


def _thinking_budget(thinking: dict[str, Json] | None) -> int:
    budget = (thinking or {}).get("budget_tokens")
    return budget if isinstance(budget, int) else 0


def _turns(messages: list[ChatMessage]) -> Iterator[Json]:
    for are_results, run in groupby(messages, lambda message: message["role"] == "tool"):
        if are_results:
            yield {"role": "user", "content": [_result(message) for message in run]}
        else:
            yield from (message.get("native") or _turn(message) for message in run)


def _turn(message: ChatMessage) -> Json:
    content = message["content"]
    if calls := message.get("tool_calls"):
        said = [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []
        content = [
            *said,
            *({"type": "tool_use", "id": c["id"], "name": c["name"], "input": c["arguments"]} for c in calls),
        ]
    return {"role": message["role"], "content": content}


def _result(message: ChatMessage) -> Json:
    fields = {
        "tool_use_id": message["tool_call_id"],
        "content": message["content"],
        "is_error": message.get("is_error"),
    }
    return {"type": "tool_result", **given(fields)}
