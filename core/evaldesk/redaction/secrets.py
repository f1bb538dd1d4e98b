"""Hiding the values of secret environment variables in whatever is saved."""

import os
import re
from collections.abc import Iterable
from typing import Any

_SECRET_NAME = re.compile(r"(^|_)((API|ACCESS)?_?KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)($|_)", re.IGNORECASE)
_SHORTEST = 8  # shorter values would match ordinary words


class Secrets:
    def __init__(self, named: Iterable[str] = ()) -> None:
        """Covers the variables that are named, and those whose names look secret."""
        names = {*named, *filter(_SECRET_NAME.search, os.environ)}
        values = {os.environ.get(name, "").strip(): name for name in sorted(names)}
        longest_first = sorted(values, key=len, reverse=True)
        self._masks = [(value, f"[secret:{values[value]}]") for value in longest_first if len(value) >= _SHORTEST]

    def mask(self, value: Any) -> Any:
        """A text or JSON value with each secret replaced by its variable's name."""
        if not self._masks:
            return value
        if isinstance(value, str):
            for secret, mask in self._masks:
                value = value.replace(secret, mask)
            return value
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        return [self.mask(item) for item in value] if isinstance(value, list) else value
