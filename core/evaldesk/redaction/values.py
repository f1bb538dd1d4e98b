"""The pieces of a text that tell on their own where they came from: a name, an address, a number, a whole cell."""

import re
from collections.abc import Iterator

from evaldesk.redaction.everyday_words import is_everyday
from evaldesk.redaction.words import UNSPACED, words_of

PHRASE_WORDS = 5
"""So many in a row are a quotation wherever they stand."""
UNSPACED_PHRASE = 8
"""Likewise, where each character counts as a word."""
_CELL_END = re.compile(r"""[,;|\t<>"`]|\b\w++(?:["']:|: )|(?<!\w)'|'(?!\w)""")
"""A key is no cell: the agent's code and answers use it too."""
_IN_PROSE = re.compile(r"(?<=\w)[,;] (?=\w)")
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?=[T _]\d)")
"""Of a timestamp."""
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+")
_NUMBER = re.compile(
    r"\d(?<![^\W_A-Z]\d)(?:\d{0,2}(?:,\d{3}(?!\d))+(?:\.\d+)?|\d*+(?:[ ().-]{1,2}+\d++){0,7})(?![^\W_])"
)
_NO_DIGIT = re.compile(r"\D")
_NAME = re.compile(r"[^\W\d_a-z](?<![^\W_].)(?:[^\W\d_]|-{2,})++")
"""`plain` leaves hyphens where an escape was."""
_TAG = re.compile(r"(?<![\w#&/])#[^\W\d_][\w-]*")
_LETTERS = re.compile(r"[^\W\d_]+")
_CODE = re.compile(rb"(?:\D*+\d){3}")
_SHORTEST_NAME = 3
_SHORTEST_CODE = 5
_SHORTEST_CELL = 6
_LAST_DIGITS = 8
"""A phone number is the same with and without its country's code."""


def values_in(plain_text: str) -> Iterator[list[bytes]]:
    """The words of each. Those that `spelled_values` finds are one word, its key."""
    cells, words = _CELL_END.sub("\n", plain_text), set(words_of(plain_text))
    for cell in {*cells.split("\n"), *(_EMAIL.findall(plain_text) if "@" in plain_text else ())}:
        its_words = words_of(cell)
        if 2 < len(its_words) < PHRASE_WORDS or (is_telling_cell(its_words) and all(map(_is_uncommon, its_words))):
            yield its_words
        elif PHRASE_WORDS <= len(its_words) < UNSPACED_PHRASE and UNSPACED.match(its_words[0].decode()):
            yield from (its_words[: PHRASE_WORDS - 1], its_words[1 - PHRASE_WORDS :])
    # One uncommon word is enough in a table's cell, such as "in prison", but not in a clause, such as "of course".
    for cell in set(_CELL_END.sub("\n", _IN_PROSE.sub(" ", plain_text)).split("\n")):
        if len(pair := words_of(cell)) == 2 and is_telling_cell(pair) and cell.rstrip()[-1] not in ".!?:":
            yield pair
    yield from ([word] for word in words if len(word) >= _SHORTEST_CODE and _CODE.match(word))
    numbers = {*_NUMBER.findall(plain_text), *(_NUMBER.findall(cells) if "," in plain_text else ())}
    yield from ([key] for key in map(_number_key, {*numbers, *_DATE.findall(plain_text)}) if key)
    names = (key for key in map(_name_key, set(_NAME.findall(plain_text))) if key)
    yield from ([key] for key in names if not is_everyday(key[1:]))


def spelled_values(plain_text: str) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """The key and place of each number, however it is grouped, and of each word that has a capital or is in a #tag."""
    for pattern, key_of in ((_NUMBER, _number_key), (_DATE, _number_key), (_NAME, _name_key)):
        yield from ((key, found.span()) for found in pattern.finditer(plain_text) if (key := key_of(found[0])))
    for tag in _TAG.finditer(plain_text) if "#" in plain_text else ():  # people write a tag in lower case
        words = _LETTERS.finditer(plain_text, *tag.span())
        yield from ((key, word.span()) for word in words if (key := _name_key(word[0].capitalize())))


def is_telling_cell(words: list[bytes]) -> bool:
    if len(words) == 1:
        word = words[0].decode()
        has_no_capitals = word.isalpha() and word == word.upper()  # as in Arabic, whose names are short
        return len(word) >= (2 if has_no_capitals else _SHORTEST_CELL) and not is_everyday(words[0])
    return len(words) < PHRASE_WORDS and any(map(_is_uncommon, words))


def _is_uncommon(word: bytes) -> bool:
    return len(word) > 1 and not word.isdigit() and not is_everyday(word)


def _number_key(number: str) -> bytes:
    digits = number if number.isdigit() else _NO_DIGIT.sub("", number)
    return b"#" + digits[-_LAST_DIGITS:].encode() if len(digits) >= _SHORTEST_CODE else b""


def _name_key(word: str) -> bytes:
    name = word.replace("-", "")
    return b"^" + name.lower().encode() if name[0].isupper() and len(name) >= _SHORTEST_NAME else b""
