"""Telling what an agent did in one exchange from the earlier ones, which many agents give back with each reply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evaldesk.records.transcripts import Message, ToolCall, ToolResult, Transcript, Turn


class News(NamedTuple):
    preamble: list[Turn]
    """What came before the user's first words: instructions and examples."""
    prompt: str | None
    """The user's words as the agent put them to its model, if it changed them."""
    steps: list[Turn]


def without_echoes(transcript: Transcript, said: str, earlier: Sequence[Turn]) -> News:
    turns, said = list(transcript.turns), said.strip()
    asked = [(at, turn.text) for at, turn in enumerate(turns) if isinstance(turn, Message) and turn.role == "user"]
    echoes = [each for each in asked if each[1].strip() == said] or [each for each in asked if said in each[1]]
    if not asked:
        return News([], None, turns)
    cut, text = echoes[0] if echoes and not earlier else (echoes or asked)[-1]
    before, after = turns[:cut], turns[cut + 1 :]
    prompt = None if text.strip() == said else text
    if earlier:
        return News([], prompt, [*_unheard(before, earlier, transcript.inferred), *after])
    if not echoes:
        instructions = [turn for turn in before if isinstance(turn, Message) and turn.role == "system"]
        return News(list(instructions), prompt, [*_unheard(before, (), transcript.inferred), *after])
    own = [turn for turn in before if isinstance(turn, ToolCall) and not (turn.given or transcript.inferred)]
    examples = [replace(turn, given=True) if isinstance(turn, ToolCall) else turn for turn in before if turn not in own]
    return News(examples, prompt, [*own, *after])


def _unheard(before: list[Turn], earlier: Sequence[Turn], inferred: bool) -> list[Turn]:
    """A word or a call that no earlier exchange holds is this one's, wherever it stands: no check may miss it."""
    known, kept, keeps_results = list(earlier), list[Turn](), False
    for turn in before:
        if isinstance(turn, ToolResult):
            is_new = keeps_results
        elif isinstance(turn, ToolCall):
            is_new = keeps_results = turn not in known if inferred else not turn.given
        else:
            is_new = isinstance(turn, Message) and turn.role == "assistant" and bool(turn.text) and turn not in earlier
        if is_new:
            kept.append(turn)
        elif turn in known:
            known.remove(turn)
    return kept
