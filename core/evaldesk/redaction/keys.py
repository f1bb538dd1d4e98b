"""Masking keys that nobody declared, by their shape. Only sure ones, since an output should stay as it was scored."""

import re
from string import ascii_letters, digits

_KEY_LETTERS = f"{ascii_letters}{digits}_+/=-".encode()
_AS_X = bytes.maketrans(_KEY_LETTERS, b"x" * len(_KEY_LETTERS))


def mask_keys(text: str) -> str:
    if "://" not in text and not _has_long_word(text):
        return text
    from evaldesk.redaction.personal import candidates, has_key_prefix, joined  # its patterns are slow to compile

    sure = (
        found
        for found in candidates(text, ["key"])
        if _is_sure(found.text, text[max(found.start - 80, 0) : found.start], has_key_prefix(found.text))
    )
    parts, at = [], 0
    for found in joined(text, sure):
        parts += [text[at : found.start], "[secret:key]"]
        at = found.end
    return "".join([*parts, text[at:]])


def is_random(text: str) -> bool:
    """Unlike a word, a model's name or an id such as `refund-2027-01`."""
    runs = re.findall(r"[A-Za-z0-9]{16,}", text)
    return any(not run.isalpha() and not run.isdigit() for run in runs)


def halves(secret: str) -> list[str]:
    """Of a key, one of which is left where a log clips it. A shorter start may be common to all of a vendor's."""
    if not (re.fullmatch(r"[\w+/=.-]{17,}", secret) and is_random(secret)):
        return []
    size = max(16, len(secret) // 2)
    return [half for half in (secret[:size], secret[-size:]) if not re.fullmatch(r"[a-z_./-]+", half)]


def mask_clipped(text: str, half: str, secret: str, mask: str) -> str:
    """With as much of the key as goes on from that half."""
    step = 1 if secret.startswith(half) else -1  # an end is a start, read backwards
    first, *others = text[::step].split(half[::step])
    rest = secret[::step][len(half) :]
    ends = (each[max(size for size in range(len(rest) + 1) if each.startswith(rest[:size])) :] for each in others)
    return mask[::step].join([first, *ends])[::step]


def mask_wrapped(text: str, secret: str, mask: str) -> str:
    """Where a key was broken over lines."""
    if secret[:8] not in text and secret[-8:] not in text:
        return text
    return re.sub(r"(?:\s|\\n)*+".join(map(re.escape, secret)), lambda _: mask, text)


def _has_long_word(text: str) -> bool:
    """Sixteen of a key's characters in a row. Every text that leaves is asked, and a pattern is far slower."""
    return b"x" * 16 in text.encode("ascii", "replace").translate(_AS_X)


def _is_sure(key: str, before: str, has_prefix: bool) -> bool:
    if re.fullmatch(r"[A-Za-z0-9+/]{80}", before):  # an image's data spells any prefix now and then
        return False
    in_address = bool(re.search(r"://[\w.%+-]*:$", before)) and key[0] not in "${<"
    return in_address or (has_prefix and not key.islower()) or is_random(key)
