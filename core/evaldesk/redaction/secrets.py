"""Hiding secrets in whatever is saved."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from evaldesk.redaction.keys import halves, is_random, mask_clipped, mask_wrapped
from evaldesk.redaction.short_secrets import is_secret_field, is_short_secret, pattern_of

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_NAME = re.compile(
    r"(^|[_-])((API|ACCESS)?[_-]?KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTHORIZATION|COOKIE|SIG(NATURE)?)($|[_-])",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_CONNECTION_PASSWORD = re.compile(r"""(?i)(?:^|[\s;])(?:password|passwd|pwd) ?= ?('[^']+'|"[^"]+"|\{[^}]+\}|[^\s;]+)""")
_LOGIN = re.compile(r"[\w.-]+[:/](?!/)(?:(\S+)@[^@\s]+|(?=\S*\d)(?=\S*[A-Za-z])([^\s/]+))")
"""`user:password@host` or `user/password`. With no host, only what is unlike a word or a port is a password."""
_LIKE_A_PASSWORD = re.compile(r"(?!.*//)(?=.*[A-Za-z])(?:(?=.*[!#$%&*?^~])\S+|(?=.*[A-Z])(?=.*[a-z])(?=.*\d)\w+)")
_URL_PATH = re.compile(r"""://[^/?\s]*+([^\s,;"']+)""")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_URL_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#\s]+)")
# Narrower than _SECRET_NAME, since `sort_key` and `stop_token` are settings, and an edit of one must show.
_CREDENTIAL = (
    r"(?i:[\w-]{0,40}(?:(?:api|access|secret|private)[_-]?key|(?:api|access|auth|bearer|refresh|session)[_-]?token"
    r"|secret|password|passwd|authorization)|token)"
)
_ARGUMENT = rf"""(?<![\w-])(?:--({_CREDENTIAL})[= ]|({_CREDENTIAL})(?:=|: ))(?![-$])((?:Bearer |Basic )?[^\s'"&]+)"""
_USUAL_NAME = re.compile(
    r"pass(?:word|wd|phrase)|secret|mnemonic|seed_?phrase"
    r"|(?:api|access|private|account|license|master|signing|encryption)[_.-]?key"
    r"|(?:token|credentials?|authorization|conn(?:ection)?[_.-]?str(?:ing)?|webhook(?:_url)?|(?<!^)(?<!old)pwd)[\d_]*$"
    r"|(?:db|pg|sql|redis|mongo|smtp|mail|ftp|ssh|ldap|proxy|admin|root|user|key|store)(?:pass|pw)[\d_]*$"
    r"|(?:^|[_.-])(?:pass|pw|pat|auth|dsn|jwt|bearer|creds|(?-i:SALT|PEPPER|HMAC))[\d_]*$",
    re.IGNORECASE,
)
_HINTS_AT_ONE = re.compile(r"(?i)key|tok|auth|pass|cred|priv|(?:^|_)[as]k(?:$|[\d_])")
"""Enough where the value is random, as in `AZURE_KEY1` or `STRIPE_SK`."""
_ABOUT_ONE = re.compile(r"(?i)(?:file|path|dir|name|(?<!webhook_)url|length|policy|prompt|message|enabled|askpass)$")
STOCK_PASSWORDS = ("password", "postgres", "changeme")
"""They are also words, and hide nothing."""
_SHORTEST = 8  # a shorter value could be part of any text
_MAX_NAMES = 1024  # a command asks about each variable of the environment many times
_NOT_SCORED = ("log", "failure", "outage", "model", "usage")
UNQUOTED = "The output holds a secret, so it is not quoted."


@lru_cache(maxsize=_MAX_NAMES)
def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


@lru_cache(maxsize=_MAX_NAMES)
def names_secret(name: str) -> bool:
    """Whether it is a usual name of a password or token, such as `DB_PASS`, `PGPASSWORD` or `clientSecret`."""
    return bool(_USUAL_NAME.search(name)) and not _ABOUT_ONE.search(name)


def is_bearer(value: str) -> bool:
    """Such a value is a token, whatever its variable is called."""
    return bool(re.fullmatch(r"Bearer \S+|Token (?=\S*\d)\S{8,}|Basic [\w+/]{14,}=*", value))


def is_scored(field: str) -> bool:
    """Whether a check may read this field of an answer."""
    return field not in _NOT_SCORED


