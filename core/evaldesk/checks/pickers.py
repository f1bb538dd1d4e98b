"""Checks that pick parts of the output, for the checks beside them to test."""

import re
from typing import Annotated

from evaldesk.checks.patterns import compiled_path, find_matches
from evaldesk.checks.references import tried_with
from evaldesk.checks.spec import Observed
from evaldesk.checks.texts import RegexText
from evaldesk.checks.values import Picked, ValueCheck, as_json, spelled
from evaldesk.records.values import Json, as_text

_ITEMS = re.compile(r"(.*[^.])(?:\[[*0]\]|\.\*)")


class JsonPath(ValueCheck):
    verbatim = ("json_path",)
    json_path: Annotated[str, tried_with(compiled_path)]
    exists: bool | None = None

    def pick(self, output: Json) -> list[Picked]:
        return [Picked(value, typed=True) for value in compiled_path(self.json_path)(as_json(output))]

    def wants_nothing(self) -> bool:
        return self.exists is False

    def asks_for_empty(self, output: Json) -> bool:
        items = _ITEMS.fullmatch(self.json_path)
        return bool(self.wants_nothing() and items and [] in compiled_path(items[1])(spelled(output)))

    def test_value(self, picked: Picked) -> Observed:
        return self.exists is not False, ""


class Extract(ValueCheck):
    verbatim = ("extract",)
    extract: RegexText
    ignore_case: bool = False

    def pick(self, output: Json) -> list[Picked]:
        found = find_matches(self.extract, as_text(output), self.ignore_case, every=True)
        return [Picked(next((group for group in match.groups() if group is not None), match[0])) for match in found]

    def test_value(self, picked: Picked) -> Observed:
        return True, ""
