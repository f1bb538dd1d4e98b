"""Telling a file of settings from one of records, whatever its syntax. Records may hold credentials too."""

import re
from collections import Counter

from evaldesk.redaction.credentials import credentials_in
from evaldesk.redaction.settings import is_file_of_secrets

_KEY = re.compile(
    r"""(?mx) (?<![\w.:/-]) (?: ["'](?P<quoted>[^"'\n]{1,80})["'] | (?P<bare>[A-Za-z_][\w.-]{0,80}+) )
    [ \t]*+ (?: = | :(?!//) )"""
)
_COMMENT = re.compile(r"(?m)^[ \t]*+(?:#|//).*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILE_WORD = re.compile(r"conf(?:ig(?:uration)?)?s?|settings?|env(?:ironment)?s?|\w*rc|(?:api)?keys?|passw(?:or)?ds?")
_SECRETS_WORD = re.compile(r"secrets?|credentials?|pgpass")
_SETTING_WORD = re.compile(
    r"""(?x)(?: api | apikey | key | token | secret | password | passwd | credential | auth | client | scope | expiry
    | host | hostname | port | url | uri | endpoint | dsn | domain | server | proxy | database | db | bucket | region
    | project | model | provider | deployment | engine | backend | version | temperature | timeout | retry | retries
    | command | arg | env | path | dir | file | filename | header | option | param | level | handler | format
    | formatter | class | driver | enabled | debug | max | min )s?"""
)
_LABELS = {"name", "id", "type", "user", "username", "default"}
"""Settings have these, and so do records."""
_ROWS = re.compile(r"""\A\s*\[\s*[\[{]|\]\s*,\s*\[|(?:^[^\n=:]+(?:[,;|\t][^\n,;|\t=:]+){2,}+(?:\n|\Z)){2}""", re.M)


def holds_only_settings(text: str, path: str) -> bool:
    """Or secrets. In doubt it is data, which withholds more."""
    if not is_file_of_secrets(text, path, bool(credentials_in(text, path.rpartition("/")[2]))):
        return False
    if re.fullmatch(r'[^\s,;|"]+', text.strip()):
        return True
    keys = Counter(key["quoted"] or key["bare"] for key in _KEY.finditer(_COMMENT.sub("", text)))
    unknown = [key for key in keys if key.lower() not in _LABELS and not _is_setting(key)]
    # A key that comes again is a table's column.
    if _ROWS.search(text) or any(keys[key] > 1 for key in unknown):
        return False
    return _is_named_so(path) or max(1, len(unknown)) <= sum(map(_is_setting, keys))


def _is_setting(key: str) -> bool:
    return any(map(_SETTING_WORD.fullmatch, _words(key)))


def _is_named_so(path: str) -> bool:
    """By whole words, unlike `turkey.json` or `secretaries.json`."""
    name = path.rpartition("/")[2]
    return any(_FILE_WORD.fullmatch(word) or _SECRETS_WORD.fullmatch(word) for word in _words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
