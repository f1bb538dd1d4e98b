"""Passwords and PINs under eight characters, which are masked only where they cannot be ordinary text."""

import re

SHORTEST_PIN = 4
_WORD = r"(?i:pass(?:word|wd|code)?|pwd|pin|token|secret|api[_-]?key)"
_NAME = re.compile(rf"(?:^|[_.-]|(?<=[a-z])(?=[A-Z])){_WORD}$|(?i:password)$")
_NO_SECRET = re.compile(r"(?i)true|false|none|null|[<\[].*|\S*\s.*")
"""A switch, or a model's own token such as `<eos>`."""
_BETWEEN = r"""(?i:(?: is| was| code| number)*+)[\s:=*`"'\\]{1,6}"""


def is_short_secret(name: str, value: str) -> bool:
    return SHORTEST_PIN <= len(value) < 8 and bool(_NAME.search(name)) and not _NO_SECRET.fullmatch(value)


def is_secret_field(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.search(name))


def pattern_of(secret: str, anywhere: bool = False) -> re.Pattern[str]:
    """`hunter2` is one anywhere, but by default `4821` or `tiger` only after a word such as PIN, which is group 1."""
    is_unlike_text = anywhere or (
        len(secret) > SHORTEST_PIN and re.search(r"[^\W\d_]", secret) and re.search(r"[\d!#$%&*@^]", secret)
    )
    before = r"(?<![\w-])" if is_unlike_text else rf"(?:(?<![a-z])|(?=[A-Z])){_WORD}{_BETWEEN}"
    return re.compile(rf"({before}){re.escape(secret)}(?![\w-]|\.\d)")
