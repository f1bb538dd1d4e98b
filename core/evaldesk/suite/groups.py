"""One spelling for each group, so that "Nominal" and "nominal" are not counted apart."""

import re
import unicodedata
from functools import lru_cache


class Groups:
    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def spelling(self, group: str) -> str:
        """As it was first written."""
        return self._first.setdefault(_plain(group), group)


@lru_cache(maxsize=1024)
def _plain(group: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", group)).casefold().rstrip(".")
