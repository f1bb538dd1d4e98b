"""A case, as users write it, and the files that hold cases."""

import glob
from pathlib import Path
from typing import Any

from pydantic import Field

from evaldesk.records.cases import DEFAULT_GROUP
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json
from evaldesk.suite.checks import Check
from evaldesk.suite.tables import Table, read_table
from evaldesk.suite.validation import BadKey, Many, Spec, Text

MAX_REPEATS = 1000
_SPELLINGS = {"question": "input", "assertions": "checks"}


class CaseSpec(Spec):
    id: Text = Field(min_length=1)
    input: Json
    group: Text = DEFAULT_GROUP
    expected: Json = None
    context: Json = None
    checks: Many[Check] = Field(default_factory=list)
    rubrics: Many[Text] = Field(default_factory=list)
    rubric: Text | None = None
    tags: Many[Text] = Field(default_factory=list)
    repeats: int | None = Field(None, ge=1, le=MAX_REPEATS)
    critical: bool = False
    trace_id: Text | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {key: value for key, value in data.items() if value is not None}
        for other, ours in _SPELLINGS.items():
            if other in data:
                if ours in data:
                    raise BadKey(other, f'"{other}" and "{ours}" mean the same. Keep one.')
                data[ours] = data.pop(other)
        if (wanted := data.pop("mustContain", None)) is not None:
            checks = data.get("checks", [])
            data["checks"] = [
                *(checks if isinstance(checks, list) else [checks]),
                *({"contains": text} for text in (wanted if isinstance(wanted, list) else [wanted])),
            ]
        return data


def case_files(folder: Path, patterns: list[str]) -> list[Path]:
    files: list[Path] = []
    for pattern in patterns:
        found = [pattern] if (folder / pattern).is_file() else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        if not found:
            raise EvaldeskError(f'No file in {folder} matches "{pattern}".')
        files += [folder / name for name in sorted(found)]
    return list(dict.fromkeys(files))


def read_cases(path: Path) -> Table:
    return read_table(path, [*CaseSpec.model_fields, *_SPELLINGS, "mustContain"])
