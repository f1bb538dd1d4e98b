"""Fingerprints of the target and the judge, taken without running them."""

import glob
import hashlib
import json
from pathlib import Path

from evaldesk.records.values import Json
from evaldesk.suite.targets import JudgeSpec, TargetSpec

MISSING = "missing"


def text_hash(text: str | bytes) -> str:
    """The same for a checkout with Windows line ends."""
    data = text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def file_hash(path: Path) -> str:
    try:
        return text_hash(path.read_bytes())
    except OSError:
        return MISSING


def declared_files(spec: TargetSpec | JudgeSpec, folder: Path) -> list[str]:
    """The files that the suite itself names. A Python agent's other files show when it runs."""
    named = [spec.python.rpartition(":")[0]] if spec.python else []
    if isinstance(spec, TargetSpec) and spec.recorded:
        named.append(spec.recorded)
    for pattern in spec.sources:
        named += glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({Path(name).as_posix() for name in named if (folder / name).is_file()})


def target_settings(spec: TargetSpec) -> dict[str, str]:
    """The text of each setting that shapes the target's answers, such as `model`, `system` and `tools`."""
    chosen = spec.written()[spec.kind]
    settings = {"kind": spec.kind, **chosen} if isinstance(chosen, dict) else {spec.kind: chosen}
    return {
        key: value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        for key, value in settings.items()
    }


def judge_identity(spec: JudgeSpec, folder: Path) -> dict[str, Json]:
    """All that shapes the judge's verdicts."""
    files = {name: file_hash(folder / name) for name in declared_files(spec, folder)}
    return {spec.kind: spec.written()[spec.kind]} | ({"files": files} if files else {})
