"""The Messages API, through the anthropic SDK."""

from functools import cached_property
from typing import TYPE_CHECKING

from evaldesk.providers.chat import Reply, Request
from evaldesk.records.errors import StopRun, Unavailable
from evaldesk.records.values import Json

if TYPE_CHECKING:
    import anthropic


class Claude:
    def __init__(self, settings: dict[str, Json], timeout: float) -> None:
        self._settings, self._timeout = settings, timeout

    @cached_property
    def _client(self) -> "anthropic.AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(
            base_url=self._settings.get("base_url"), timeout=self._timeout, http_client=anthropic.DefaultAioHttpClient()
        )

    async def send(self, request: Request) -> Reply:
        import anthropic

        body = {key: self._settings[key] for key in ("model", "max_tokens")} | {"messages": request.messages}
        if request.system:
            body["system"] = request.system
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        try:
            message: Json = await self._client.post("/v1/messages", body=body, cast_to=object)
        except (anthropic.AuthenticationError, anthropic.NotFoundError) as error:
            raise StopRun(str(error)) from error
        except anthropic.APIError as error:
            raise Unavailable(str(error)) from error
        text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
        return Reply(text, message["stop_reason"], message["model"], message["usage"])

    async def close(self) -> None:
        if "_client" in self.__dict__:
            await self._client.close()
