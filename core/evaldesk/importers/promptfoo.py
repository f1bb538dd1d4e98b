"""promptfoo's results as rows. Its configuration, which may hold keys, is never read."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from evaldesk.files.fields import reach
from evaldesk.files.tables import Table
from evaldesk.importers.foreign import ImportFile, ResultsFormat, SeveralRuns, ToolResults
from evaldesk.importers.verdicts import VerdictField
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip, counted
from evaldesk.records.values import Json, as_text, digest

_PROVIDER_ERROR = 2
_MODEL_GRADED = re.compile(r"rubric|model-graded|factuality|g-eval|relevance|context-")


def _recognises(file: ImportFile) -> bool:
    return bool(_results(file)) or {"evalId", "results"} <= file.document.keys()


def _results(file: ImportFile) -> list[Json]:
    document = file.document
    rows = (reach(document, "results.results") or document.get("results")) if document else file.table.rows
    match rows:
        case [{"prompt": dict(), "success": _, "vars": _}, *_]:
            return list(rows)
    return []


def _read(file: ImportFile) -> ToolResults:
    if not (results := _results(file)):
        raise EvaldeskError(f"{file.path} is a promptfoo file with no results in it.")
    chosen = sorted(_column(file.path, results, file.column), key=lambda result: result.get("testIdx", 0))
    rows, trials = list[Json](), Counter[str]()
    for result in chosen:
        row = _row(result, file.mask)
        rows.append(row | {"trial": trials[row["id"]]})
        trials[row["id"]] += 1
    unchecked = sum(row["success"] is True and not row["asserts"] for row in rows)
    own = {name: role for row in rows for name, role in row["roles"].items()}
    for row in rows:
        del row["roles"]
    assertions = [VerdictField(role, name, f"assertions.{name}", is_sparse=True) for name, role in own.items()]
    return ToolResults(
        Table(rows, lambda at: f"{file.path}, test {int(at[0]) + 1}"),
        [VerdictField("judge", "promptfoo", "success"), *assertions],
        notes=[f"promptfoo passed {counted(unchecked, 'row')} with no assertion on record."] if unchecked else [],
    )


FORMAT = ResultsFormat("promptfoo's results", _recognises, _read, has_columns=True)


def _column(path: Path, results: list[Json], wanted: str | None) -> list[Json]:
    found = defaultdict(list)
    for result in results:
        prompt = as_text(result["prompt"].get("label") or result["prompt"].get("display"))
        found[result.get("promptIdx", 0), _provider(result), prompt].append(result)
    keys = sorted(found)
    titles = {str(number): f"{key[1]} {key[2]}".strip() for number, key in enumerate(keys, 1)}
    matching = [number for number, title in titles.items() if (wanted or "").lower() in title.lower()]
    if wanted and wanted.isdecimal():
        matching = [wanted] if wanted in titles else []
    if len(matching) != 1:
        problem = f'"{wanted}" names {len(matching) or "none"} of them' if wanted else "a run is one of them"
        choices = "".join(f"\n  --column {number}  {clip(title, 100)}" for number, title in titles.items())
        raise SeveralRuns(f"{path} has {counted(len(keys), 'column')}, and {problem}. Choose:{choices}", len(keys))
    return found[keys[int(matching[0]) - 1]]


def _provider(result: Json) -> str:
    return as_text(reach(result, "provider.label") or reach(result, "provider.id"))


def _row(result: Json, mask: Callable[[str], str]) -> dict[str, Json]:
    test, response = result.get("testCase") or {}, result.get("response") or {}
    # promptfoo adds variables of its own, which change from run to run.
    given = {key: value for key, value in test.get("vars", result["vars"]).items() if not key.startswith("_")}
    metadata = test.get("metadata") or {}
    parts = reach(result, "gradingResult.componentResults") or []
    failed = [part for part in parts if not part["pass"]]
    unjudged = failed and all(reach(part, "metadata.graderError") for part in failed)
    asserts: dict[str, bool] = {}
    for part in parts:
        name = as_text(reach(part, "assertion.metric") or reach(part, "assertion.type"))
        asserts[name] = asserts.get(name, True) and part["pass"]
    errored = result.get("failureReason") == _PROVIDER_ERROR or response.get("error") or not response
    return {
        "id": as_text(metadata.get("id")) or case_id(given, test, mask),
        "input": next(iter(given.values())) if len(given) == 1 else given,
        "group": metadata.get("group") or metadata.get("category"),
        "description": test.get("description"),
        "vars": given,
        "metadata": metadata,
        "output": response.get("output"),
        "model": _provider(result),
        "latency_ms": None if response.get("cached") else result.get("latencyMs"),
        "cost": result.get("cost", response.get("cost")),
        "input_tokens": reach(response, "tokenUsage.prompt"),
        "output_tokens": reach(response, "tokenUsage.completion"),
        "outage": errored and (result.get("error") or response.get("error") or "promptfoo got no response."),
        "success": None if unjudged and not result["success"] else result["success"],
        "success_reason": "\n".join(as_text(part.get("reason")) for part in failed) or result.get("error"),
        "score": result.get("score"),
        "asserts": asserts,
        **_assertions(parts if _each_counts(test, parts) else []),
    }


def _each_counts(test: dict[str, Json], parts: list[Json]) -> bool:
    """Under a threshold, a test can pass although an assertion failed."""
    in_sets = any(reach(part, "metadata.assertionSet.threshold") is not None for part in parts)
    return test.get("threshold") is None and not test.get("assertScoringFunction") and not in_sets


def _assertions(parts: list[Json]) -> dict[str, Json]:
    """Each one's verdict and reason, and whether a model gave it. A test's second `contains` is `contains-2`."""
    verdicts: dict[str, Json] = {}
    roles, seen = {}, Counter[str]()
    for part in parts:
        if not (kind := as_text(reach(part, "assertion.type"))) or part.get("componentResults"):
            continue
        name = re.sub(r"[^\w-]+", "-", as_text(reach(part, "assertion.metric"))).strip("-") or re.sub(r"\W", "-", kind)
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name}-{seen[name]}"
        verdicts[name] = "error" if reach(part, "metadata.graderError") else part["pass"]
        verdicts[f"{name}_reason"] = None if part["pass"] else part.get("reason")
        roles[name] = "judge" if _MODEL_GRADED.search(kind) else "check"
    return {"assertions": verdicts, "roles": roles}


def case_id(given: dict[str, Json], test: dict[str, Json], mask: Callable[[str], str] = str) -> str:
    """Made from the variables, since row numbers and promptfoo's own ids change between runs."""
    starts = " ".join(mask(as_text(given[key]))[:80] for key in sorted(given))
    words = "".join(c if c.isalnum() else " " for c in starts)
    identity = given or [test.get("description"), test.get("assert")]
    return "-".join([*words.lower()[:28].split(), digest(identity, 8)])
