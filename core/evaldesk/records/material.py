"""What a judge is shown. Verdicts are cached by it, and a pinned example holds it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from evaldesk.records.cases import Case
from evaldesk.records.conversations import as_of_turn
from evaldesk.records.samples import Answer, steps_of
from evaldesk.records.transcripts import Message
from evaldesk.records.values import Json

Sees = Literal["transcript", "output"]


class Material(NamedTuple):
    input: Json
    context: Json
    expected: Json
    output: Json
    tool_calls: Json = None
    messages: Json = None
    """None where they would only repeat the rest."""
    retrieved: Json = None
    files: Mapping[str, str] | None = None
    """The hash of each of the case's files."""
    turn: int | None = None
    """The case's turn that is graded, if not the whole."""


def material_of(case: Case, answer: Answer, sees: Sees = "transcript", turn: int | None = None) -> Material:
    """Raises ValueError if the conversation did not reach that turn."""
    answer = as_of_turn(answer, turn)
    asked = [each.text for each in answer.transcript.turns if isinstance(each, Message) and each.role == "user"]
    # A conversation's output answers the user's last words, not the first.
    input = asked[-1] if case.turns and asked and (turn or sees == "output") else case.input
    seen = Material(input, case.context, case.expected, answer.output, files=case.files, turn=turn)
    if sees == "output":
        return seen
    return seen._replace(tool_calls=answer.tool_calls, messages=steps_of(case, answer), retrieved=answer.context)


def contexts(given: Json, retrieved: Json) -> dict[str, Json]:
    """As users' functions get them. Where the case gives no context, the agent's is the context."""
    return {"context": retrieved if given is None else given, "retrieved": retrieved}
