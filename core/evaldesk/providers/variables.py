"""The variables that a suite's addresses, headers and keys come from."""

import os
from collections.abc import Mapping

from evaldesk.records.errors import StopRun
from evaldesk.redaction.secrets import VARIABLE


class Variables:
    """The environment's, then those of .env. None is exported, or an agent that loads the file would miss edits."""

    def __init__(self, dotenv: Mapping[str, str]) -> None:
        self._dotenv = dotenv

    def get(self, name: str) -> str:
        return os.environ.get(name, "").strip() or self._dotenv.get(name, "").strip()

    def need(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise StopRun(f"The suite needs the environment variable {name}, which is not set. Set it, or put it in .env.")

    def expand(self, text: str) -> str:
        """Fill in each ${VARIABLE}."""
        return VARIABLE.sub(lambda match: self.need(match[1]), text)

    def expand_known(self, text: str) -> str:
        """For work that makes no call, such as an estimate."""
        return VARIABLE.sub(lambda match: self.get(match[1]) or match[0], text)

    def headers(self, written: Mapping[str, str]) -> dict[str, str]:
        """Checked here, because a library's complaint would quote the value."""
        values = {name: self.expand(text).strip() for name, text in written.items()}
        for name, value in values.items():
            if not (value.isascii() and value.isprintable()):
                raise StopRun(f'The header "{name}" holds a line break or another character that cannot be sent.')
        return values
