"""A check, as users write it."""

from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from evaldesk.checks.patterns import compiled_path, compiled_regex, compiled_schema
from evaldesk.checks.references import has_reference, is_reference, resolve
from evaldesk.files.specs import BadKey, Many, Spec, Text, explain
from evaldesk.records.scorers import EXTERNAL, Scorer, ScorerId
from evaldesk.records.text import clip
from evaldesk.records.values import Json, as_text, digest, dump

# Each test, with the keys that may refine it.
VALUE_TESTS: dict[str, set[str]] = {
    **{test: {"ignore_case"} for test in ("equals", "one_of", "contains", "contains_any", "contains_all", "regex")},
    "similar_to": {"ignore_case", "threshold"},
    **{test: {"decimal", "date_order"} for test in ("min", "max")},
    "near": {"decimal", "tolerance"},
    **{test: set() for test in ("min_length", "max_length", "json_schema", "no_pii")},
}
"""These look at the output, or at the parts of it that `json_path` or `extract` picks. A check may have several."""
KINDS: dict[str, set[str]] = {
    "json_path": {"exists"},
    "extract": {"ignore_case"},
    "is_json": set(),
    "tool_called": {"arguments", "times"},
    "tool_order": set(),
    "tool_count": set(),
    "max_latency": set(),
    "max_cost": set(),
    "python": {"arguments", "sources", "timeout"},
    "external": set(),
    **VALUE_TESTS,
}
"""The first of these that a check has is its kind."""

_TAKE_VALUE_TESTS = {"json_path", "extract", *VALUE_TESTS}
_ON_ANY_KIND = {"name", "negate", "invariant"}
_NOT_BESIDE_NOT = {"negate", *KINDS} - {"json_path", "extract"}
_RESOLVED = "resolved"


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


Bound = Annotated[int | float | str, BeforeValidator(_bound)]
"""A number, a date as YYYY-MM-DD, or a reference to one."""
Count = Annotated[int, Field(ge=0)]


class CountRange(Spec):
    min: Count = 0
    max: Count | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, bool):
            raise ValueError("a count is a number, or a range such as {min: 1, max: 3}.")
        return data if isinstance(data, dict) else {"min": data, "max": data}

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (self.max is None and not self.min) or (self.max is not None and self.max < self.min):
            raise ValueError('a count needs a "max" that is at least its "min", or a "min" above 0.')
        return self


