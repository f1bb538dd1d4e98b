"""Which words differ between two texts."""

import re
from typing import NamedTuple

from rapidfuzz.distance import Indel

_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


class Piece(NamedTuple):
    text: str
    changed: bool


def diff_words(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Each side in pieces that join up to its whole text."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    left, right = [], []
    for step in Indel.opcodes(old, new):
        left.append(Piece("".join(old[step.src_start : step.src_end]), step.tag != "equal"))
        right.append(Piece("".join(new[step.dest_start : step.dest_end]), step.tag != "equal"))
    return [piece for piece in left if piece.text], [piece for piece in right if piece.text]
