"""The check for a JSON object anywhere in a value, as in a code fence or after a greeting."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, Self

from pydantic import model_validator

from evaldesk.checks.schemas import JsonSchema
from evaldesk.checks.spec import Observed
from evaldesk.checks.values import Picked, ValueCheck
from evaldesk.records.values import Json

MAX_FALSE_STARTS = 1000
_START = re.compile(r'\{\s*["}]')


class ContainsJson(ValueCheck):
    contains_json: Literal[True] | dict[str, Json]
    """Or a schema, which one of the objects must fit."""

    @cached_property
    def schema_check(self) -> JsonSchema:
        return JsonSchema.model_validate({"json_schema": {} if self.contains_json is True else self.contains_json})

    @model_validator(mode="after")
    def _has_a_valid_schema(self) -> Self:
        _ = self.schema_check
        return self

    def test_value(self, picked: Picked) -> Observed:
        remark = "with no JSON object"
        for found in _objects(picked.text):
            holds, remark = self.schema_check.test_value(Picked(found, typed=True))
            if holds:
                return True, ""
        return False, remark


def _objects(text: str) -> Iterator[Json]:
    at = false_starts = 0
    while start := _START.search(text, at):
        try:
            found, at = json.JSONDecoder().raw_decode(text, start.start())
        except ValueError:
            at, false_starts = start.start() + 1, false_starts + 1
            if false_starts > MAX_FALSE_STARTS:
                raise ValueError(f"the output starts over {MAX_FALSE_STARTS:,} objects that are not JSON.") from None
        else:
            yield found
