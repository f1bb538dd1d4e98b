"""Images and PDFs that are written into a transcript, which a model must get as such and not as text."""

import re

from evaldesk.files.attachments import SIGNATURES, media_block
from evaldesk.records.material import Material
from evaldesk.records.values import Json

_BASE64 = r"[A-Za-z0-9+/\r\n]{8,}+=*"
_MEDIA_TYPE = r"(?:image|audio|video)/[\w.+-]+|application/pdf"
_DATA_URL = re.compile(rf"data:({_MEDIA_TYPE});base64,({_BASE64})")
_TYPE_KEYS = ("media_type", "mime_type", "mimeType")
_DATA_KEYS = ("data", "base64", "content")


def lift_media(value: Json, blocks: list[Json]) -> Json:
    """With each attachment moved to `blocks`, and its number in its place. Raises ValueError for sound or video."""
    if isinstance(value, str):
        url = _DATA_URL.fullmatch(value)
        return _lifted(url[1], url[2], blocks) if url else value
    if isinstance(value, list):
        return [lift_media(item, blocks) for item in value]
    if not isinstance(value, dict):
        return value
    media_type = _media_type(value)
    return {
        key: _lifted(media_type, item, blocks) if media_type and _is_data(key, item) else lift_media(item, blocks)
        for key, item in value.items()
    }


def require_text(seen: Material) -> None:
    """Raises ValueError if there is more than text to see."""
    blocks: list[Json] = []
    lift_media(list(seen), blocks)
    if blocks or seen.files:
        raise ValueError("it has images or PDFs, and an example is text.")


def _media_type(source: dict[str, Json]) -> str | None:
    if source.get("format") in ("wav", "mp3"):
        return f"audio/{source['format']}"
    named = (source.get(key) for key in _TYPE_KEYS)
    return next((name for name in named if isinstance(name, str) and re.fullmatch(_MEDIA_TYPE, name)), None)


def _is_data(key: str, item: Json) -> bool:
    return key in _DATA_KEYS and isinstance(item, str) and bool(re.fullmatch(_BASE64, item))


def _lifted(media_type: str, data: str, blocks: list[Json]) -> str:
    if media_type not in SIGNATURES:
        raise ValueError(f'a judge cannot be shown {media_type}. To leave the transcript out, write "sees: output".')
    block = media_block(media_type, "".join(data.split()))
    if block not in blocks:
        blocks.append(block)
    return f"[attachment {blocks.index(block) + 1}]"
