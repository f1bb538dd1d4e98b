"""baseline.json: one line a case, no input or output text, and a hash of it all."""

import json
import re
from collections import Counter
from dataclasses import asdict, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from evaldesk.files.disk import read_bytes
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.results import CaseResult, Mark
from evaldesk.records.runs import Provenance
from evaldesk.records.scorers import ScorerId, read_id, read_ids, write_ids
from evaldesk.records.values import Json, digest, encodable

if TYPE_CHECKING:
    from evaldesk.suite.suite import Suite

FORMAT = 1
BASELINE_FILE = "baseline.json"
_LINE_BY_LINE = ("provenance", "labels", "cases")
_HEADER = [
    field.name
    for field in fields(Baseline)
    if field.name not in (*_LINE_BY_LINE, "guards", "agreement", "repeats", "hash")
]
_one_line = json.JSONEncoder(ensure_ascii=False).encode


class DamagedBaseline(EvaldeskError):
    """It was edited, left with a merge conflict or cut short, so another may replace it."""


def read_baseline(folder: Path) -> Baseline | None:
    path = folder / BASELINE_FILE
    return parse_baseline(read_bytes(path), path) if path.exists() else None


def is_damaged(folder: Path) -> bool:
    try:
        read_baseline(folder)
    except DamagedBaseline:
        return True
    return False


def seal(baseline: Baseline) -> tuple[Baseline, str]:
    """The baseline with its hash, and the text of its file."""
    common = frozenset.intersection(*{case.scorers for case in baseline.cases.values()} or [frozenset()])
    body = {
        "format": FORMAT,
        **{name: getattr(baseline, name) for name in _HEADER},
        "guards": write_ids(baseline.guards),
        "agreement": {str(id): kappa for id, kappa in baseline.agreement.items()},
        "provenance": asdict(baseline.provenance),
        "scorers": write_ids(common),
        "labels": dict(sorted(baseline.labels.items())),
        "cases": {
            id: _write_case(case, common, baseline.repeats.get(id)) for id, case in sorted(baseline.cases.items())
        },
    }
    sealed = replace(baseline, hash=digest(body, 64))
    entries = [_entry(key, value) for key, value in {"format": FORMAT, "hash": sealed.hash, **body}.items()]
    return sealed, encodable("{\n" + ",\n".join(entries) + "\n}\n")


def parse_baseline(text: str | bytes, source: Path | str) -> Baseline:
    try:
        body = json.loads(text)
        if body["format"] > FORMAT:
            raise EvaldeskError(f"{source} has format {body['format']}, from a newer evaldesk. Upgrade to read it.")
        claimed = body.pop("hash")
        if claimed != digest(body, 64):
            raise DamagedBaseline(
                f"{source} was edited by hand or merged line by line: it does not match its hash. "
                "Take one whole version of it from git, then run the gate and approve again."
            )
        common = read_ids(body["scorers"])
        return Baseline(
            **{name: body[name] for name in _HEADER},
            provenance=Provenance(**body["provenance"]),
            guards=read_ids(body["guards"]),
            agreement={read_id(id): kappa for id, kappa in body["agreement"].items()},
            labels=body["labels"],
            cases={id: _read_case(id, case, common) for id, case in body["cases"].items()},
            repeats={id: case["repeats"] for id, case in body["cases"].items() if "repeats" in case},
            hash=claimed,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and re.search(r"^<{7} ", error.doc, re.MULTILINE):
            raise DamagedBaseline(
                f"{source} has a merge conflict: both branches approved a run, and neither run tested the merged "
                f"code. Keep the base branch's file whole (git checkout main -- {source}), finish the merge, then "
                "run the gate and approve again."
            ) from None
        raise DamagedBaseline(f"{source} is damaged ({error}). Restore it from git.") from None


def _entry(key: str, value: Json) -> str:
    if key not in _LINE_BY_LINE or not value:
        return f'  "{key}": {_one_line(value)}'
    lines = ",\n".join(f"    {_one_line(name)}: {_one_line(item)}" for name, item in value.items())
    return f'  "{key}": {{\n{lines}\n  }}'


def _write_case(case: CaseResult, common: frozenset[ScorerId], repeats: int | None) -> Json:
    written = {"group": case.group, "fingerprint": case.fingerprint, "run": case.run}
    optional = {"critical": case.critical, "repeats": repeats, "scorers": write_ids(case.scorers - common)}
    return written | {key: value for key, value in optional.items() if value} | {"counts": _write_counts(case.marks)}


@cache
def _write_counts(marks: tuple[Mark, ...]) -> Json:
    kinds = Counter((tuple(write_ids(mark.failed)), tuple(write_ids(mark.errored)), mark.evidence) for mark in marks)
    return [
        {"n": times} | {key: value for key, value in zip(("failed", "errored", "output"), kind, strict=True) if value}
        for kind, times in sorted(kinds.items())
    ]


def _read_case(id: str, case: Json, common: frozenset[ScorerId]) -> CaseResult:
    marks: tuple[Mark, ...] = ()
    for kind in case["counts"]:
        marks += _marks(
            kind["n"], tuple(kind.get("failed", ())), tuple(kind.get("errored", ())), kind.get("output", "")
        )
    scorers = common | read_ids(case["scorers"]) if "scorers" in case else common
    return CaseResult(id, case["group"], case["fingerprint"], case.get("critical", False), scorers, marks, case["run"])


@cache
def _marks(times: int, failed: tuple[str, ...], errored: tuple[str, ...], evidence: str) -> tuple[Mark, ...]:
    return (Mark("planned", read_ids(failed), read_ids(errored), evidence),) * times


def baseline_of(suite: "Suite") -> Baseline | None:
    baseline = read_baseline(suite.folder)
    if baseline and baseline.suite != suite.name:
        raise EvaldeskError(
            f'{suite.folder / BASELINE_FILE} was approved for the suite "{baseline.suite}", not "{suite.name}". '
            f'To keep it and the labels, write "name: {baseline.suite}" in suite.yaml. If this is another suite, '
            "delete the file."
        )
    return baseline
