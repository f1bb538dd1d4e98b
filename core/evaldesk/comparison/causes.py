"""Why a case went wrong, in words that cases with the same trouble share."""

import re
from collections.abc import Collection

from evaldesk.diffing.rows import structured
from evaldesk.records.samples import Answer, Sample
from evaldesk.records.scorers import ScorerId, names_of
from evaldesk.records.text import clip, listed
from evaldesk.records.values import as_text

_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|(?<![\w.])(?![45]\d\d\b)[\w.-]*\d[\w.-]*""")
_LENGTH_RATIO = 4
_LENGTH_GAP = 100


def cause_of(failing: Collection[ScorerId], before: Sample | None, after: Sample | None) -> str:
    """`failing` are the scorers to blame. With none, the case has an error. A sample may be missing from the ledger."""
    names = listed(names_of(failing), 3)
    if after is None:
        return f"failed: {names}" if failing else "error"
    if after.answer.failure:
        return f"crashed: {_gist(after.answer.failure)}"
    if not failing:
        reasons = [after.answer.outage, *(score.reason for score in after.scores if score.verdict == "error")]
        return f"error: {_gist(next(filter(None, reasons), 'no verdict'))}"
    shape = change_of_shape(before.answer, after.answer) if before else None
    return f"failed: {names} · {shape}" if shape else f"failed: {names}"


def change_of_shape(before: Answer, after: Answer) -> str | None:
    """The most telling way in which two answers differ in form, if they do."""
    old, new = structured(before.output), structured(after.output)
    old_text, new_text = as_text(before.output).strip(), as_text(after.output).strip()
    if old_text and not new_text and not after.tool_calls:
        return "now empty"
    if new_text.startswith("```") and not old_text.startswith("```"):
        return "now in a code fence"
    if isinstance(old, dict | list) != isinstance(new, dict | list):
        return "now JSON" if isinstance(new, dict | list) else "no longer JSON"
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() != new.keys():
        return _gained_or_lost(set(old), set(new), "now has", "now lacks")
    old_tools, new_tools = ({call.name for call in side.transcript.calls or ()} for side in (before, after))
    if old_tools != new_tools:
        return _gained_or_lost(old_tools, new_tools, "now calls", "no longer calls")
    shorter, longer = sorted((len(old_text), len(new_text)))
    if longer > max(shorter * _LENGTH_RATIO, shorter + _LENGTH_GAP):
        return "much shorter" if len(new_text) == shorter else "much longer"
    return None


def _gained_or_lost(old: set[str], new: set[str], gained: str, lost: str) -> str:
    return f"{lost} {listed(sorted(old - new), 2)}" if old - new else f"{gained} {listed(sorted(new - old), 2)}"


def _gist(error: str) -> str:
    """The last line, as of a traceback, without the names and numbers that differ from case to case."""
    return clip(_PARTICULARS.sub("…", error.strip().rpartition("\n")[2][:300]), 60)
