"""promptfoo's assertions as checks. One that has no equal here raises ValueError, with the reason."""

import csv
import re

from evaldesk.files.fields import number_in
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.records.values import Json, as_text

CELL_PREFIX = "__expected"
_CELL = re.compile(r"(?P<type>[a-z][a-z0-9-]*)(?:\((?P<threshold>[\d.]+)\))?(?::(?P<value>.*))?", re.DOTALL)
_CELL_SPELLINGS = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_TYPES = re.compile(
    r"(not-)?(i?contains(-.+)?|is-.+|equals|regex|starts-with|levenshtein|word-count|latency|cost|python|javascript|ruby"
    r"|webhook|llm-rubric|g-eval|factuality|model-graded-.+|answer-relevance|context-.+|similar|classifier|moderation"
    r"|rouge-.|bleu|gleu|meteor|perplexity(-score)?|finish-reason|guardrails|select-best|max-score|pi|tool-call-f1"
    r"|conversation-relevance|(search|agent)-rubric|skill-used|trajectory|trace-.+)"
)
_REGEX_TOKEN = re.compile(r"\\.|\[(?:\\.|[^]])*]|\$", re.DOTALL)


def assertion_in(cell: str) -> dict[str, Json]:
    """From a spreadsheet's `TYPE: VALUE`. Text that names no type is to be equalled."""
    cell = cell.strip()
    if cell.startswith("file://"):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    found = _CELL.fullmatch(cell)
    if not found or not _TYPES.fullmatch(kind := _CELL_SPELLINGS.get(found["type"], found["type"])):
        return {"type": "equals", "value": cell}
    return {"type": kind, "value": (found["value"] or "").strip(), "threshold": found["threshold"]}


def check_of(assertion: Json) -> dict[str, Json]:
    if not isinstance(assertion, dict) or not isinstance(assertion.get("type"), str):
        raise ValueError('an assertion needs a "type"')
    kind = assertion["type"].removeprefix("not-")
    if assertion.get("transform"):
        raise ValueError(f'"{kind}" has a transform, which is code')
    check = _check(kind, assertion.get("value"), number_in(assertion.get("threshold")))
    check = check if kind == assertion["type"] else {"not": check}
    return check | {"name": assertion["metric"]} if assertion.get("metric") else check


def _check(kind: str, value: Json, threshold: float | None) -> dict[str, Json]:
    any_case = {"ignore_case": True} if kind.startswith("icontains") else {}
    match kind:
        case "equals":
            return (
                {"exactly": as_text(value)}
                if as_text(value) and not isinstance(value, dict | list)
                else {"equals": value}
            )
        case "contains" | "icontains":
            return {"contains": as_text(value), **any_case}
        case "contains-any" | "contains-all" | "icontains-any" | "icontains-all":
            texts = value if isinstance(value, list) else next(csv.reader([as_text(value)], skipinitialspace=True))
            return {f"contains_{kind[-3:]}": texts if texts is value else [text.strip() for text in texts], **any_case}
        case "starts-with":
            return {"starts_with": as_text(value)}
        case "regex":
            return {"regex": _regex(as_text(value))}
        case "levenshtein":
            return {"exactly": as_text(value), "max_edits": 5 if threshold is None else int(threshold)}
        case "word-count":
            return {"word_count": value}
        case "is-json":
            return {"json_schema": _schema(value)} if value else {"is_json": True}
        case "contains-json":
            return {"contains_json": _schema(value) if value else True}
        case "is-xml" if not value:
            return {"is_xml": True}
        case "latency" if threshold is not None:
            return {"max_latency": threshold / 1000}
        case "cost" if threshold is not None:
            return {"max_cost": threshold}
    raise ValueError(f'"{kind}" has no equal among the checks')


def _schema(value: Json) -> Json:
    return parse_yaml(value, "the schema") if isinstance(value, str) else value


def _regex(pattern: str) -> str:
    """In JavaScript `$` is the very end, and words and digits are ASCII."""
    tokens = _REGEX_TOKEN.findall(pattern)
    flags = "(?a)" if any(re.search(r"\\[wWbBdD]", token) for token in tokens) else ""
    return flags + _REGEX_TOKEN.sub(lambda token: r"\Z" if token[0] == "$" else token[0], pattern)
