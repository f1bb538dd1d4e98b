"""JSON Schema ignores a keyword that it does not know, so a misspelt one would let every output pass."""

from functools import lru_cache

from evaldesk.records.values import Json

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


def refuse_misspelt_keywords(schema: Json) -> None:
    """Raises ValueError."""
    if isinstance(schema, list):
        for each in schema:
            refuse_misspelt_keywords(each)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key in _HOLD_SCHEMAS:
                refuse_misspelt_keywords(value)
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                refuse_misspelt_keywords(list(value.values()))
            elif key not in _KEYWORDS and (meant := _nearest(key)):
                raise ValueError(f'the JSON Schema would ignore "{key}". Did you mean "{meant}"?')


@lru_cache(maxsize=256)
def _nearest(key: str) -> str | None:
    from difflib import get_close_matches

    found = [] if key.startswith("x-") else get_close_matches(key.lower(), _BY_LOWER_CASE, n=1, cutoff=0.8)
    return _BY_LOWER_CASE[found[0]] if found else None
