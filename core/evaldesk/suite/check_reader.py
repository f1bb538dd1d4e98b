"""From checks as written to a suite's scorers. The files that a check names are part of its version."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from evaldesk.checks.custom import PythonCheck
from evaldesk.checks.references import is_reference
from evaldesk.checks.registry import expanded, read_check
from evaldesk.checks.spec import Check
from evaldesk.files.disk import read_bytes, read_text
from evaldesk.files.hashes import file_hash
from evaldesk.files.json_text import parse_json
from evaldesk.files.locations import Where, within
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json
from evaldesk.suite.cases import matching_files
from evaldesk.suite.suite import Suite


class CheckReader:
    """Reads each different check, and each file, once."""

    def __init__(self, suite: Suite, folder: Path) -> None:
        self._suite, self._folder = suite, folder
        self._ids: dict[tuple[str, bool, int | None], ScorerId] = {}
        self._schema, self._hashes = cache(self._read_schema), cache(self._hash_files)
        self._source = cache(read_bytes)

    def add(self, written: list[Json], where: Where, of_one_case: bool, turn: int | None = None) -> Iterator[ScorerId]:
        """Gives the scorers' ids. An item may itself be a list, as a YAML alias of several checks is."""
        for index, item in enumerate(written):
            if isinstance(item, list):
                yield from self.add(item, within(where, index), of_one_case, turn)
                continue
            key = repr(item), of_one_case, turn
            if key not in self._ids:
                check, file = self._read(item, within(where, index), of_one_case)
                check.turn = turn
                self._ids[key] = self._suite.add_check(check)
                if file:
                    self._suite.origins.scorers[file].append(self._ids[key])
            yield self._ids[key]

    def _read(self, written: Json, where: Where, of_one_case: bool) -> tuple[Check, str]:
        """With the name of its schema's or its function's file, if it has one."""
        check, file = read_check(written, where), ""
        try:
            if isinstance(name := check.settings.get("json_schema"), str) and not is_reference(name):
                check = read_check(expanded(written) | {"json_schema": self._schema(name)}, lambda _: name)
                file = name
            if isinstance(check, PythonCheck):
                check.depends_on["files"] = self._hashes(check.module, *check.sources or ())
                if file := self._file_of(check.module):
                    check.read_source(self._source(self._folder / file))
        except EvaldeskError as error:
            raise EvaldeskError(f"{where([])}: {error}") from None
        if check.invariant and of_one_case:
            # Otherwise the same check would block in other cases, where it is not invariant.
            check.depends_on["invariant"] = True
        return check, file

    def _read_schema(self, name: str) -> Json:
        path = self._folder / name
        schema = (parse_json if path.suffix.lower() == ".json" else parse_yaml)(read_text(path), path)
        if not isinstance(schema, dict):
            raise EvaldeskError(f"{path} must hold a JSON Schema, which is an object.")
        return schema

    def _file_of(self, module: str) -> str:
        """A module in the suite's folder counts too; an installed one has no file here."""
        if module.endswith(".py"):
            return module
        stem = module.replace(".", "/")
        return next((name for name in (f"{stem}.py", f"{stem}/__init__.py") if (self._folder / name).is_file()), "")

    def _hash_files(self, module: str, *sources: str) -> list[str]:
        patterns = filter(None, [self._file_of(module), *sources])
        return [file_hash(path) for pattern in patterns for path in matching_files(self._folder, pattern)]
