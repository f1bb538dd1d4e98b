"""YAML that reads back as exactly the values that it was written from."""

import re

import yaml

from evaldesk.records.values import Json, encodable

_NEEDS_QUOTES = re.compile(r"[-+.\deE]+|[“„‘].*")
"""A plain 1e3 would be read back as a number, and curly quotes as a mistake."""


def as_yaml(value: Json) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


class _Dumper(yaml.SafeDumper):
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


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(float, _Dumper.represent_number)
