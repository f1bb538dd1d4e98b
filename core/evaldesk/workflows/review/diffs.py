"""What there is to read in a comparison, as titled diffs: two answers, two inputs, and what changed between runs."""

from collections.abc import Sequence
from typing import NamedTuple

from evaldesk.comparison.differences import Difference
from evaldesk.diffing.rows import ABSENT, Row, as_text_or_none, diff_output, diff_text, plain_row
from evaldesk.diffing.transcripts import diff_turns
from evaldesk.ledger.runs import get_scorers, get_source
from evaldesk.records.dialects import read_turns
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import ScorerId
from evaldesk.records.transcripts import Turn
from evaldesk.records.values import Json, as_text
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review

_SEARCHED_COMMITS = 20
_NOT_KEPT = "(this version's text is not in the ledger)"
_PARTS = {
    "crash": "failure",
    "outage": "outage",
    "output": "output",
    "tool calls": "tool_calls",
    "conversation": "messages",
    "printed by the agent": "log",
}


class Section(NamedTuple):
    title: str
    rows: list[Row]


def diff_answers(before: Answer | None, after: Answer | None, raw: bool = False) -> list[Section]:
    """With `raw`, each part is its text as the checks saw it, unmarked."""
    sections = []
    for title, part in _PARTS.items():
        values = [getattr(answer, part) if answer else None for answer in (before, after)]
        if not any(values) and (part != "output" or values == [None, None]):
            continue
        old, new = (ABSENT if value is None else value for value in values)
        if raw or part == "log":
            rows = [plain_row(as_text_or_none(old), as_text_or_none(new), "text" if raw else "result")]
        elif part in ("tool_calls", "messages"):
            rows = diff_turns(_turns(before, part), _turns(after, part))
        else:
            rows = diff_output(old, new)
        sections.append(Section(title, rows))
    return sections


def diff_inputs(before: Json, after: Json) -> list[Row]:
    """Of an input, a context or an expected answer. Either may be ABSENT."""
    talks: list[Json] = [{"messages": []} if side is ABSENT else side for side in (before, after)]
    if all(isinstance(t, dict) and t.keys() == {"messages"} and isinstance(t["messages"], list) for t in talks):
        return diff_turns(*(read_turns(talk["messages"]) for talk in talks))
    return diff_output(before, after)


def diff_runs(project: Project, review: Review) -> list[Section]:
    """The prompt, model, tools, files, judge and rubrics that differ between the two sides."""
    return [Section(_title(each), _rows(project, review.run.suite, each)) for each in review.differences]


def answer_text(answer: Answer) -> str:
    """What a reader would want to copy."""
    parts = (answer.output, answer.tool_calls, answer.failure, answer.outage)
    return next(filter(None, map(as_text, parts)), "")


def _title(difference: Difference) -> str:
    return difference.name if difference.name == difference.kind else f"{difference.kind}: {difference.name}"


def _rows(project: Project, suite: str, difference: Difference) -> list[Row]:
    def content(version: str | None) -> Json:
        if version is None:
            return ABSENT
        if difference.kind == "rubric":
            id = ScorerId("rubric", difference.name, version)
            return next((scorer.definition for scorer in get_scorers(project.ledger, suite, [id]).values()), None)
        if difference.kind not in ("target", "file"):
            return version
        if (text := get_source(project.ledger, version)) is None and difference.kind == "file":
            return _from_git(project, suite, difference.name, version)
        return text

    old, new = content(difference.before), content(difference.after)
    if old is None or new is None:
        before, after = (_NOT_KEPT if side is None else as_text_or_none(side) for side in (old, new))
        return [plain_row(before, after)]
    if difference.kind == "file" and ABSENT not in (old, new):
        return diff_text(old, new)
    return diff_output(old, new)


def _from_git(project: Project, suite: str, name: str, version: str) -> str | None:
    """A fresh clone's ledger lacks the baseline's files, but its history has them."""
    from evaldesk.files.git import git
    from evaldesk.files.hashes import text_hash
    from evaldesk.provenance.sources import is_source

    if not is_source(name) or not (folder := project.suites().get(suite)):
        return None
    commits = git(folder, "--literal-pathspecs", "rev-list", f"--max-count={_SEARCHED_COMMITS}", "HEAD", "--", name)
    texts = (git(folder, "cat-file", "blob", f"{commit}:./{name}") for commit in (commits or "").split())
    return next((text for text in texts if text is not None and text_hash(text) == version), None)


def _turns(answer: Answer | None, part: str) -> Sequence[Turn]:
    if not (answer and getattr(answer, part)):
        return ()
    return answer.transcript.turns if part == "messages" else answer.transcript.calls or ()
