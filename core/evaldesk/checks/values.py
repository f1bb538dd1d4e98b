"""Checks of one value: the whole output, or each part of it that was picked."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, NoReturn, cast

from evaldesk.checks.spec import Check, Observed
from evaldesk.records.samples import Answer
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text, dump

_TYPESET = {"\u00a0": " ", "\u202f": " ", "\u2011": "-", "’": "'"}


class NotJson(Exception):
    """The agent's fault, so it fails a check that needs JSON even if that check is negated."""


class Picked(NamedTuple):
    value: Json
    typed: bool = False
    """It came from inside JSON, where text is only text. Elsewhere text may spell a number or an object."""

    @property
    def text(self) -> str:
        return as_text(self.value)

    def texts(self) -> list[str]:
        """The text, and if it is JSON with escapes, its strings too: an escape must not hide a word."""
        text = self.text
        if "\\" in text:
            with suppress(NotJson):
                return [text, *_strings(as_json(self.value))]
        return [text]


class ValueCheck(Check):
    """Several may share one mapping, and must then all hold. The first picks the values."""

    reads_output = True

    def pick(self, output: Json) -> list[Picked]:
        return [Picked(output)]

    def wants_nothing(self) -> bool:
        """Whether it holds just when nothing is picked."""
        return False

    def asks_for_empty(self, output: Json) -> bool:
        """Whether it says that a list must be empty, and the output has that list."""
        return False

    def test_value(self, picked: Picked) -> Observed:
        """Its text is a remark that follows the value. Raises ValueError if it cannot be decided."""
        raise NotImplementedError

    def test(self, answer: Answer) -> Observed:
        """Every picked value must pass; if the check is negated, none may."""
        if not (values := self.pick(answer.output)):
            return self.wants_nothing(), f"nothing there, in {self._shown(answer.output)}"
        return self._test_values(values, [self, *self.others])

    def test_earlier(self, said: str) -> Observed:
        if self.negate:
            return self.test(Answer(said))
        # What else shares a mapping with `no_pii` is asked of the output alone.
        return self._test_values(self.pick(said), [each for each in (self, *self.others) if each.private])

    def _test_values(self, values: list[Picked], checks: list[Check]) -> Observed:
        for picked in values:
            for check in checks:
                holds, remark = cast(ValueCheck, check).test_value(picked)
                if not holds:
                    break
            if holds == self.negate:
                return holds, " ".join(filter(None, [self._shown(picked.value), remark]))
        return not self.negate, ""

    def _shown(self, value: Json) -> str:
        return "an output" if self.is_private else shown(value)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


_strictly = lru_cache(maxsize=8)(json.JSONDecoder(parse_constant=_refuse).decode)


def as_json(output: Json) -> Json:
    if output is None:
        raise NotJson("no output")
    try:
        return _strictly(output) if isinstance(output, str) else output
    except ValueError as error:
        raise NotJson(f"{shown(output)}, which is not JSON ({error})") from None


def spelled(value: Json) -> Json:
    """What a text spells, if it is JSON, as a spreadsheet's cell may be."""
    with suppress(NotJson):
        return as_json(value)
    return value


def shown(value: Json) -> str:
    return f'"{clip(value, 200)}"' if isinstance(value, str) else clip(dump(value), 200)


def same(wanted: Json, found: Json, ignore_case: bool, untyped: bool, subset: bool = False) -> bool:
    """Equality as JSON has it: `true` is not `1`, and `1` is `1.0`. If `untyped`, a wanted text may spell any value."""
    if isinstance(wanted, str):
        if isinstance(found, str):
            return folded(wanted, ignore_case) == folded(found, ignore_case)
        with suppress(NotJson):
            # YAML's 19.90 and True arrive as text, to keep their spelling. "19.9" can only have been quoted.
            value = as_json(wanted.lower() if wanted.isalpha() else wanted)
            if not isinstance(value, str) and (untyped or dump(value) != wanted):
                return same(value, found, ignore_case, False, subset)
        return False
    if isinstance(wanted, dict) and isinstance(found, dict):
        keys_fit = wanted.keys() <= found.keys() if subset else wanted.keys() == found.keys()
        return keys_fit and all(same(wanted[key], found[key], ignore_case, untyped, subset) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        pairs = zip(wanted, found, strict=False)
        return len(wanted) == len(found) and all(same(a, b, ignore_case, untyped, subset) for a, b in pairs)
    return isinstance(wanted, bool) == isinstance(found, bool) and bool(wanted == found)


def folded(text: str, ignore_case: bool) -> str:
    """Without the differences that no reader sees."""
    text = (text.casefold() if ignore_case else text).replace("\r\n", "\n")
    if text.isascii():
        return text
    for typeset, plain in _TYPESET.items():
        text = text.replace(typeset, plain)
    return unicodedata.normalize("NFC", text)


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
