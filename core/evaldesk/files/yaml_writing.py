"""YAML that reads back as exactly the values that it was written from."""

import re

import yaml

from evaldesk.records.values import Json, encodable

_NEEDS_QUOTES = re.compile(r"[-+.\deE]+|[“„‘].*")
"""A plain 1e3 would be read back as a number, and curly quotes as a mistake."""


def as_yaml(value: Json) -> str:
    # libyaml is several times faster, but writes an emoji as an escape.
    text = _written(value, _FastDumper)
    return _written(value, _Dumper) if "\\U" in text else text


def as_quoted_yaml(text: str) -> str:
    """On one line, so that it can stand wherever a value can."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=1 << 30).removesuffix("\n")


def _written(value: Json, dumper: type) -> str:
    return yaml.dump(value, Dumper=dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


class _Representer(yaml.representer.SafeRepresenter):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        if not text.replace("\n", "").isprintable() or text.endswith("\n\n") or text.isspace():
            style: str | None = '"'
        else:
            style = "|" if "\n" in text else "'" if _NEEDS_QUOTES.fullmatch(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", encodable(text), style)

    def represent_number(self, number: float) -> yaml.Node:
        return self.represent_int(int(number)) if number.is_integer() else self.represent_float(number)


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(float, _Representer.represent_number)


class _Dumper(_Representer, yaml.SafeDumper):
    pass


class _FastDumper(_Representer, yaml.CSafeDumper):
    pass
