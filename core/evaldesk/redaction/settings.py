"""The values in a file of secrets. No list of names is complete, so each is a secret unless it is plainly a setting."""

import re
from collections.abc import Iterator

from evaldesk.redaction.credentials import is_env_file, is_value, unescaped
from evaldesk.redaction.everyday_words import is_everyday
from evaldesk.redaction.keys import is_random

_TOKEN = r"""(?:^|[ \t])\#.*
  | ^[ \t]*+(?:export[ ]+|-[ ]+)?(?P<name>[A-Za-z_][\w.-]*+)[ \t]*+(?:=|:(?!\S))
  | (?P<quote>["'])(?P<quoted>(?:(?!(?P=quote))[^\\]|\\.){0,8192}+)(?P=quote)(?P<is_name>[ \t]*+:)?"""
_BARE = r"""| ^\[.* | (?!-\s)(?P<bare>[^\s"'\[\]{},](?:(?![ \t]\#).)*+)"""
_QUOTING = (".json", ".py", ".js", ".mjs", ".ts")
_SETTINGS = (*_QUOTING, ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", "rc")
_NAMED_FOR_SETTINGS = re.compile(r"(?i)^\.|conf(?!identi|er|irm)|setting|env|key")
_COMMENT_WORDS = 3
_CHOICES = """
anthropic async auto azure bedrock console dark debug dev development disabled english json light local localhost
memory mysql ollama openai postgresql preview prod production redis sandbox sqlite staging strict trace verbose vertex
"""
_USUAL_CHOICES = frozenset(_CHOICES.split())
_MODELS = r"claude|gpt|o\d\b|gemini|gemma|llama|mistral|qwen|deepseek|text-embedding|[a-z]{1,2}\d+k_base"
_SETTING = re.compile(
    rf"""\W*
  | [-+v]?\d{{1,5}}(?:\.\d{{1,5}}){{0,3}}[a-z%]{{0,2}} | \d{{3,4}}000 | \d{{4}}-\d\d-\d\d
  | (?i:(?:[\w.-]+/)?(?:[a-z]+\.){{0,2}}(?:{_MODELS})[\w.:@-]*)
  | [a-z][a-z\d+]*://[\w.-]*+(?::\d+)?(?:[/._-](?:v\d\w{{0,7}}|[a-z]{{1,14}}|\d{{1,4}})?+)*+""",
    re.VERBOSE,
)
_NAMES_SETTING = re.compile(
    r"(?i)(?:^|[_.-])(?:model|deployment|region|version|timezone|tz|lang|locale|host|file|dir|path|tokenizer|encoding"
    r"|embeddings?|embedder|reranker|engine|provider|backend|device|dtype|format|algorithm|metric|mode|level|env|environment|stage)$"
)


def secret_values(text: str, path: str, has_credential: bool) -> dict[str, str]:
    """Each with its name. Empty if this is not a file of secrets."""
    if not (len(text.split()) == 1 or is_file_of_secrets(text, path, has_credential)):
        return {}
    if re.fullmatch(r"[A-Za-z]{6,7}", text.strip()):  # it is found as a quotation, which withholds more
        return {}
    values = _values(text, path.rpartition("/")[2])
    return {value: name or "file" for name, value in values if is_value(value) and not is_setting(name, value)}


def comments_in(text: str) -> dict[str, str]:
    """Those of `.env` that are longer than a heading. People note whose login it is there, and what it was before."""
    comments = (each.strip("# \t\r") for each in re.findall(r"(?m)(?:^|[ \t])#(.*)", text))
    return {each: "comment" for each in comments if len(each.split()) >= _COMMENT_WORDS}


def is_file_of_secrets(text: str, path: str, has_credential: bool) -> bool:
    """Or of settings. Unlike a table or JSON that merely has no spaces, it holds no data."""
    name = path.rpartition("/")[2]
    is_settings = name.endswith(_SETTINGS) and (has_credential or _NAMED_FOR_SETTINGS.search(name))
    is_secrets = is_env_file(name) or re.search(r"(?i)(?:secret|credential|passw|pgpass)[^/]*/?[^/]*$", path)
    return bool(is_settings or is_secrets or re.fullmatch(r'[^\s,"]+', text.strip()))


def _values(text: str, file_name: str) -> Iterator[tuple[str, str]]:
    name = ""
    for token in re.finditer(_TOKEN if file_name.endswith(_QUOTING) else _TOKEN + _BARE, text, re.VERBOSE | re.M):
        if token["name"] or token["is_name"]:
            name = token["name"] or (token["quoted"] if token["quoted"].isidentifier() else "")
        elif value := token["quoted"] or token.groupdict().get("bare"):
            yield name, value.strip()
            yield name, unescaped(value.strip())


def is_setting(name: str, value: str) -> bool:
    is_named_so = _NAMES_SETTING.search(name) and re.fullmatch(r"[\w./:~-]+", value)
    is_plain = _SETTING.fullmatch(value) or _is_common(value)
    return bool(is_named_so or is_plain) and not is_random(value)


def _is_common(value: str) -> bool:
    """Any other word may be a name or a password."""
    return all(word in _USUAL_CHOICES or is_everyday(word.encode()) for word in value.lower().split("_", 1))
