"""A check, as users write it."""

from typing import Any, Self

from pydantic import Field, model_validator

from evaldesk.records.cases import Scorer, scorer_id
from evaldesk.records.text import clip
from evaldesk.records.values import Json, digest, dump
from evaldesk.suite.validation import BadKey, Spec, Text

EXTERNAL = "external"
"""The version of a scorer whose verdicts are imported."""

# The first of these that a check has is its kind; the keys beside each kind may refine it.
KINDS: dict[str, set[str]] = {
    "json_path": {"exists", "equals", "one_of", "min", "max"},
    "equals": set(),
    "contains": set(),
    "regex": set(),
    "is_json": set(),
    "max_length": set(),
    "external": set(),
}
_ON_ANY_KIND = {"name", "negate", "invariant"}


class Check(Spec):
    name: Text | None = Field(None, pattern=r"^[^@\n]+$")
    negate: bool = False
    invariant: bool = False

    equals: Json = None
    contains: Text | None = None
    regex: Text | None = None
    is_json: bool | None = None
    max_length: int | None = Field(None, ge=0)
    json_path: str | None = None
    exists: bool | None = None
    one_of: list[Json] | None = None
    min: float | None = None
    max: float | None = None
    external: str | None = None
    """The field of imported rows that holds this check's verdict."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("not"), dict):
            return {**{key: value for key, value in data.items() if key != "not"}, **data["not"], "negate": True}
        return data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not self.model_fields_set & KINDS.keys():
            raise ValueError(f"a check needs one of {', '.join(KINDS)}.")
        for key in self.model_fields_set - _ON_ANY_KIND - KINDS[self.kind] - {self.kind}:
            raise BadKey(key, f'"{key}" does not go with "{self.kind}". Make it a check of its own.')
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if kind in self.model_fields_set)

    def scorer(self) -> Scorer:
        settings = self.model_dump(mode="json", exclude_unset=True, exclude=_ON_ANY_KIND)
        words = " ".join(key if value is True else f"{key} {clip(dump(value), 60)}" for key, value in settings.items())
        definition = settings | ({"negate": True} if self.negate else {})
        name = self.name or self.external or ("not_" * self.negate + self.kind)
        version = EXTERNAL if self.external else digest(definition, 8)
        title = self.name or self.external or ("not " * self.negate + words)
        return Scorer(scorer_id("check", name, version), title, definition)
