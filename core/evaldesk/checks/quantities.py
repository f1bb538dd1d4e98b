"""Numbers and dates in a range. Text is read every way it could be meant, and the readings must agree."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evaldesk.checks.references import is_reference, tried_with
from evaldesk.checks.spec import Observed
from evaldesk.checks.values import NotJson, Picked, ValueCheck, as_json
from evaldesk.files.specs import BadKey
from evaldesk.records.text import clip, listed
from evaldesk.records.values import Json, as_text

_MONTH_NAMES = (
    *("january jan janvier janv", "february feb février fevrier févr", "march mar mars", "april apr avril avr"),
    *("may mai", "june jun juin", "july jul juillet juil", "august aug août aout", "september sep sept septembre"),
    *("october oct octobre", "november nov novembre", "december dec décembre decembre déc"),
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH, _DAY, _YEAR = rf"({'|'.join(_MONTHS)})\b\.?", r"(\d\d?)(?:st|nd|rd|th|er)?\b", r"(?:,?[ -](\d{4})\b)?"
_DATE = (
    r"(?i)(?<![\w.])(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}{_YEAR}|{_MONTH} {_DAY}{_YEAR})"
)
_FIRST_OF_DAYS = rf"(?<![\w.:/-]){_DAY}(?: ?[-–] ?| (?:to|and|au|et) )$"
_POWERS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "milliard": 9}
_NUMBER = r"""(?x)(?<![\d.,])(?<![A-Za-z])(?:(?<![\w)])([-−–]))?([$£€]|USD|EUR|GBP|CHF|CAD|)([-−–]?)
    (\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d))++(?:[.,]\d++)?|\d++(?:[.,]\d++)*+|\.\d++|(?=[¼-¾⅐-⅞]))
    (?:[ \u00a0\u202f-]?([¼-¾⅐-⅞]))?([eE][-+]?\d{1,3}\b)?(⁻?[⁰¹²³⁴-⁹]++|⁄\d++)?
    (?:(?i:\s?(thousand|[mb]illion|milliard|bn)s?|([kmb]))\b)?"""
_SPELLINGS = {
    ".": r"(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?",
    ",": r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?",
}
_DECIMAL_MARKS = 'decimal: "." or ","'

Reading = Decimal | date


def _bound(value: Json) -> Json:
    if isinstance(value, str) and not is_reference(value):
        for read in (float, lambda text: date.fromisoformat(text).isoformat()):
            try:
                value = read(value)
                break
            except ValueError:
                continue
        else:
            raise ValueError(f'"{clip(value)}" is neither a number such as 1234.5 nor a date such as 2026-03-04.')
    if type(value) not in (int, float, str) or str(value).lstrip("-") in ("nan", "inf"):
        raise ValueError(f"{clip(as_text(value))} is neither a number nor a date.")
    return value


def _try_number(value: Json) -> None:
    if isinstance(value, str):
        raise ValueError('"near" takes a number. For a date, use "min" and "max".')


Bound = Annotated[int | float | str, BeforeValidator(_bound)]
"""A number, a date as YYYY-MM-DD, or a reference to one."""


class InRange(ValueCheck):
    any_of = verbatim = ("min", "max", "near")
    min: Bound | None = None
    max: Bound | None = None
    near: Annotated[Bound | None, tried_with(_try_number)] = None
    tolerance: float = Field(0, ge=0)
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        bounds: list[Any] = [each for each in (self.min, self.max) if each is not None and not is_reference(each)]
        if len(bounds) == 2 and (isinstance(bounds[0], str) != isinstance(bounds[1], str) or bounds[0] > bounds[1]):
            raise BadKey("max", f"nothing lies between {self.min} and {self.max}.")
        return self

    def accepted(self) -> Iterable[str]:
        if self.near is None:
            return set(super().accepted()) - {"tolerance"}
        if self.min is None and self.max is None:
            return set(super().accepted()) - {"date_order"}
        return super().accepted()

    def test_value(self, picked: Picked) -> Observed:
        """Raises ValueError where the verdict depends on how the text is read."""
        value = picked.value
        if not (picked.typed or self.decimal):
            with suppress(NotJson):
                value = spelled if type(spelled := as_json(value)) in (int, float) else value
        of_dates = isinstance(self.min, str) or isinstance(self.max, str)
        noun, found = "date" if of_dates else "number", {}
        if of_dates:
            found = dict(_dates(as_text(value), self.date_order))
        elif type(value) in (int, float):
            found = {str(value): [Decimal(str(value))]}
        elif picked.typed:
            # Under negation too, "9000" must not slip past a bound. Null is only no number.
            return self.negate and value is not None, "which is not a number"
        else:
            found = dict(_numbers(as_text(value), self.decimal))
        if not found:
            return False, f"which holds no {noun}"
        verdicts = {text: {self._holds(each) for each in readings} or {False} for text, readings in found.items()}
        if text := next((text for text, its in verdicts.items() if len(its) > 1), None):
            advice = "date_order: dmy or mdy" if of_dates else 'an "extract"' if text[-1].isalpha() else _DECIMAL_MARKS
            raise ValueError(f"{clip(text)} could be {' or '.join(map(str, found[text]))}. Give the check {advice}.")
        names = listed([clip(text, 30) for text in found])
        if len(all_verdicts := set().union(*verdicts.values())) > 1:
            raise ValueError(f'only some of the {noun}s {names} are in range. Pick one with "extract" or "json_path".')
        return all_verdicts.pop(), "" if names == as_text(value) else f"which holds {names}"

    def _holds(self, reading: Reading) -> bool:
        if isinstance(reading, date):
            return str(self.min or date.min) <= reading.isoformat() <= str(self.max or date.max)
        return (
            (self.min is None or reading >= Decimal(str(self.min)))
            and (self.max is None or reading <= Decimal(str(self.max)))
            and (self.near is None or abs(reading - Decimal(str(self.near))) <= Decimal(str(self.tolerance)))
        )


def _numbers(text: str, decimal: str | None) -> Iterator[tuple[str, list[Reading]]]:
    for match in re.finditer(_NUMBER, text):
        minus, currency, late_minus, written, fraction, exponent, raised, word, letter = match.groups("")
        digits, sign = re.sub(r"[^\d.,]", "", written) or "0", "-" if minus or late_minus else ""
        marks = [mark for mark in decimal or ".," if re.fullmatch(_SPELLINGS[mark], digits)]
        if len(marks) > 1 and currency in ("$", "£"):
            marks = ["."]
        if not marks or raised:
            raise ValueError(f'{clip(match[0])} is not one number. Pick the number with "extract" or "json_path".')
        plain = {
            digits.replace(",", "") if mark == "." else digits.replace(".", "").replace(",", ".") for mark in marks
        }
        powers = [_POWERS.get((word or letter).lower(), 0)]
        if letter and not currency:  # 5m may be metres
            powers.insert(0, 0)
        part = Decimal(sign + str(unicodedata.numeric(fraction))) if fraction else None
        numbers = [Decimal(sign + each + exponent) for each in sorted(plain)]
        numbers = [number + part for number in numbers] if part else numbers
        yield match[0], [number * 10**power if power else number for number in numbers for power in powers]


def _dates(text: str, order: str | None) -> Iterator[tuple[str, list[Reading]]]:
    """A date that the calendar does not have, such as 30 February, has no reading."""
    for match in re.finditer(_DATE, text):
        parts = [int(part) if part.isdigit() else _MONTHS.get(part.casefold(), 0) for part in match.groups() if part]
        if len(parts) < 3:
            raise ValueError(f"{match[0].rstrip('.')} has no year, so it cannot be placed in a range.")
        first, second, last = parts
        year = last if last >= 100 else last + (2000 if last < 69 else 1900)
        orders = {"dmy": (year, second, first), "mdy": (year, first, second)}
        if match[1]:
            tries = [(first, second, last)]
        elif match[4]:
            tries = [orders[order]] if order else [*orders.values()]
        else:
            tries = [orders["dmy" if match[7] else "mdy"]]
        if match[7] and (span := re.search(_FIRST_OF_DAYS, text[max(0, match.start() - 12) : match.start()])):
            yield span[0] + match[0], _real([(year, second, int(span[1]))])
        yield match[0], _real(tries)


def _real(tries: list[tuple[int, int, int]]) -> list[Reading]:
    readings: list[Reading] = []
    for each in dict.fromkeys(tries):
        with suppress(ValueError):
            readings.append(date(*each))
    return readings
