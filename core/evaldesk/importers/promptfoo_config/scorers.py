"""A test's assertions as checks and rubrics. One that is lost becomes a `todo`, which cannot pass."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from evaldesk.checks.registry import read_check
from evaldesk.files.fields import number_in
from evaldesk.importers.promptfoo_config.nunjucks import filled
from evaldesk.importers.promptfoo_config.parts import DOCUMENTS, FILE, Omission, Part, file_text, python_function
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, as_text, digest, map_texts
from evaldesk.suite.assertions import check_of

BRIDGE = "promptfoo_bridge.py"
_MEETS = "the output meets this requirement: {}"
_FACTUAL = "the output agrees with this reference, though it may say more or less: {}"
_CLAIMS = {
    **dict.fromkeys(("llm-rubric", "model-graded-closedqa", "g-eval"), _MEETS),
    **dict.fromkeys(("factuality", "model-graded-factuality"), _FACTUAL),
    "answer-relevance": "the output is about what the input asks",
    "context-faithfulness": "the context in the input supports every claim of the output",
    "context-relevance": "the context in the input is relevant to its query",
    "context-recall": "the context in the input supports this statement: {}",
}
_SCALE = {1: "Not at all", 2: "A little", 3: "About half", 4: "Mostly", 5: "Fully"}
_READ = {"type", "value", "threshold", "weight", "metric", "config", "provider", "description"}


@dataclass(slots=True)
class Scorers:
    """Of one case, or of all."""

    folder: Path
    """The suite's."""
    checks: list[dict[str, Json]] = field(default_factory=list)
    rubrics: dict[str, dict[str, Json]] = field(default_factory=dict)
    judges: list[Part] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)

    def add(self, assertions: Iterable[Part], variables: dict[str, Json]) -> None:
        for assertion in assertions:
            try:
                self._add(assertion, variables)
            except (ValueError, EvaldeskError) as error:
                self.lose(assertion.omission(error))

    def lose(self, omission: Omission) -> None:
        self.omissions.append(omission)
        self.checks.append({"todo": f"{Path(omission.where).name}: {omission.what}"})

    def _add(self, assertion: Part, variables: dict[str, Json]) -> None:
        written = as_text(assertion["type"].value)
        kind, threshold = written.removeprefix("not-"), number_in(assertion["threshold"].value)
        if number_in(assertion["weight"].value) == 0:
            self.omissions.append(assertion.omission("an assertion of weight 0 cannot fail, so it is left out"))
        elif written == "assert-set" and threshold in (None, 1):
            self.add(assertion["assert"].each(), variables)
        elif written == "assert-set":
            raise ValueError("a set that passes on some of its assertions has no equal here")
        elif unread := [key for key in assertion.keys if key not in _READ]:
            raise ValueError(f'the "{unread[0]}" of "{written}" has no equal here')
        elif kind in _CLAIMS:
            rubric = _rubric(kind, _value(assertion["value"], variables), threshold, is_negated=kind != written)
            name = re.sub(r"\W+", "-", as_text(assertion["metric"].value) or kind).strip("-").lower()
            self.rubrics[f"{name or kind}-{digest(rubric, 6)}"] = rubric
            self.judges += assertion["provider"].each()
        else:
            if kind == "python":
                check = self._python(assertion, variables, threshold, is_negated=kind != written)
            else:
                check = check_of(
                    assertion.value and {**assertion.value, "value": _value(assertion["value"], variables)}
                )
            read_check(check, lambda _: f'"{written}"')
            self.checks.append(check)

    def _python(
        self, assertion: Part, variables: dict[str, Json], threshold: float | None, is_negated: bool
    ) -> dict[str, Json]:
        code = as_text(assertion["value"].value)
        check = {"name": assertion["metric"].value or assertion["type"].value, "python": f"{BRIDGE}:check"}
        settings = {"threshold": threshold, "negate": is_negated or None, "config": assertion["config"].value}
        settings = {key: value for key, value in settings.items() if value is not None}
        if not code.startswith(FILE):
            return check | {"arguments": {"code": filled(code, variables), **settings}}
        name, function = python_function(code, "get_assert") or ("", "")
        if not assertion.path(name).is_file():
            raise ValueError(f"{code} is not a Python file here")
        file = relative(assertion.path(name), self.folder)
        return check | {"arguments": {"file": file, "function": function, **settings}, "sources": [file]}


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def _value(part: Part, variables: dict[str, Json]) -> Json:
    def text(written: str) -> Json:
        return file_text(part, written) if written.startswith(FILE) else filled(written, variables)

    if isinstance(part.value, str) and part.value.startswith(FILE) and part.value.endswith(DOCUMENTS):
        return part.opened().value
    return part.value if isinstance(part.value, dict) else map_texts(part.value, text)


def _rubric(kind: str, value: Json, threshold: float | None, is_negated: bool) -> dict[str, Json]:
    """promptfoo's scores run from 0 to 1."""
    wanted = "; ".join(map(as_text, value)) if isinstance(value, list) else as_text(value).strip()
    if "{}" in _CLAIMS[kind] and not wanted:
        raise ValueError(f'"{kind}" has no value')
    claim = _CLAIMS[kind].replace("{}", wanted)
    if threshold is None or is_negated:
        return {"question": f"Is it {'false' if is_negated else 'true'} that {claim}"}
    pass_at = min(max(math.ceil(1 + 4 * threshold), 2), 5)
    return {"question": f"How far is it true that {claim}", "scale": _SCALE, "pass_at": pass_at}
