"""What OpenAI's two APIs share. One POST needs no SDK, which would take over a second to import."""

from urllib.parse import quote

from evaldesk.providers.faults import Fault
from evaldesk.providers.servers import Server
from evaldesk.providers.web import Web, json_or_text
from evaldesk.records.values import Json

OPENAI = "https://api.openai.com/v1"


class OpenAIWeb:
    PATH: str
    _web: Web

    def __init__(self, settings: dict[str, Json], server: Server) -> None:
        self._settings, self._server = settings, server

    async def open(self) -> None:
        server, url = self._server, self._url()
        named = server.key_variable or (server.provider.key_variable if server.is_hosted else None)
        key = f"${{{named}}}"
        credential = {"api-key": key} if self._settings["api_version"] else {"authorization": f"Bearer {key}"}
        headers = self._settings["headers"]
        # A header of the suite's own may stand in for the key.
        if not named or (headers and not server.key_variable):
            credential = {}
        self._web = await Web.open(url, server.variables.headers(credential | headers))

    async def post(self, body: dict[str, Json]) -> Json:
        reply = json_or_text(await self._web.send("POST", body))
        if isinstance(reply, dict) and reply.get("error"):
            raise Fault.of_reply(200, reply, {})
        return reply

    async def close(self) -> None:
        if hasattr(self, "_web"):
            await self._web.close()

    def _url(self) -> str:
        server, version = self._server, self._settings["api_version"]
        if server.platform != "azure":
            return f"{server.url() or OPENAI}/{self.PATH}"
        endpoint = server.url() or server.variables.need(server.provider.address_variable).rstrip("/")
        endpoint = endpoint.removesuffix("/openai/v1")
        if self.PATH == "responses" or version in (None, "v1"):
            return f"{endpoint}/openai/v1/{self.PATH}"
        deployment = quote(self._settings["model"], "")
        return f"{endpoint}/openai/deployments/{deployment}/{self.PATH}?api-version={quote(version, '')}"


def read_arguments(arguments: Json) -> Json:
    return json_or_text(arguments) if arguments and isinstance(arguments, str) else arguments or {}


def chat_part(block: Json) -> Json:
    """An image or a document in the shape of the Messages API, as a part for Chat Completions."""
    match block:
        case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        case {"type": "image", "source": {"type": "url", "url": url}}:
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "document", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return {"type": "file", "file": {"filename": "document.pdf", "file_data": f"data:{kind};base64,{data}"}}
        case {"type": "document", "source": {"type": "text", "data": text}}:
            return {"type": "text", "text": text}
    return block
