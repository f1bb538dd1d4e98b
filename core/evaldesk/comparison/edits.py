"""The kind of edit that leads from one text to a nearly equal one."""

import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import OSA, Indel, Prefix

_WORD = re.compile(r"\w+")
_FEWEST_WORDS = 4
_KEPT = 0.6
"""Where a smaller share of the words is kept, the text was written afresh."""
_SHORT_WORD = 3


def kind_of_edit(before: str, after: str) -> str | None:
    old, new = _WORD.findall(before.casefold()), _WORD.findall(after.casefold())
    if before == after or len(old) < _FEWEST_WORDS:
        return None
    if old == new or "".join(before.split()) == "".join(after.split()):
        return _of_form(before, after)
    kept = Indel.normalized_similarity(old, new)
    if len(old) == len(new) and sorted(old) == sorted(new):
        return "moves a word or two" if Indel.distance(old, new) <= 4 else "has its words in another order"
    if kept < _KEPT:
        return None
    lost, gained = list((Counter(old) - Counter(new)).elements()), list((Counter(new) - Counter(old)).elements())
    if not lost:
        return _of_addition(gained, old, new)
    if not gained:
        return f"drops {_kind_of_words(lost, before)}"
    return _of_replacement(lost, gained, before)


def _of_form(before: str, after: str) -> str:
    if "".join(before.split()) == "".join(after.split()):
        return "changes only spacing"
    if before.casefold() == after.casefold():
        if after.islower():
            return "is now all in lower case"
        return "changes the case of its first letter" if before[1:] == after[1:] else "changes only capitals"
    if before.startswith(after):
        return "drops its closing punctuation"
    return "adds punctuation" if len(after) > len(before) else "changes only punctuation"


def _of_addition(gained: Sequence[str], old: Sequence[str], new: Sequence[str]) -> str:
    if _stutters(new) > _stutters(old):
        return "repeats a word" if len(gained) == 1 else "repeats words several times"
    return "adds a word" if len(gained) == 1 else "adds words"


def _stutters(words: Sequence[str]) -> int:
    return sum(map(str.__eq__, words, words[1:]))


def _of_replacement(lost: Sequence[str], gained: Sequence[str], before: str) -> str | None:
    if all(map(_is_number, [*lost, *gained])):
        return "changes only numbers"
    if len(lost) == len(gained) == 1 and len(lost[0]) > _SHORT_WORD:
        old, new = lost[0], gained[0]
        if Indel.distance(old, new) == len(old) - len(new) == 1:
            return "drops a letter"
        if OSA.distance(old, new) <= 2 and Prefix.similarity(old, new) < min(len(old), len(new)) - 1:
            return "respells a word"
        if Prefix.similarity(old, new) > _SHORT_WORD:
            return "changes a word's ending"
    if max(len(lost), len(gained)) > 4:
        return None
    kind = _kind_of_words(lost, before)
    return f"replaces {'a word or two' if kind in ('a word', 'words') else kind}"


def _kind_of_words(words: Sequence[str], text: str) -> str:
    if all(map(_is_number, words)):
        return "a number"
    names = {word.casefold() for word in _WORD.findall(text)[1:] if word[0].isupper()}
    if names.issuperset(words):
        return "a name"
    if len(words) <= 2 and all(len(word) <= _SHORT_WORD for word in words):
        return "a short word"
    return "a word" if len(words) == 1 else "words"


def _is_number(word: str) -> bool:
    return word[0].isdigit()
