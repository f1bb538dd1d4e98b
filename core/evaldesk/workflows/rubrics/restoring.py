"""Going back to a version in a rubric's history."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import RubricEdit
from evaldesk.records.samples import WITHHELD
from evaldesk.suite.rubric_files import reworded
from evaldesk.suite.rubrics import Wording, parse_rubric
from evaldesk.workflows.rubrics.editing import RubricFile

Words = dict[int | None, str]
"""By step. The question's are under None."""


def restored_text(file: RubricFile, reference: str) -> str:
    return _text_from(file, file.history(), file.earlier(reference))


def restorable_history(file: RubricFile) -> dict[int, RubricEdit]:
    """Each with the text that going back to it gives. A model's draft that no longer fits the file comes whole."""
    history, edits = file.history(), file.numbered_history()
    for number, edit in edits.items():
        with suppress(EvaldeskError):
            edits[number] = replace(edit, text=_text_from(file, history, edit))
    return edits


def _text_from(file: RubricFile, history: list[RubricEdit], edit: RubricEdit) -> str:
    """A model's draft changes only words, and none that a person has edited since."""
    if edit.by_model and WITHHELD in edit.text and not (file.path.exists() and WITHHELD in file.text()):
        raise EvaldeskError("Some of that draft's words were withheld as private. Have another suggested.")
    if not (edit.by_model and file.path.exists()):
        return edit.text
    text = file.text()
    file.parse(text)  # so that an error names the file
    origin, words = _origin(edit, history), dict(_words(edit.text))
    if words.keys() != _words(text).keys():
        raise EvaldeskError(f"The steps of {file.name} have changed since that draft. Have another suggested.")
    drafts = (each for each in history if each.by_model and each.version)
    by_models = {new for each in drafts for new in _words(each.text).items() - _origin(each, history).items()}
    for step, present in _words(text).items():
        if present in (origin.get(step), words[step]) or (step, present) in by_models:
            continue
        if words[step] != origin.get(step):
            part = "the question" if step is None else f"step {step}"
            raise EvaldeskError(f"That draft rewords {part}, which has been edited since. Have another suggested.")
        words[step] = present
    steps = {step: meaning for step, meaning in words.items() if step is not None}
    return reworded(text, Wording(words[None], steps), file.path)


def _origin(draft: RubricEdit, history: list[RubricEdit]) -> Words:
    """The file's when the draft was made. One from a teammate's ledger may be older than every version here."""
    saved = [each for each in history if each.version and not each.draft] or [draft]
    return _words(next((each for each in reversed(saved) if each.at < draft.at), saved[0]).text)


@lru_cache(256)
def _words(text: str) -> Words:
    question, scale = parse_rubric(text, "the rubric").wording
    return dict([(None, question), *scale.items()])
