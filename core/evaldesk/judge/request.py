"""The request to a model judge, which gets all of the material or is not believed."""

import re
from pathlib import Path

from evaldesk.files.attachments import Attachments
from evaldesk.judge.media import lift_media
from evaldesk.judge.prompt import instructions, reply_schema, tagged
from evaldesk.providers.chat import Reply, Request
from evaldesk.providers.prices import INPUT_COUNTS
from evaldesk.records.material import Material
from evaldesk.records.values import Json, encodable
from evaldesk.suite.rubrics import Rubric

MAX_CHARACTERS = 4_000_000
"""More than any model reads."""
_SMALLEST_WINDOW = 2000


def judge_request(rubric: Rubric, seen: Material, folder: Path) -> Request:
    """Raises ValueError for material that cannot be sent whole."""
    blocks = [Attachments(folder).block(name, seen.files) for name in seen.files] if seen.files else []
    titles = [f"Attachment {number}, {name}:" for number, name in enumerate(seen.files or (), 1)]
    text = tagged(Material(*lift_media(list(seen), blocks)))
    if len(text) > MAX_CHARACTERS:
        raise ValueError(too_long(f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}"))
    titles += [f"Attachment {number}:" for number in range(len(titles) + 1, len(blocks) + 1)]
    attached = [part for title, block in zip(titles, blocks, strict=True) for part in (_text_block(title), block)]
    content = [*attached, _text_block(text)] if attached else text
    return Request(
        [{"role": "user", "content": content}], instructions(rubric), reply_schema(rubric), cache_system=True
    )


def _text_block(text: str) -> Json:
    return {"type": "text", "text": encodable(text)}


def too_long(evidence: str) -> str:
    return f'the transcript is too long for the judge ({evidence}). Use a judge that reads more, or "sees: output".'


def sign_of_cut(reply: Reply, shown: str) -> str | None:
    """Some local servers drop what does not fit, and say nothing. But no word takes less than a token."""
    if reply.stop_reason == "model_context_window_exceeded":
        return "its context window is full"
    read = sum(reply.usage.get(name, 0) for name in INPUT_COUNTS)
    if _SMALLEST_WINDOW <= read < len(shown) // 2 and read < (words := len(re.findall("[A-Za-z0-9]+", shown))):
        return f"its server read only {read:,} tokens of {words:,} words"
    return None
