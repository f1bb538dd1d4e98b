"""Tool calls and conversations, turn beside turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evaldesk.diffing.alignment import align
from evaldesk.diffing.rows import ABSENT, Kind, Row, as_text_or_none, diff_json, diff_output, plain_row
from evaldesk.diffing.words import Piece
from evaldesk.records.transcripts import Attachment, Message, Thinking, ToolCall, ToolResult, Turn
from evaldesk.records.values import Json, digest, dump


class _Step(NamedTuple):
    kind: Kind
    name: str
    """The speaker, or the tool."""
    body: Json


def diff_turns(before: Sequence[Turn], after: Sequence[Turn]) -> list[Row]:
    """Equal turns pair first; between them, turns of the same speaker or tool do."""
    old, new = ([step for step in map(_step, side) if step.kind != "speaker" or step.body] for side in (before, after))
    return [row for pair in _pairs(old, new, exact=True) for row in _rows(*pair)]


def _step(turn: Turn) -> _Step:
    match turn:
        case Message(role, text):
            return _Step("speaker", role or "message", text)
        case Thinking(text):
            return _Step("speaker", "thinking", text)
        case ToolCall(name, arguments):
            return _Step("call", name, arguments)
        case ToolResult(name, content):
            return _Step("result", name, content)
        case Attachment(role, kind, source):
            return _Step("speaker", role, {"type": kind, **source})


def _pairs(before: Sequence[_Step], after: Sequence[_Step], exact: bool) -> Iterator[tuple[_Step | None, _Step | None]]:
    keys = ([digest(step) if exact else step[:2] for step in side] for side in (before, after))
    for same, left, right in align(*keys):
        old, new = before[left.start : left.stop], after[right.start : right.stop]
        if same:
            yield from zip(old, new, strict=True)
        elif exact:
            yield from _pairs(old, new, exact=False)
        else:
            yield from ((step, None) for step in old)
            yield from ((None, step) for step in new)


def _rows(old: _Step | None, new: _Step | None) -> Iterator[Row]:
    step = old or new
    assert step
    before, after = (side.body if side else ABSENT for side in (old, new))
    differ = bool(old and new and digest(before) != digest(after))
    if step.kind == "call" and differ:
        yield plain_row(step.name, step.name, "call")
        yield from diff_json(before, after, depth=1)
    elif step.kind == "call":
        cell = [Piece(step.name, not (old and new)), Piece(_arguments(step.body), False)]
        yield Row(cell if old else None, cell if new else None, bool(old and new), "call")
    elif step.kind == "result" and not differ:
        yield plain_row(as_text_or_none(before), as_text_or_none(after), "result", depth=1)
    else:
        name = step.name if step.kind == "speaker" else "result"
        yield plain_row(name if old else None, name if new else None, "speaker", depth=int(step.kind == "result"))
        yield from (row._replace(depth=row.depth + 1) for row in diff_output(before, after))


def _arguments(arguments: Json) -> str:
    if not isinstance(arguments, dict):
        return f"({dump(arguments)})"
    return f"({', '.join(f'{key}: {dump(value)}' for key, value in arguments.items())})"
