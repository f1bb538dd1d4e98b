"""The check that an agent made exactly the calls that it should."""

from typing import Annotated, NamedTuple, Self

from pydantic import model_validator

from evaldesk.checks.answers import reported_calls
from evaldesk.checks.references import has_reference, is_reference, tried_with
from evaldesk.checks.spec import Check, Observed
from evaldesk.checks.values import same, shown, spelled
from evaldesk.files.specs import BadKey, Many, Text
from evaldesk.records.dialects import read_call
from evaldesk.records.samples import Answer
from evaldesk.records.text import listed
from evaldesk.records.transcripts import ToolCall
from evaldesk.records.values import Json

_BARE = {"name", "id", "type"}
_WITH_ARGUMENTS = {"arguments", "input", "args", "parameters", "function"}


class WantedCall(NamedTuple):
    name: str
    arguments: Json
    """None fits any."""


def _wanted_calls(written: Json) -> list[WantedCall]:
    calls = spelled(written)
    if not isinstance(calls, list):
        raise ValueError('"tool_calls" is a list, as in [{name: refund, arguments: {order: 102}}].')
    wanted = []
    for each in calls:
        keys = each.keys() if isinstance(each, dict) else set()
        # Misspelt arguments would fit every call.
        if unknown := keys - _BARE - _WITH_ARGUMENTS:
            raise ValueError(f'a call has a "name" and "arguments", and no "{min(map(str, unknown))}".')
        call = read_call(each)
        wanted.append(WantedCall(call.name, call.arguments if keys & _WITH_ARGUMENTS else None))
    return wanted


class ToolCalls(Check):
    tool_calls: Annotated[Json, tried_with(_wanted_calls)]
    among: Many[Text] | None = None
    ordered: bool = False

    @model_validator(mode="after")
    def _counts_something(self) -> Self:
        if self.among and self.tool_calls and not (self.from_expected or is_reference(self.tool_calls)):
            names = [call.name for call in _wanted_calls(self.tool_calls)]
            if not has_reference([names, self.among]) and set(names).isdisjoint(self.among):
                raise BadKey("among", f'"among" leaves out every listed call: {listed(names)}. Is a name misspelt?')
        return self

    def test(self, answer: Answer) -> Observed:
        calls = reported_calls(answer)
        missing, ticks = self.tick(calls)
        made = [call for call in calls if self._counts(call.name)]
        extra = [call for call, tick in zip(calls, ticks, strict=True) if tick is False]
        faults = [f"no {_shown(call)}" for call in missing] + [f"an unexpected {_shown(call)}" for call in extra]
        if faults:
            return False, listed(faults)
        if self.ordered and not all(map(self._fits, self._wanted(), made)):
            return False, f"another order: {listed([call.name for call in made], 12)}"
        return True, "just those calls"

    def tick(self, calls: list[ToolCall]) -> tuple[list[WantedCall], list[bool | None]]:
        """The calls that are missing, and whether each of those made was wanted. None is one that does not count."""
        ticks: list[bool | None] = [False if self._counts(call.name) else None for call in calls]
        missing = []
        # A bare name must not take the call that another's arguments ask for.
        for call in sorted(self._wanted(), key=lambda call: call.arguments is None):
            at = next((n for n, each in enumerate(calls) if ticks[n] is False and self._fits(call, each)), None)
            if at is None:
                missing.append(call)
            else:
                ticks[at] = True
        return missing, ticks

    def _wanted(self) -> list[WantedCall]:
        return [call for call in _wanted_calls(self.tool_calls) if self._counts(call.name)]

    def _counts(self, name: str) -> bool:
        return self.among is None or name in self.among

    def _fits(self, wanted: WantedCall, made: ToolCall) -> bool:
        if wanted.name != made.name:
            return False
        return wanted.arguments is None or same(wanted.arguments, made.arguments, False, self.from_expected)


def _shown(call: WantedCall | ToolCall) -> str:
    return f"{call.name} {shown(call.arguments)}" if call.arguments else call.name
