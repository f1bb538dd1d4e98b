"""What a reader did that the user could not otherwise know."""

import logging
from functools import cache
from pathlib import Path

from evaldesk.records.text import visible


def remark(text: str) -> None:
    """One line on standard error, however often the file is read."""
    _once(text, Path.cwd())


@cache
def _once(text: str, folder: Path) -> None:
    logging.getLogger("evaldesk").warning(visible(text))
