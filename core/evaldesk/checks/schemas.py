"""The check of a value against a JSON Schema."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated

from evaldesk.checks.references import tried_with
from evaldesk.checks.spec import Observed
from evaldesk.checks.values import Picked, ValueCheck, as_json, shown
from evaldesk.records.text import clip
from evaldesk.records.values import Json, dump, parse

if TYPE_CHECKING:
    import jsonschema_rs

_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_KEYWORDS = {
    *_HOLD_NAMED_SCHEMAS,
    *_HOLD_SCHEMAS,
    *("type", "enum", "const", "$ref", "$dynamicRef", "required", "dependentRequired", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties"),
}
"""Those that decide whether a value is valid. Others, such as `title` or a vendor's own, are left alone."""
_BY_LOWER_CASE = {keyword.lower(): keyword for keyword in _KEYWORDS} | {"min": "minimum", "max": "maximum"}


def _try_schema(schema: Json) -> None:
    if isinstance(schema, dict):
        _compiled_schema(dump(schema))
    elif not isinstance(schema, str):
        raise ValueError('"json_schema" is a schema, or the name of a file that holds one.')


class JsonSchema(ValueCheck):
    json_schema: Annotated[Json, tried_with(_try_schema)]
    """A schema, or the name of its file until the suite is loaded."""

    @cached_property
    def schema_text(self) -> str:
        return dump(self.json_schema)

    def test_value(self, picked: Picked) -> Observed:
        from jsonschema_rs import ValidationErrorKind

        if isinstance(self.json_schema, str):
            raise ValueError(f"{shown(self.json_schema)} is not a JSON Schema.")
        value = picked.value if picked.typed else as_json(picked.value)
        for error in _compiled_schema(self.schema_text).iter_errors(value):
            if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                raise ValueError("a pattern in the schema ran out of time. Simplify its nested repeats.")
            path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
            return False, f"where at ${path} {clip(error.message, 200)}"
        return True, ""


@lru_cache(maxsize=16_384)
def _compiled_schema(text: str) -> "jsonschema_rs.Validator":
    import jsonschema_rs

    _refuse_misspelt_keywords(schema := parse(text))
    try:
        return jsonschema_rs.validator_for(schema, offline=True, validate_formats=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = clip(str(error).partition("\n")[0], 200).rstrip(".")
        hint = " A $ref must point inside the schema: nothing is fetched." if '"$ref"' in text else ""
        raise ValueError(f"the JSON Schema is not valid: {problem}.{hint}") from None


def _refuse_misspelt_keywords(schema: Json) -> None:
    """JSON Schema ignores a keyword that it does not know, so a misspelt one would let every output pass."""
    if isinstance(schema, list):
        for each in schema:
            _refuse_misspelt_keywords(each)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key in _HOLD_SCHEMAS:
                _refuse_misspelt_keywords(value)
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                _refuse_misspelt_keywords(list(value.values()))
            elif key not in _KEYWORDS and (meant := _nearest(key)):
                raise ValueError(f'the JSON Schema would ignore "{key}". Did you mean "{meant}"?')


@lru_cache(maxsize=256)
def _nearest(key: str) -> str | None:
    from difflib import get_close_matches

    found = [] if key.startswith("x-") else get_close_matches(key.lower(), _BY_LOWER_CASE, n=1, cutoff=0.8)
    return _BY_LOWER_CASE[found[0]] if found else None