class Check(Spec):
    name: Text | None = None
    negate: bool = False
    invariant: bool = False

    json_path: str | None = None
    exists: bool | None = None
    extract: Text | None = None

    equals: Json = None
    one_of: Many[Json] | None = None
    contains: Text | None = None
    contains_any: Many[Text] | None = None
    contains_all: Many[Text] | None = None
    regex: Text | None = None
    ignore_case: bool = False
    similar_to: Text | None = None
    threshold: float = Field(0.8, gt=0, le=1)
    min: Bound | None = None
    max: Bound | None = None
    near: Bound | None = None
    tolerance: float = Field(0, ge=0)
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    json_schema: Json = None
    """A schema, or the name of its file until the suite is loaded."""
    no_pii: Many[Literal[True, "card", "iban", "email", "phone", "key", "home"]] | None = None

    is_json: bool | None = None
    tool_called: Text | None = None
    arguments: Json = None
    times: CountRange | None = None
    tool_order: Many[Text] | None = None
    tool_count: CountRange | None = None
    max_latency: float | None = Field(None, gt=0)
    max_cost: float | None = Field(None, ge=0)
    python: str | None = None
    sources: Many[str] | None = None
    timeout: float = Field(60, gt=0)
    external: str | None = None
    """The field of imported rows that holds this check's verdict."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError(f"a check is a mapping such as {{contains: refund}}, not {clip(dump(data))}.")
        if "not" in data:
            inner, outer = cls.expand(data["not"]), {key: value for key, value in data.items() if key != "not"}
            if key := next((key for key in outer if key in inner or key in _NOT_BESIDE_NOT), None):
                raise BadKey(key, f'"{key}" beside "not" could be read two ways. Make it a check of its own.')
            if isinstance(inner.get("negate"), str):
                raise BadKey("not", 'give "not" or "negate", not both.')
            data = outer | inner | {"negate": not inner.get("negate")}
        for key, value in data.items():
            if key in cls.__pydantic_fields__ and _is_empty(key, value):
                hint = "To expect null, write one_of: [null]." if key == "equals" else "Give it a value, or remove it."
                raise BadKey(key, f'"{key}" is empty. {hint} Text that starts with # needs quotes.')
        if data.get("no_pii") is False:
            raise BadKey("no_pii", '"no_pii: false" checks nothing. Remove it, or write no_pii: true.')
        return data

    @model_validator(mode="after")
    def _coherent(self, info: ValidationInfo) -> Self:
        given = self.model_fields_set
        if given.isdisjoint(KINDS):
            raise ValueError(f"a check needs one of {', '.join(KINDS)}.")
        if len(given) > 1:
            self._refuse_strays()
        if self.name and not (self.name.isprintable() and "@" not in self.name):
            raise BadKey("name", 'a check\'s name is one line, without "@".')
        for key in given:
            value = getattr(self, key)
            try:
                if info.context == _RESOLVED or not (has_reference(value) and is_reference(value)):
                    self._try(key, value)
            except ValueError as error:
                raise BadKey(key, str(error)) from None
        return self

    def _refuse_strays(self) -> None:
        tests = self.tests if self.kind in _TAKE_VALUE_TESTS and self.exists is not False else []
        allowed = _ON_ANY_KIND.union([self.kind], tests, *(KINDS[key] for key in [self.kind, *tests]))
        if key := min(self.model_fields_set - allowed, default=None):
            raise BadKey(key, f'"{key}" does not go with "{self.kind}" here. Remove it, or make it a check of its own.')
        bounds: list[Any] = [each for each in (self.min, self.max) if each is not None and not is_reference(each)]
        if len(bounds) == 2 and (isinstance(bounds[0], str) != isinstance(bounds[1], str) or bounds[0] > bounds[1]):
            raise BadKey("max", f"nothing lies between {self.min} and {self.max}.")

    def _try(self, key: str, value: Json) -> None:
        """Raise now what would otherwise go wrong on every sample."""
        match key:
            case "regex" | "extract":
                if "\b" in value:
                    raise ValueError(r"in double quotes, \b is a backspace. Use 'single quotes', or in JSON write \\b.")
                compiled_regex(value, self.ignore_case)
            case "json_path":
                compiled_path(value)
            case "json_schema" if not isinstance(value, str):
                if not isinstance(value, dict):
                    raise ValueError('"json_schema" is a schema, or the name of a file that holds one.')
                compiled_schema(self.schema_text)
            case "arguments" if not isinstance(value, dict):
                raise ValueError('"arguments" is a mapping of names to values.')
            case "near" if isinstance(value, str):
                raise ValueError('"near" takes a number. For a date, use "min" and "max".')
            case "python" if not (value.rpartition(":")[0] and value.rpartition(":")[2].isidentifier()):
                raise ValueError(f'"{value}" must name a file or module and a function, as in checks.py:is_valid.')

    @cached_property
    def kind(self) -> str:
        given = self.model_fields_set
        return next(iter(given)) if len(given) == 1 else next(kind for kind in KINDS if kind in given)

    @cached_property
    def tests(self) -> list[str]:
        return [test for test in VALUE_TESTS if test in self.model_fields_set]

    @cached_property
    def settings(self) -> dict[str, Json]:
        """What is checked, in an order that reads well."""
        written = self.model_dump(exclude_defaults=True, exclude=_ON_ANY_KIND)
        return {self.kind: written[self.kind]} | written

    @cached_property
    def depends_on(self) -> dict[str, Json]:
        """Whatever else makes its version, such as hashes of its function's files. Loading fills it in."""
        return {}

    @cached_property
    def schema_text(self) -> str:
        return dump(self.json_schema)

    @cached_property
    def refers(self) -> bool:
        return has_reference(self.settings)

    def for_case(self, expected: Json) -> Self:
        """With references filled in. Raises ValueError if the expected value is missing or does not fit."""
        if not self.refers:
            return self
        try:
            filled = resolve(self.settings, expected) | {"negate": self.negate}
            return self.model_validate(filled, context=_RESOLVED)
        except ValidationError as error:
            raise ValueError(str(explain(error, lambda _: 'with the case\'s "expected" filled in'))) from None

    def words(self, length: int = 60) -> str:
        words = " ".join(_words(key, value, length) for key, value in self.settings.items())
        return f"not {words}" if self.negate else words

    def scorer(self) -> Scorer:
        definition = self.settings | ({"negate": True} if self.negate else {}) | self.depends_on
        kind = self.python.rpartition(":")[2] if self.python else self.kind
        name = self.name or self.external or (f"not_{kind}" if self.negate else kind)
        # Twelve digits, since 100,000 cases with a check each would make two of eight collide.
        version = EXTERNAL if self.external else digest(definition, 12)
        return Scorer(ScorerId("check", name, version), self.name or self.external or self.words(), definition)


def _is_empty(key: str, value: Json) -> bool:
    if value is None or key == "equals":
        return value is None
    if isinstance(value, list):
        return not value or (key != "one_of" and (None in value or "" in value))
    return value in ("", {})


def _words(key: str, value: Json, length: int) -> str:
    if (value is True and key != "equals") or (key == "no_pii" and True in value):
        return key
    if key in ("times", "tool_count"):
        low, high = value.get("min", 0), value.get("max")
        if high is None:
            return f"{key} {low} or more"
        return f"{key} {low}" if low == high else f"{key} {low} to {high}"
    is_code = key in ("json_path", "regex", "extract", "python", "min", "max") or is_reference(value)
    return f"{key} {clip(as_text(value) if is_code else dump(value), length)}"
