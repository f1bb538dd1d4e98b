"""An HTTP endpoint as the target."""

import re

from evaldesk.checks.patterns import compiled_path
from evaldesk.providers.faults import Fault, TimedOut, Unreachable
from evaldesk.providers.pacing import Pacer
from evaldesk.providers.variables import Variables
from evaldesk.providers.web import Web, json_or_text
from evaldesk.records.cases import Case
from evaldesk.records.errors import StopRun
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, map_texts
from evaldesk.redaction.secrets import VARIABLE
from evaldesk.suite.targets import HttpSpec
from evaldesk.suite.templates import render_body
from evaldesk.targets.answers import answer_from, answer_in
from evaldesk.targets.base import Target

_NOT_HANDLED = (429, 503, 529)
_GATEWAY = (408, 502, 504)


class HttpTarget(Target):
    _web: Web
    _body: Json

    def __init__(self, spec: HttpSpec, timeout: float, variables: Variables) -> None:
        self._spec, self._variables = spec, variables
        self._pacer = Pacer("The target's server", spec.retries, timeout)

    async def start(self) -> None:
        # Before any case is filled in, so that no case's text can name a variable.
        self._body = map_texts(self._spec.body, lambda text: VARIABLE.sub(self._as_template, text))
        # With a connection for each sample, one that breaks was not merely stale.
        self._web = await Web.open(
            self._variables.expand(self._spec.url), self._variables.headers(self._spec.headers), keep_alive=False
        )

    async def answer(self, case: Case, number: int) -> Answer:
        try:
            body = render_body(self._body, case.input, case.context)
        except ValueError as error:
            return Answer(outage=str(error))
        try:
            text, latency = await self._pacer.call(lambda: self._attempt(body))
        except Fault as fault:
            return _blame(fault)
        answer = self._pick(text) if self._spec.output else answer_in(text)
        answer.latency = latency
        return answer

    async def close(self) -> None:
        if hasattr(self, "_web"):
            await self._web.close()

    def _as_template(self, variable: re.Match[str]) -> str:
        return f"{{% raw %}}{self._variables.need(variable[1])}{{% endraw %}}"

    async def _attempt(self, body: Json) -> str:
        try:
            return await self._web.send(self._spec.method, body)
        except Fault as fault:
            # Trying again after the agent may have acted would repeat its actions and hide its crashes.
            fault.retry = fault.status in _NOT_HANDLED or isinstance(fault, Unreachable)
            raise

    def _pick(self, text: str) -> Answer:
        document, spec = json_or_text(text), self._spec
        assert spec.output
        try:
            found = compiled_path(spec.output)(document)
            calls = _calls_at(spec.tool_calls, document) if spec.tool_calls else None
        except ValueError as error:
            return Answer(text, failure=f"The reply cannot be searched: {error}")
        if not found or (found == [None] and not calls):
            said = answer_from(document)
            return said if said.outage else Answer(text, failure=f"The reply has nothing at {spec.output}.")
        return answer_from({"output": found[0] if len(found) == 1 else found, "tool_calls": calls})


def _calls_at(path: str, document: Json) -> list[Json] | None:
    """None where one named field is absent: a misspelt path must not read as "no tool was called"."""
    found = compiled_path(path)(document)
    if len(found) == 1 and isinstance(found[0], list | None):
        return found[0] or []
    return found if found or "*" in path or "?" in path else None


def _blame(fault: Fault) -> Answer:
    """The agent's own errors and time-outs fail the sample; those on the way to it make an error."""
    status = fault.status or 0
    if 300 <= status < 400:
        raise StopRun(
            f'The target redirects (HTTP {status}), and headers never follow. Give the final address as "url".'
        )
    if status in (401, 405, 407):
        raise StopRun(f'The target refuses the request. Check its "headers" and "method". {fault}')
    if isinstance(fault, TimedOut) or (status and status not in (*_NOT_HANDLED, *_GATEWAY)):
        return Answer(failure=str(fault))
    return Answer(outage=str(fault))
