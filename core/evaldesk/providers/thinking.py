"""An open model's thinking, which some servers leave at the start of its answer."""

import re
from dataclasses import replace

from evaldesk.providers.chat import Reply

_TOKENS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<seed:think>": "</seed:think>"}
_TOKENS |= {"◁think▷": "◁/think▷", "<|channel>thought": "<channel|>"}
"""Models' own marks, which mean thinking whatever the prompt says."""
_WORDS = ("reasoning", "thought", "thinking")
"""A prompt may ask for tags of these names, and they are then part of the answer."""
_MOST_BLOCKS = 1000
_CHANNELS = re.compile(r"\s*(?:<\|start\|>assistant)?<\|channel\|>")
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final.{0,40}?<\|message\|>")
_CHANNEL_MARKS = re.compile(r"<\|start\|>assistant|<\|channel\|>.{0,80}?<\|message\|>|<\|(?:end|return|call)\|>")


def without_thinking(reply: Reply, prompt: str) -> Reply:
    """With what is left in its text moved to its thinking."""
    tags = {f"<{word}>": f"</{word}>" for word in _WORDS if f"<{word}>" in reply.text and not _asks_for(word, prompt)}
    thought, text = split_thinking(reply.text, tags, may_be_open=not reply.thinking)
    return replace(reply, text=text, thinking="\n".join(filter(None, (reply.thinking, thought))))


def split_thinking(text: str, tags: dict[str, str] | None = None, may_be_open: bool = True) -> tuple[str, str]:
    """The thinking and the answer. With `may_be_open`, a template may have written the opening mark."""
    if _CHANNELS.match(text):  # gpt-oss
        thought, answer, *_ = (*_FINAL_CHANNEL.split(text, 1), "")
        return _CHANNEL_MARKS.sub("", thought).strip(), _CHANNEL_MARKS.sub("", answer)
    marks, thoughts = _TOKENS | (tags or {}), list[str]()
    while len(thoughts) < _MOST_BLOCKS and (opening := next(filter(text.lstrip().startswith, marks), None)):
        thought, _, text = text.lstrip().removeprefix(opening).partition(marks[opening])
        thoughts.append(thought.strip())
    if thoughts:
        return "\n".join(thoughts), text.lstrip()
    for opening, closing in _TOKENS.items() if may_be_open else ():
        thought, closed, answer = text.partition(closing)
        if closed and opening not in thought:
            return thought.strip(), answer.lstrip()
    return "", text


def never_stops_thinking(text: str) -> bool:
    if _CHANNELS.match(text):
        return not _FINAL_CHANNEL.search(text)
    return any(text.lstrip().startswith(opening) and closing not in text for opening, closing in _TOKENS.items())


def _asks_for(word: str, prompt: str) -> bool:
    return bool(re.search(rf"(?i)</?{word}\b|\b{word}\W{{1,3}}(?:XML )?(?:tag|element)", prompt))
