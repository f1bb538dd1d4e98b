"""What every check has. Each kind of check is a subclass, listed in `registry.py`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field

from evaldesk.checks.references import has_reference, is_reference
from evaldesk.files.specs import Spec, Text
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import Scorer, ScorerId
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text, digest, dump

Count = Annotated[int, Field(ge=0)]
Observed = tuple[bool, str]
"""Whether a check holds, before any negation, and what came."""


class Check(Spec):
    """A subclass's fields are its settings. Those that differ from their defaults make its version and title."""

    any_of: ClassVar[tuple[str, ...]] = ()
    """The settings that ask for this check, if it has no required one."""
    verbatim: ClassVar[tuple[str, ...]] = ()
    """The settings that a title shows without quotes."""

    name: Text | None = Field(None, exclude=True)
    negate: bool = Field(False, exclude=True)
    invariant: bool = Field(False, exclude=True)

    # Reading fills these in.
    kind: str = Field("", exclude=True)
    others: tuple["Check", ...] = Field((), exclude=True)
    """Written in the same mapping, as in {json_path: $.total, min: 1}."""
    from_expected: bool = Field(False, exclude=True)
    """Its references have been filled in from `expected`, which in a spreadsheet is always text."""

    def test(self, answer: Answer) -> Observed:
        """Raises ValueError if it cannot be decided."""
        raise NotImplementedError

    def accepted(self) -> Iterable[str]:
        """The settings that may be written with it."""
        return self.__pydantic_fields__

    @cached_property
    def settings(self) -> dict[str, Json]:
        """What is checked, in an order that reads well."""
        written = merged([each.model_dump(exclude_defaults=True) for each in (self, *self.others)])
        return {self.kind: written[self.kind]} | written

    @cached_property
    def depends_on(self) -> dict[str, Json]:
        """Whatever else makes its version, such as hashes of its function's files. Loading fills it in."""
        return {}

    @cached_property
    def refers(self) -> bool:
        return has_reference(self.settings)

    def words(self, length: int = 60) -> str:
        words = ["not"] if self.negate else []
        for key, value in self.settings.items():
            for each in (self, *self.others):
                if key in each.__pydantic_fields__:
                    words.append(each.describe(key, value, length))
                    break
        return " ".join(words)

    def describe(self, key: str, value: Json, length: int) -> str:
        if value is True and key != "equals":
            return key
        return f"{key} {clip(as_text(value) if key in self.verbatim or is_reference(value) else dump(value), length)}"

    def default_name(self) -> str:
        return self.kind

    def scorer(self) -> Scorer:
        definition = self.settings | ({"negate": True} if self.negate else {}) | self.depends_on
        name = self.name or (f"not_{self.default_name()}" if self.negate else self.default_name())
        # Twelve digits, since 100,000 cases with a check each would make two of eight collide.
        return Scorer(ScorerId("check", name, digest(definition, 12)), self.name or self.words(), definition)


def merged(mappings: Iterable[dict[str, Json]]) -> dict[str, Json]:
    """A key that several have stands where the last has it, so `ignore_case` follows all that it refines."""
    whole: dict[str, Json] = {}
    for mapping in mappings:
        for key, value in mapping.items():
            whole.pop(key, None)
            whole[key] = value
    return whole
