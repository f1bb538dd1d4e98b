"""Tests of one value: the whole output, or a part that a check picked."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, NoReturn

from evaldesk.checks.patterns import compiled_schema, find_matches
from evaldesk.checks.quantities import in_range
from evaldesk.checks.spec import Check
from evaldesk.records.text import clip, counted, listed
from evaldesk.records.values import Json, as_text, dump

MAX_SIMILARITY_WORK = 10**10
"""The product of two texts' lengths; this much takes about a second."""

_TYPESET = {"\u00a0": " ", "\u202f": " ", "\u2011": "-", "’": "'"}

Finding = tuple[bool, str]
"""Whether a test holds, and what came."""


class NotJson(Exception):
    """The agent's fault, so it fails a check that needs JSON even if that check is negated."""


class Subject(NamedTuple):
    value: Json
    typed: bool
    """It came from inside JSON, where text is only text. Elsewhere text may spell a number or an object."""
    untyped_wish: bool
    """What is wanted came from `expected`, which in a spreadsheet is always text."""

    @property
    def text(self) -> str:
        return as_text(self.value)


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


def shown(value: Json) -> str:
    return f'"{clip(value, 200)}"' if isinstance(value, str) else clip(dump(value), 200)


def same(wanted: Json, found: Json, check: Check, untyped_wish: bool, subset: bool = False) -> bool:
    """Equality as JSON has it: `true` is not `1`, and `1` is `1.0`."""
    if isinstance(wanted, str):
        if isinstance(found, str):
            return _folded(wanted, check) == _folded(found, check)
        with suppress(NotJson):
            # YAML's 19.90 and True arrive as text, to keep their spelling. "19.9" can only have been quoted.
            spelled = as_json(wanted.lower() if wanted.isalpha() else wanted)
            if not isinstance(spelled, str) and (untyped_wish or dump(spelled) != wanted):
                return same(spelled, found, check, False, subset)
        return False
    if isinstance(wanted, dict) and isinstance(found, dict):
        keys_fit = wanted.keys() <= found.keys() if subset else wanted.keys() == found.keys()
        return keys_fit and all(same(wanted[key], found[key], check, untyped_wish, subset) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        pairs = zip(wanted, found, strict=False)
        return len(wanted) == len(found) and all(same(a, b, check, untyped_wish, subset) for a, b in pairs)
    return isinstance(wanted, bool) == isinstance(found, bool) and bool(wanted == found)


def _folded(text: str, check: Check) -> str:
    """Without the differences that no reader sees."""
    text = (text.casefold() if check.ignore_case else text).replace("\r\n", "\n")
    if text.isascii():
        return text
    for typeset, plain in _TYPESET.items():
        text = text.replace(typeset, plain)
    return unicodedata.normalize("NFC", text)


def _equals(check: Check, subject: Subject, wanted: Json) -> bool:
    found = subject.value
    if subject.typed:
        return same(wanted, found, check, subject.untyped_wish)
    if isinstance(wanted, str) and _folded(wanted.strip(), check) == _folded(subject.text.strip(), check):
        return True
    if isinstance(wanted, str) and isinstance(found, str) and not wanted.lstrip().startswith(("{", "[")):
        return False
    with suppress(NotJson):
        return same(wanted, as_json(found), check, isinstance(wanted, str) or subject.untyped_wish)
    return False


def _readings(subject: Subject) -> list[str]:
    """The text, and if it is JSON with escapes, its strings too: an escape must not hide a word."""
    text = subject.text
    if "\\" in text:
        with suppress(NotJson):
            return [text, *_strings(as_json(subject.value))]
    return [text]


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


def _contains(check: Check, subject: Subject, wanted: list[str], enough: Callable[[list[bool]], bool]) -> Finding:
    text = _folded("\0".join(_readings(subject)), check)
    present = [_folded(each, check) in text for each in wanted]
    holds = enough(present)
    if len(wanted) == 1:
        return holds, ""
    telling = [shown(each) for each, there in zip(wanted, present, strict=True) if there == holds]
    return holds, f"{'with' if holds else 'without'} {listed(telling)}"


def _regex(check: Check, subject: Subject) -> Finding:
    for text in _readings(subject):
        if found := find_matches(check.regex or "", text, check.ignore_case):
            return True, f"where {shown(found[0][0])} matches" if check.negate else ""
    return False, ""


def _similar(check: Check, subject: Subject) -> Finding:
    from rapidfuzz.distance import Indel

    wanted, found = (" ".join(_folded(text, check).split()) for text in (check.similar_to or "", subject.text))
    if len(wanted) * len(found) > MAX_SIMILARITY_WORK:
        raise ValueError("the texts are too long to compare: the limit is about 100,000 characters each.")
    similarity = round(Indel.normalized_similarity(wanted, found), 9)
    return similarity >= check.threshold, f"with a similarity of {similarity:.3f} against {check.threshold:g}"


def _length(check: Check, subject: Subject) -> Finding:
    value = subject.value if subject.typed else subject.text
    if not isinstance(value, str | list | dict):
        return False, "which has no length"
    length = len(value)
    holds = (check.min_length or 0) <= length and (check.max_length is None or length <= check.max_length)
    return holds, f"of {counted(length, 'character' if isinstance(value, str) else 'item')}"


def _range(check: Check, subject: Subject) -> Finding:
    value = subject.value
    if not subject.typed:
        with suppress(NotJson):
            value = spelled if type(spelled := as_json(value)) in (int, float) and not check.decimal else value
    return in_range(check, value, subject.typed)


def _schema(check: Check, subject: Subject) -> Finding:
    from jsonschema_rs import ValidationErrorKind

    if isinstance(check.json_schema, str):
        raise ValueError(f"{shown(check.json_schema)} is not a JSON Schema.")
    value = subject.value if subject.typed else as_json(subject.value)
    for error in compiled_schema(check.schema_text).iter_errors(value):
        if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
            raise ValueError("a pattern in the schema ran out of time. Simplify its nested repeats.")
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
        return False, f"where at ${path} {clip(error.message, 200)}"
    return True, ""


def _no_pii(check: Check, subject: Subject) -> Finding:
    from evaldesk.redaction.personal import NOUNS, kinds_in

    kinds = NOUNS.keys() - {"home"} if True in (check.no_pii or ()) else check.no_pii or ()
    found = [NOUNS[kind] for kind in kinds_in("\n".join(_readings(subject))) if kind in kinds]
    return not found, f"with {listed(found) or 'no personal data'}"


TESTS: dict[str, Callable[[Check, Subject], Finding]] = {
    "equals": lambda check, subject: (_equals(check, subject, check.equals), ""),
    "one_of": lambda check, subject: (any(_equals(check, subject, each) for each in check.one_of or ()), ""),
    "contains": lambda check, subject: _contains(check, subject, [check.contains or ""], all),
    "contains_any": lambda check, subject: _contains(check, subject, check.contains_any or [], any),
    "contains_all": lambda check, subject: _contains(check, subject, check.contains_all or [], all),
    "regex": _regex,
    "similar_to": _similar,
    **dict.fromkeys(("min", "max", "near"), _range),
    **dict.fromkeys(("min_length", "max_length"), _length),
    "json_schema": _schema,
    "no_pii": _no_pii,
}
"""Each adds a remark on what came. One that cannot be decided raises ValueError."""
