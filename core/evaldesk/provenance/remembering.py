"""Keeping hashes of secrets and private text in the ledger, since their files are edited and removed."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from secrets import token_hex

from evaldesk.files.embedded_text import Text, text_in
from evaldesk.files.git import private_among
from evaldesk.files.hashes import text_hash
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.privacy import (
    TOO_MANY,
    UNSEARCHABLE,
    PrunedText,
    get_secret_hashes,
    phrases_mark,
    save_phrases,
    save_pruned_texts,
    save_secret_hashes,
)
from evaldesk.provenance.data_files import is_built
from evaldesk.redaction.credentials import is_env_file
from evaldesk.redaction.former_secrets import secret_hash
from evaldesk.redaction.secrets import Secrets
from evaldesk.redaction.settings import is_setting, secret_values
from evaldesk.redaction.variables import read_secrets
from evaldesk.suite.secret_files import known_and_possible_secrets
from evaldesk.suite.targets import JudgeSpec, TargetSpec

MAX_REMEMBERED_CHARACTERS = 1 << 20
MAX_FILES = 1000
BEFORE = " (before the run)"
"""After a path, it names the text that a run changed or removed."""
LISTED = " (its files' names)"
"""After a folder's path, it names the private files that a run found there."""
ANSWERS = " (answers)"
"""In place of a path, it names the answers of private cases."""


def remember_secrets(
    ledger: Ledger, folder: Path, specs: Iterable[TargetSpec | JudgeSpec | None], loaded: Collection[str]
) -> None:
    """A key is replaced, or `git clean` takes `.env`, and the outputs and notes that hold it stay."""
    known, possible = known_and_possible_secrets(folder, specs, loaded)
    _remember_masks(ledger, possible.short_masks | possible.masks | known.masks)


def remember_variables(ledger: Ledger, read: Mapping[str, str]) -> None:
    """The shell that shares a run may lack them."""
    if masks := Secrets.only(read_secrets(read)).masks:
        _remember_masks(ledger, masks)


def _remember_masks(ledger: Ledger, masks: dict[str, str]) -> None:
    salt = max((each.salt for each in get_secret_hashes(ledger)), default="") or token_hex(16)
    save_secret_hashes(ledger, (secret_hash(form, masks[form], salt) for form in masks if not is_setting("", form)))


def remember_private_files(
    ledger: Ledger, folder: Path, hashes: dict[str, str], of_cases: Collection[str] = ()
) -> None:
    """A prompt is soon edited, and the outputs that quote it stay. Files `of_cases` are withheld with those."""
    if private := private_among(folder, hashes):
        remember_secrets(ledger, folder, (), private)
        of_cases = {relative_name(folder, name) for name in of_cases}
    for name in private:
        if phrases_mark(ledger, hashes[name]) is None:
            is_data = not is_built(folder, shown := relative_name(folder, name))
            _remember(ledger, hashes[name], searchable_text(folder / name), is_data and shown not in of_cases, is_data)


def _remember(ledger: Ledger, key: str, read: Text, is_data: bool = True, with_values: bool = True) -> None:
    if is_data and not read.is_whole:
        save_phrases(ledger, key, UNSEARCHABLE)
    elif 0 < len(read.text) <= MAX_REMEMBERED_CHARACTERS:
        from evaldesk.redaction.quotations import phrases_in, write_phrases

        if len(phrases := phrases_in([read.text], with_values)):
            save_phrases(ledger, key, write_phrases(phrases))
    elif read.text and is_data:
        save_phrases(ledger, key, TOO_MANY)


def remember_text(ledger: Ledger, read: Text) -> str:
    """Of a file that no longer has it. Returns the key of its phrases."""
    if len(read.text) > MAX_REMEMBERED_CHARACTERS:
        read = Text("", is_whole=False)
    key = text_hash(f"{BEFORE}{read.text}{BEFORE if read.is_whole else ''}")
    _remember(ledger, key, read)
    return key


def remember_quoted(ledger: Ledger, suite: str, texts: Collection[str], words: str) -> None:
    if texts:
        from evaldesk.redaction.quotations import Quotations, phrases_in, write_phrases

        if Quotations([phrases := phrases_in(texts)]).withhold(words) != words:
            save_pruned_texts(ledger, suite, [PrunedText(ANSWERS, "", write_phrases(phrases))])


def name_as_text(name: str) -> str:
    """A file's name, as an answer may give it. One word in lower case, as of `results.csv`, tells nothing alone."""
    stem = Path(name).stem
    return "\n".join(each for each in (name, stem, re.sub("[_-]", " ", stem)) if not re.fullmatch("[a-z]+", each))


def relative_name(folder: Path, name: str) -> str:
    """Without the folders above the project, which may have any name."""
    return Path(os.path.relpath(folder / name, folder)).as_posix()


def searchable_text(path: Path) -> Text:
    """Of `.env` only its sentences: its other values are masked whole."""
    read = text_in(path)
    if is_env_file(path.name):
        return Text("\n".join(value for value in secret_values(read.text, path.name, True) if " " in value), True)
    return read