def url_secrets(url: str) -> Iterator[str]:
    yield from _URL_PASSWORD.findall(url)
    yield from (value for name, value in _URL_PARAMETER.findall(url) if looks_secret(name))


def _connection_passwords(text: str) -> Iterator[str]:
    """As libpq, ODBC and ADO.NET write them."""
    found = (each.strip("'\"{}") for each in _CONNECTION_PASSWORD.findall(text)) if "=" in text else ()
    return (each for each in found if each.lower() not in STOCK_PASSWORDS and not each.startswith(("/", "$")))


def field_secrets(value: Any) -> Iterator[tuple[str, str]]:
    """The text and name of each credential among the fields of a JSON value."""
    if isinstance(value, dict):
        for name, item in value.items():
            if item and isinstance(item, str) and re.fullmatch(_CREDENTIAL, name):
                yield item, name
            yield from field_secrets(item)
    elif isinstance(value, list):
        for item in value:
            yield from field_secrets(item)


def command_secrets(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Likewise in a command, as in `--api-key X`, `TOKEN=X` and `Authorization: Bearer X`."""
    line = " ".join(words)
    yield from ((text, option or name) for option, name, text in re.findall(_ARGUMENT, line))
    yield from ((text, "url") for text in url_secrets(line))


class Secrets:
    def __init__(self, named: Iterable[str] = (), literal: Mapping[str, str] | None = None) -> None:
        """Covers the variables that are named or look secret, passwords in URLs, and literals, by their names."""
        self.files: set[Path] = set()
        """Those that have been searched for more."""
        self._masks: list[tuple[str, str]] = []
        self._halves: list[tuple[str, str, str]] = []
        self._short: dict[str, tuple[re.Pattern[str], str]] = {}
        variables = {*named, *(name for name, text in os.environ.items() if _is_secret_variable(name, text))}
        found = [(part, name) for name, text in os.environ.items() if "://" in text for part in url_secrets(text)]
        found += [(part, name) for name, text in os.environ.items() for part in _connection_passwords(text)]
        found += [(os.environ.get(name, ""), name) for name in sorted(variables)]
        found += (literal or {}).items()
        for header in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
            found.append((header.partition(":")[2], "ANTHROPIC_CUSTOM_HEADERS"))
        self.add(dict(found))

    @classmethod
    def only(cls, literal: Mapping[str, str]) -> Self:
        secrets = cls.__new__(cls)
        secrets.files, secrets._masks, secrets._halves, secrets._short = set(), [], [], {}
        secrets.add(literal)
        return secrets

    def add(self, literal: Mapping[str, str], by_any_name: bool = False) -> None:
        """A short value counts only under a name such as PIN, unless `by_any_name`, when it counts anywhere."""
        parts = {part: name for value, name in literal.items() for part in _parts(value)}
        forms = ((form, name) for value, name in {**parts, **literal}.items() for form in _forms(value.strip()))
        masks = {form: f"[secret:{name}]" for form, name in forms if len(form) >= _SHORTEST} | dict(self._masks)
        self._masks = sorted(masks.items(), key=lambda pair: len(pair[0]), reverse=True)
        self._halves = [(half, secret, mask) for secret, mask in self._masks for half in halves(secret)]
        short = {
            value: name for value, name in literal.items() if is_short_secret("PIN" if by_any_name else name, value)
        }
        for value, name in short.items():
            self._short.setdefault(value, (pattern_of(value, by_any_name), f"[secret:{name}]"))

    def unmistakable(self) -> "Secrets":
        """Those that cannot also be a word, an id or part of a page's markup."""
        return self.keeping(lambda secret: len(secret) >= 2 * _SHORTEST and re.search(r"\d", secret))

    def keeping(self, is_kept: Callable[[str], object]) -> "Secrets":
        secrets = Secrets.only({})
        secrets._masks = [pair for pair in self._masks if is_kept(pair[0])]
        secrets._halves = [each for each in self._halves if is_kept(each[1])]
        secrets._short = {secret: how for secret, how in self._short.items() if is_kept(secret)}
        return secrets

    @property
    def masks(self) -> dict[str, str]:
        """What stands for each form of each secret, short ones apart."""
        return dict(self._masks)

    @property
    def short_masks(self) -> dict[str, str]:
        """The same of the short ones, other than words."""
        return {secret: mask for secret, (_, mask) in self._short.items() if not secret.isalpha()}

    def __bool__(self) -> bool:
        return bool(self._masks or self._short)

    def mask(self, value: Any) -> Any:
        """A text or JSON value with each secret replaced by its name."""
        return self._mask(value) if self else value

    def _mask(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret, mask in self._masks if len(value) >= _SHORTEST else ():
                if secret in value:
                    value = value.replace(secret, mask)
            for _, secret, mask in self._halves if "\n" in value or "\\n" in value else ():
                value = mask_wrapped(value, secret, mask)
            for half, secret, mask in self._halves if len(value) >= 2 * _SHORTEST else ():
                if half in value:
                    value = mask_clipped(value, half, secret, mask)
            for secret, (pattern, mask) in self._short.items():
                if secret in value:
                    value = pattern.sub(lambda found: found[1] + mask, value)  # noqa: B023
            return value
        if type(value) is int:  # as when a tool call's arguments were parsed
            return value if (masked := self._mask(str(value))) == str(value) else masked
        if isinstance(value, dict):
            return {self._mask(key): self._mask(item) for key, item in self.mask_fields(value).items()}
        return [self._mask(item) for item in value] if isinstance(value, list) else value

    def mask_fields(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        """Only the short secrets that their field's name gives away, as in {"pin": 4821}."""
        if not self._short:
            return fields
        texts = {name: str(item) for name, item in fields.items() if isinstance(item, str | int)}
        found = {name: text for name, text in texts.items() if text in self._short and is_secret_field(name)}
        return fields | {name: self._short[text][1] for name, text in found.items()} if found else fields


@lru_cache(maxsize=_MAX_NAMES)
def _is_secret_variable(name: str, value: str) -> bool:
    is_key = is_bearer(value) or bool(_HINTS_AT_ONE.search(name) and is_random(value))
    return is_key or looks_secret(name) or names_secret(name) or is_short_secret(name, value)


def _parts(secret: str) -> Iterator[str]:
    """What a program takes out of it: a credential in JSON, an address or a connection string, or one key of a list."""
    with suppress(ValueError, RecursionError):
        yield from (text for text, _ in field_secrets(json.loads(secret)))
    yield from (text for text, _ in command_secrets(secret.split(";")) if text not in STOCK_PASSWORDS)
    yield from filter(is_random, re.split(r"""[\s,;"'\[\]]+""", secret))
    # In a table of logins, as in {"ann": "Wombat#4412"} or app:X,ro:Y, only its shape tells a password.
    listed = re.findall(r'"((?:[^"\\]|\\.)*)"', secret) if secret.startswith(("{", "[")) else ()
    yield from filter(_LIKE_A_PASSWORD.fullmatch, [*listed, *re.findall(r"(?:^|[,; ])[\w.@-]+[:=]([^,;\s]+)", secret)])
    if login := _LOGIN.fullmatch(secret):
        yield from (password for password in login.groups() if password and password not in STOCK_PASSWORDS)
    # A webhook's key is in its path, which an HTTP client's error quotes without the host.
    for path in _URL_PATH.findall(secret):
        yield from (part for part in re.split(r"[/?&=#]", path) if is_random(part) or _UUID.search(part))


def _forms(secret: str) -> Iterator[str]:
    """As servers echo it: whole, without its scheme or cookie name, escaped, in another case, and in base64."""
    for part in {secret, *re.findall(r"(?:^\w+ +(?=\S+$)|(?:^|; *)[\w.-]+=(?!=))([^;]+)", secret)}:
        escaped = json.dumps(part)[1:-1]
        yield from (json.dumps(text, ensure_ascii=False)[1:-1] for text in (part, escaped))
        yield from (part, escaped, escaped.replace("/", r"\/"), quote(part, "", errors="replace"), unquote(part))
        yield from _as_html(part)
        yield from (part.upper(), part.lower()) if is_random(part) else ()
    if len(secret) >= _SHORTEST:
        # Base64 works in threes, so a secret reads in one of three ways, apart from its ends.
        data = secret.encode(errors="replace")
        yield from (b64encode(data[skip : len(data) - (len(data) - skip) % 3]).decode() for skip in range(3))


def _as_html(text: str) -> Iterator[str]:
    """Libraries differ in how they write quotation marks."""
    plain = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if plain != text or "'" in text or '"' in text:
        for single, double in product(("'", "&#x27;", "&#39;", "&#039;", "&apos;"), ('"', "&quot;", "&#34;")):
            yield plain.replace("'", single).replace('"', double)
