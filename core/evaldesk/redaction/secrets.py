"""Hiding secrets in whatever is saved."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_NAME = re.compile(
    r"(^|[_-])((API|ACCESS)?[_-]?KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTHORIZATION|COOKIE|SIG(NATURE)?)($|[_-])",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_URL_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#\s]+)")
_SHORTEST = 8  # shorter values would match ordinary words


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def url_secrets(url: str) -> Iterator[str]:
    yield from _URL_PASSWORD.findall(url)
    yield from (value for name, value in _URL_PARAMETER.findall(url) if looks_secret(name))


class Secrets:
    def __init__(self, named: Iterable[str] = (), literal: Mapping[str, str] | None = None) -> None:
        """Covers the variables that are named or look secret, passwords in URLs, and literals, by their names."""
        found = [(part, name) for name, text in os.environ.items() if "://" in text for part in url_secrets(text)]
        found += [(os.environ.get(name, ""), name) for name in sorted({*named, *filter(looks_secret, os.environ)})]
        found += (literal or {}).items()
        for header in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
            found.append((header.partition(":")[2], "ANTHROPIC_CUSTOM_HEADERS"))
        names = {form: name for value, name in found for form in _forms(value.strip()) if len(form) >= _SHORTEST}
        self._masks = [(form, f"[secret:{names[form]}]") for form in sorted(names, key=len, reverse=True)]

    def mask(self, value: Any) -> Any:
        """A text or JSON value with each secret replaced by its name."""
        if not self._masks or not value:
            return value
        if isinstance(value, str):
            for secret, mask in self._masks:
                if secret in value:
                    value = value.replace(secret, mask)
            return value
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        return [self.mask(item) for item in value] if isinstance(value, list) else value


def _forms(secret: str) -> Iterator[str]:
    """As servers echo it: whole, without its scheme or cookie name, and escaped for JSON or a URL."""
    for part in {secret, *re.findall(r"(?:^\w+ +(?=\S+$)|(?:^|; *)[\w.-]+=(?!=))([^;]+)", secret)}:
        escaped = json.dumps(part)[1:-1]
        yield from (part, escaped, escaped.replace("/", r"\/"), quote(part, "", errors="replace"), unquote(part))
