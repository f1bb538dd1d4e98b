"""What there is to read of two answers, or of one. The workstation and the HTML report both show these."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evaldesk.diffing.actions import TurnDiff, diff_turns
from evaldesk.diffing.rows import ABSENT, Row, as_text_or_none, diff_output, plain_row
from evaldesk.diffing.transcripts import read_steps
from evaldesk.records.dialects import read_turns
from evaldesk.records.samples import Answer
from evaldesk.records.transcripts import Message
from evaldesk.records.values import Json


class Ticks(NamedTuple):
    """Whether each call was expected, by its turn, and the expected calls that were never made."""

    by_turn: Mapping[int, bool] = {}
    missing: Sequence[str] = ()


_PARTS = {"crash": "failure", "outage": "outage", "output": "output", "printed by the agent": "printed"}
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
        if raw or part == "printed":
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
