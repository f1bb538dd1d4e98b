"""Which server a model is on, and which key may go there."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from evaldesk.providers.variables import Variables
from evaldesk.records.values import Json


class Provider(NamedTuple):
    key_variable: str
    address_variable: str
    hosts: str
    """A pattern for its own."""
    price_list: str


PROVIDERS = {
    "anthropic": Provider("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", r"api\.anthropic\.com", "anthropic"),
    "bedrock": Provider(
        "AWS_BEARER_TOKEN_BEDROCK",
        "ANTHROPIC_BEDROCK_BASE_URL",
        r"(vpce-[\w-]+\.)?bedrock-runtime(-fips)?\.[a-z]+(-[a-z]+)+-\d(\.vpce)?\.amazonaws\.com",
        "aws",
    ),
    "vertex": Provider(
        "", "ANTHROPIC_VERTEX_BASE_URL", r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com", "google"
    ),
    "foundry": Provider(
        "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_BASE_URL", r"[\w-]+\.services\.ai\.azure\.com", "azure"
    ),
    "openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", r"(\w+\.)?api\.openai\.com", "openai"),
    "azure": Provider(
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)",
        "azure",
    ),
}


def platform_of(kind: str, settings: dict[str, Json]) -> str:
    return "azure" if settings.get("api_version") else str(settings.get("platform", kind))


class Server:
    def __init__(self, kind: str, settings: dict[str, Json], variables: Variables) -> None:
        self.variables, self._named_key = variables, settings["api_key_env"]
        self.platform = platform_of(kind, settings)
        self.provider = PROVIDERS[self.platform]
        usual_address = variables.get(self.provider.address_variable)
        self._written: str = settings["base_url"] or usual_address
        self.address = variables.expand_known(self._written) or None
        """None for the provider's default."""
        # A key in the environment is meant for the provider, or for the address that stands beside it there.
        is_beside_key = _origin(self.address or "") == _origin(usual_address) != ("", "")
        self._usual_keys = [self.provider.key_variable] if is_beside_key else []
        if self.platform == "openai" and self._is_on(PROVIDERS["azure"]):
            self.platform, self.provider = "azure", PROVIDERS["azure"]
        if self.is_hosted:
            self._usual_keys.append(self.provider.key_variable)

    @property
    def is_hosted(self) -> bool:
        """Whether it is the provider's own."""
        return self.address is None or self._is_on(self.provider)

    @property
    def is_hosted_or_azure(self) -> bool:
        """Azure has OpenAI's own API, even behind a gateway."""
        return self.is_hosted or self.platform == "azure"

    @property
    def gets_usual_key(self) -> bool:
        return bool(self._usual_keys)

    @property
    def key_variable(self) -> str | None:
        """The one whose value is sent, if any."""
        return self._named_key or next(filter(self.variables.get, self._usual_keys), None)

    def url(self) -> str:
        """Empty for the provider's default. Raises StopRun if a variable in it is not set."""
        return self.variables.expand(self._written).rstrip("/")

    def _is_on(self, provider: Provider) -> bool:
        scheme, host = _origin(self.address or "")
        return scheme == "https" and bool(re.fullmatch(f"{provider.hosts}(:443)?", host))


def _origin(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:  # the call says what is wrong with it
        return "", ""
    return parts.scheme, parts.netloc.lower()
