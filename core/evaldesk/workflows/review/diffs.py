"""What there is to read in a comparison, as titled diffs: two answers, two inputs, and what changed between runs."""

from typing import NamedTuple

from evaldesk.comparison.differences import Difference
from evaldesk.diffing.actions import TurnDiff, diff_turns
from evaldesk.diffing.rows import ABSENT, Row, as_text_or_none, diff_output, diff_text, plain_row
from evaldesk.diffing.transcripts import read_steps
from evaldesk.ledger.runs import get_scorers, get_source
from evaldesk.records.dialects import read_turns
from evaldesk.records.samples import Answer
from evaldesk.records.scorers import ScorerId
from evaldesk.records.transcripts import Message
from evaldesk.records.values import Json, as_text
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.expected_calls import Ticks

_SEARCHED_COMMITS = 20
_NOT_KEPT = "(this version's text is not in the ledger)"
_PARTS = {"crash": "failure", "outage": "outage", "output": "output", "printed by the agent": "log"}
_RAW_PARTS = {"tool calls": "tool_calls", "conversation": "messages"}
_NO_TICKS = Ticks(), Ticks()


class Section(NamedTuple):
    title: str
    rows: list[Row]
    turns: TurnDiff | None = None
    """In place of rows."""


def diff_answers(
    before: Answer | None, after: Answer | None, ticks: tuple[Ticks, Ticks] = _NO_TICKS, raw: bool = False
) -> list[Section]:
    """What every reader shows of two answers. With `raw`, each part is its text as the checks saw it, unmarked."""
    answers = [answer for answer in (before, after) if answer]
    talks = not raw and any(answer.transcript.is_conversation for answer in answers)
    sections = []
    for title, part in (_PARTS | _RAW_PARTS if raw else _PARTS).items():
        values = [getattr(answer, part) if answer else None for answer in (before, after)]
        if not any(values) and (part != "output" or values == [None, None]):
            continue
        old, new = (ABSENT if value is None else value for value in values)
        if raw or part == "log":
            sections.append(
                Section(title, [plain_row(as_text_or_none(old), as_text_or_none(new), "text" if raw else "result")])
            )
        elif not (part == "output" and talks and all(map(_repeats_last_words, answers))):
            sections.append(Section(title, diff_output(old, new)))
    if not raw and (ticks[1].missing or any(answer.transcript.turns for answer in answers)):
        sides = zip((before, after), ticks, strict=True)
        old, new = (read_steps(answer.transcript.turns, each.by_turn) if answer else None for answer, each in sides)
        turns = Section("conversation" if talks else "tool calls", [], diff_turns(old, new, ticks[1].missing))
        earlier = ("crash", "outage") if talks else ("crash", "outage", "output")
        sections.insert(sum(section.title in earlier for section in sections), turns)
    return sections


def diff_inputs(before: Json, after: Json) -> list[Row]:
    """Of an input, a context or an expected answer. Either may be ABSENT."""
    return diff_output(_as_dialogue(before), _as_dialogue(after))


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


def _repeats_last_words(answer: Answer) -> bool:
    said = (turn for turn in reversed(answer.transcript.turns) if isinstance(turn, Message) and turn.text)
    return (
        answer.output is None or next((turn.text for turn in said if turn.role == "assistant"), None) == answer.output
    )


def _as_dialogue(value: Json) -> Json:
    if not (isinstance(value, dict) and value.keys() == {"messages"} and isinstance(value["messages"], list)):
        return value
    steps = read_steps(read_turns(value["messages"]))
    return "\n".join(f"{step.label or step.kind}: {step.text}" for step in steps) or value
