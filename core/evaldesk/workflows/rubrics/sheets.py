"""Outputs as a spreadsheet: blind, for a colleague to label, or with all labels, for analysis."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from evaldesk.files.disk import require_replaceable
from evaldesk.files.remarks import remark
from evaldesk.files.sheets import write_sheet
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.holds import IN_SHEET, add_holds
from evaldesk.ledger.notes import newest_samples
from evaldesk.ledger.reviews import get_labels
from evaldesk.ledger.runs import get_run, get_scorers
from evaldesk.ledger.samples import walk
from evaldesk.records.annotations import Annotation, Drawn
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import given_under, latest_labels
from evaldesk.records.material import Material
from evaldesk.records.outputs import Output
from evaldesk.records.privacy import is_unreadable
from evaldesk.records.samples import Sample
from evaldesk.records.scorers import ScorerId, read_id
from evaldesk.records.text import counted, listed
from evaldesk.records.values import Json, as_text
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.outlets import outlet_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.replacing import replacing
from evaldesk.workflows.review.labelling import with_texts

_ALWAYS = ("case", "question", "input", "output", "verdict", "note")
_WHERE_USED = ("context", "retrieved", "attachments", "conversation", "expected")
_EXPORT_HEADER = (
    b"\xef\xbb\xbfrubric,version,run,case,sample,reviewer,at,verdict,score,note,blind,drawn,"
    b"judge_verdict,judge_score,judge_reason,input,output\r\n"
)
_PRIVATE = "private text or a private rubric. Where this ledger has that text, --with-text shares it."
_FURTHER_COLUMN = re.compile(rb",\w+ \(part \d+\)")


class RowKey(NamedTuple):
    """All that a label needs, in one cell, so that rows can be sorted and every other column deleted."""

    scorer: ScorerId
    drawn: Drawn
    output_hash: str

    def __str__(self) -> str:
        return f"{self.scorer}/{self.drawn}/{self.output_hash}"

    @classmethod
    def read(cls, text: str) -> "RowKey":
        """Raises ValueError."""
        scorer, how, output_hash = text.strip().rsplit("/", 2)
        drawn = next((each for each in get_args(Drawn) if each == how), None)
        if drawn is None or not scorer.startswith("rubric:"):
            raise ValueError(text)
        return cls(read_id(scorer), drawn, output_hash)


def write_blind_sheet(
    project: Project, suite: str, outputs: Sequence[Output], drawn: Drawn, path: Path, with_text: bool = False
) -> int:
    """It shows what the judge was shown, and nothing that the judge or anyone else said."""
    require_replaceable(path, "file", lambda _: False)  # an earlier sheet may be filled in
    if not (texts := with_texts(project, outputs)):
        raise EvaldeskError("This queue is empty, so no sheet was written.")
    scorers = get_scorers(project.ledger, suite, {output.scorer for output in outputs})
    outlet = outlet_of(project, suite, [project.run(id) for id in {output.run for output in outputs}], with_text)
    private, rows, keys, withheld = outlet.withholding.private, [], [], []
    rubrics = {id: Rubric.recorded(scorer.definition) for id, scorer in scorers.items() if not private.has_scorer(id)}
    for output, case, sample in texts:
        case, sample = outlet.clean((case, sample))
        if is_unreadable(case, sample.answer) or output.scorer not in rubrics:
            withheld.append(case.id)
            continue
        rubric = rubrics[output.scorer]
        try:
            seen = rubric.material(case, sample.answer)
        except ValueError:  # the conversation ended before the rubric's turn
            continue
        scale = [f"{step}: {meaning}" for step, meaning in (rubric.scale or {}).items()]
        question = "\n".join([rubric.question or output.scorer.name, *(scale or ["Yes is pass, and no is fail."])])
        rows.append({"case": case.id, "question": outlet.clean(question), **_cells(seen), "verdict": "", "note": ""})
        keys.append({"key": str(RowKey(output.scorer, drawn, output.output_hash))})
    if withheld and not rows:
        raise EvaldeskError(f"No sheet was written, since every output of this queue has {_PRIVATE}")
    if not rows:
        raise EvaldeskError("No conversation of this queue reached the rubric's turn, so no sheet was written.")
    used = [name for name in rows[0] if name in _ALWAYS or any(row[name] for row in rows)]
    steps = dict.fromkeys(str(step) for rubric in rubrics.values() for step in rubric.scale or ("pass", "fail"))
    shown = [key | {name: row[name] for name in used} for key, row in zip(keys, rows, strict=True)]
    write_sheet(path, shown, {"verdict": [*steps]})
    add_holds(project.ledger, IN_SHEET, {output.run for output in outputs})
    if withheld:
        remark(f"Left out {counted(len(withheld), 'output')}, of {listed([*dict.fromkeys(withheld)])}, with {_PRIVATE}")
    return len(rows)


def is_sheet_column(name: str) -> bool:
    return re.sub(r" \(part \d+\)$", "", name.lower()) in ("key", *_ALWAYS, *_WHERE_USED)


def write_all_labels(project: Project, suite: str, path: Path, with_text: bool = False) -> int:
    """Each reviewer's latest, beside the verdict of the rubric's version that they answered."""
    require_replaceable(path, "export of labels", _is_earlier_export)
    labels = [label for its in latest_labels(get_labels(project.ledger, suite)).values() for label in its]
    if not labels:
        raise EvaldeskError(f"{suite} has no labels, so nothing was written.")
    places = newest_samples(project.ledger, suite, {label.output_hash for label in labels})
    wanted: dict[str, set[str]] = {}
    for run_id, case_id, _ in [*places.values(), *((label.run, label.case_id, label.sample) for label in labels)]:
        wanted.setdefault(run_id, set()).add(case_id)
    found: dict[str, list[tuple[Case, Sample]]] = {}
    for run_id, ids in wanted.items():
        for case, samples in walk(project.ledger, run_id, get_cases(project.ledger, run_id, ids)):
            for sample in samples:
                found.setdefault(sample.output_hash, []).append((case, sample))
    outlet = outlet_of(project, suite, [project.run(id) for id in wanted if get_run(project.ledger, id)], with_text)
    rows = [_flat(*outlet.clean((label, found.get(label.output_hash, [])))) for label in labels]
    with replacing(project, path):
        write_sheet(path, rows, {})
    return len(labels)


def _is_earlier_export(start: bytes) -> bool:
    """Not one that has gained a column, nor a workbook, which may have gained sheets and charts."""
    return _FURTHER_COLUMN.sub(b"", start).startswith(_EXPORT_HEADER)


def _flat(label: Annotation, alike: Sequence[tuple[Case, Sample]]) -> dict[str, str]:
    scores = (score for _, sample in alike for score in sample.scores if score.scorer == given_under(label))
    judged = min(scores, key=lambda score: score.verdict == "error", default=None)
    case, sample = alike[0] if alike else (None, None)
    row = {
        "rubric": label.rubric,
        "version": label.rubric_version,
        "run": label.run,
        "case": label.case_id,
        "sample": label.sample + 1,
        "reviewer": label.author,
        "at": label.at,
        "verdict": label.verdict,
        "score": label.score,
        "note": label.note,
        "blind": bool(label.blind),
        "drawn": label.drawn,
        "judge_verdict": judged and judged.verdict,
        "judge_score": judged and judged.value,
        "judge_reason": judged and judged.reason,
        "input": case and case.input,
        "output": sample and sample.answer.output,
    }
    return {name: as_text(value) for name, value in row.items()}


def _cells(seen: Material) -> dict[str, str]:
    steps = seen.messages or [{"tool_calls": seen.tool_calls or ()}]
    return {
        "input": as_text(seen.input),
        "context": as_text(seen.context),
        "retrieved": as_text(seen.retrieved),
        "attachments": "\n".join(seen.files or ()),
        "conversation": "\n\n".join(line for message in steps for line in _lines(message)),
        "expected": as_text(seen.expected),
        "output": as_text(seen.output),
    }


def _lines(message: dict[str, Json]) -> Iterator[str]:
    if content := as_text(message.get("content")):
        speaker = {"assistant": "agent", "tool": "result"}.get(role := as_text(message["role"]), role)
        yield f"{speaker.upper()}: {content}"
    for call in message.get("tool_calls", ()):
        yield f"CALL: {call['name']} {as_text(call['arguments'])}"
