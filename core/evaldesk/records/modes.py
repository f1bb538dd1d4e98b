"""Failure modes: the #words in people's notes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import WITHHELD
from evaldesk.records.values import digest

# Not an order's number, a link's anchor or a character reference.
_TAG = re.compile(r"(?<![\w#&/])#([^\W\d_](?:[\w-]*\w)?)")


def modes_in(text: str) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in _TAG.findall(_composed(text))))


def mode_name(typed: str) -> str:
    name = _composed(typed).strip().removeprefix("#").lower()
    if modes_in(f"#{name}") != [name]:
        raise EvaldeskError(f'"{typed}" cannot name a mode. Start with a letter, and join words as in wrong-refund.')
    return name


def with_mode_renamed(text: str, old: str, new: str) -> str:
    return _TAG.sub(lambda tag: f"#{new}" if tag[1].lower() == old else tag[0], _composed(text))


def without_tags(text: str) -> str:
    return _TAG.sub(r"\1", text)


def notes_that_hold(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Of annotations that come oldest first, those whose words still hold: notes, and each author's latest labels."""
    retracted = {each.retracts for each in annotations}
    verdicts = (each for each in annotations if each.kind == "verdict")
    labels = set({_label_key(each): each.id for each in verdicts}.values())
    gone = retracted | _copies_of_withdrawn(annotations, retracted)
    holds: dict[str | None, bool] = {}
    for each in annotations:
        # A renamed note of a label lasts only as long as that label.
        holds[each.id] = holds.get(each.retracts, True) if each.kind == "note" else each.id in labels
    return [each for each in annotations if each.note and each.id not in gone and holds[each.id]]


def keeping_note(label: Annotation, earlier: Sequence[Annotation]) -> list[Annotation]:
    """What to record for a label, so that one without a note does not take away that of the label it replaces.

    The old words are no reason for another verdict, so they then become a note of their own.
    """
    if label.note or not label.verdict:
        return [label]
    staying = {each.id for each in notes_that_hold([*earlier, label])}
    if not (words := "\n".join(each.note for each in notes_that_hold(earlier) if each.id not in staying)):
        return [label]
    own = (each for each in reversed(earlier) if (each.author, each.rubric) == (label.author, label.rubric))
    replaced = next(each for each in own if each.kind == "verdict")
    if (replaced.verdict, replaced.score) == (label.verdict, label.score):
        return [replace(label, note=words)]
    kept = label.subject.annotation(label.author, kind="note", rubric=label.rubric, note=words, id=kept_note_id(label))
    return [label, kept]


def kept_note_id(label: Annotation) -> str:
    """Of the note that holds the words of the label which this one reversed."""
    return digest(["kept", label.id], 24)


def with_words_restored(arriving: Sequence[Annotation], known: Sequence[Annotation]) -> list[Annotation]:
    """A note that arrives with words withheld does not take away those of the one that it replaces here."""
    words, restored = {each.id: each.note for each in known}, []
    labels = {_label_key(each): each.note for each in known if each.kind == "verdict"}
    for each in arriving:
        original = labels.get(_label_key(each), "") if each.kind == "verdict" else words.get(each.retracts or "", "")
        restored.append(replace(each, note=_filled_in(each.note, original)) if WITHHELD in each.note else each)
        # A copy that was renamed again comes without its words.
        words.setdefault(each.id, restored[-1].note or original)
    return restored


def _label_key(label: Annotation) -> tuple[str, ...]:
    return label.suite, label.output_hash, label.rubric, label.author


def _filled_in(copy: str, original: str) -> str:
    """The copy as it is, unless it differs from the original only in its gaps and its #words.

    One that is all gap keeps it after the original, so that its own words can still be filled in.
    """
    if copy == WITHHELD:
        return f"{original.removesuffix(WITHHELD).rstrip()} {WITHHELD}".lstrip()
    original, pieces, text, at = _composed(original), copy.split(WITHHELD), "", 0
    for number, piece in enumerate(pieces):
        shape = r"#[\w-]+".join(map(re.escape, _TAG.split(piece)[::2]))
        start, end = r"\A" if number == 0 else "", r"\Z" if number == len(pieces) - 1 else ""
        if not (original and (found := re.compile(start + shape + end).search(original, at))):
            return copy
        text, at = text + original[at : found.start()] + piece, found.end()
    return text


def _copies_of_withdrawn(annotations: Sequence[Annotation], retracted: set[str | None]) -> set[str]:
    """Renaming a mode copies a note, which its author may meanwhile have taken back in another ledger."""
    authors = {each.id: each.author for each in annotations if each.id in retracted}
    originals: dict[str, str] = {}
    withdrawn = set()
    for each in annotations:
        if not each.retracts:
            continue
        original = originals.get(each.retracts, each.retracts)
        # A copy that was renamed again comes without its words from a bundle. A blind note was typed in a sheet.
        has_words = each.note or each.id in retracted
        if each.kind == "note" and has_words and not each.blind and each.author == authors.get(each.retracts):
            originals[each.id] = original
        else:
            withdrawn.add(original)
    return {id for id, original in originals.items() if original in withdrawn}


def without_retracted_words(annotations: Sequence[Annotation], renamed: Mapping[str, str]) -> list[Annotation]:
    """What was withdrawn, undone or replaced keeps its record, so that ledgers still merge, but not its text.

    `renamed` has the present name of each rubric that has had another.
    """
    said = [replace(each, rubric=renamed[each.rubric]) if each.rubric in renamed else each for each in annotations]
    choices = (each for each in said if each.kind == "preference")
    latest = {(each.output_hash, each.other_hash, each.rubric, each.author): each.id for each in choices}
    kept = {each.id for each in notes_that_hold(said)} | (set(latest.values()) - {each.retracts for each in said})
    return [replace(each, note="") if each.note and each.id not in kept else each for each in annotations]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
