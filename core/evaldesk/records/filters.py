"""The one filter grammar, for `--only` and every search box: `refund group:adversarial !state:flaky`."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from fnmatch import translate

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import suggestion

_TERM = re.compile(r'(!?)(?:([A-Za-z][\w.-]*):(?!//)(?=\S))?(?:"([^"]*)"?|(\S+))')


@dataclass(frozen=True, slots=True)
class Term:
    field: str | None
    """None for a bare word or quoted phrase, which is searched for in the text."""
    value: str
    negated: bool
    pattern: re.Pattern[str]

    def holds(self, values: Iterable[str]) -> bool:
        find = self.pattern.search if self.field is None else self.pattern.fullmatch
        return any(map(find, values)) != self.negated


def parse_filter(text: str, fields: Collection[str]) -> list[Term]:
    """All terms must hold, in any letter case. A field's value may list choices with commas, and use `*`."""
    terms = []
    for found in _TERM.finditer(text):
        negated, field, quoted, word = found.groups()
        field, value = field and field.lower(), word or quoted
        if field and field not in fields and not field.isalpha():  # an id or an address, such as order_12:b
            field, value = None, found[0].removeprefix(negated)
        if field and field not in fields:
            raise EvaldeskError(f'"{field}:" is no filter here. {suggestion(field, fields)} Quote it to search for it.')
        if field and word:
            pattern = "|".join([re.escape(word), *map(translate, word.replace("[", "[[]").split(","))])
        else:
            pattern = re.escape(value)
        terms.append(Term(field, value, bool(negated), re.compile(pattern, re.IGNORECASE)))
    return terms


def fields_in(text: str) -> set[str]:
    return {found[2].lower() for found in _TERM.finditer(text) if found[2]}


def matches(terms: list[Term], values_of: Callable[[str | None], Iterable[str]]) -> bool:
    return all(term.holds(values_of(term.field)) for term in terms)
