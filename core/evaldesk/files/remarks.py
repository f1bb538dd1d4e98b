"""What a reader did that the user could not otherwise know."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from evaldesk.records.text import visible

_mask: Callable[[str], str] = str
_shows_private: Callable[[], bool] = bool


def mask_remarks(mask: Callable[[str], str], shows_private: Callable[[], bool] = bool) -> None:
    """A remark may quote a file, and standard error may be a log."""
    global _mask, _shows_private
    _mask, _shows_private = mask, shows_private


def remark(text: str, private: str = "") -> None:
    """One line on standard error, however often the file is read. Only a person's own terminal gets `private` too."""
    if line := f"{text} {private}".strip() if private and _shows_private() else text:
        _once(line, Path.cwd())


def remark_either(text: str, private: str) -> None:
    """A person's own terminal gets `private` in place of the text."""
    remark(private if _shows_private() else text)


@cache
def _once(text: str, folder: Path) -> None:
    import logging

    logging.getLogger("evaldesk").warning(visible(_mask(text)))
