"""An HTTP endpoint as the target."""

import re
from dataclasses import replace

from evaldesk.providers.faults import Fault, TimedOut, Unreachable
from evaldesk.providers.pacing import Pacer
from evaldesk.providers.variables import Variables
from evaldesk.providers.web import Web
from evaldesk.records.endings import NOT_SERVED
from evaldesk.records.errors import StopRun
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json, map_texts
from evaldesk.redaction.secrets import VARIABLE
from evaldesk.suite.targets import HttpSpec, RequestSpec
from evaldesk.suite.templates import render, render_body, render_url
from evaldesk.targets.base import Target
from evaldesk.targets.episodes import Episode
from evaldesk.targets.error_replies import is_providers, unless_apology
from evaldesk.targets.picking import picked_answer, picked_values

_NOT_HANDLED = (429, 503, 529)
_NOT_SIGNED_IN = re.compile(r"(?i)authenticat|credential|api[ _-]?key|(?:invalid|expired|missing) token")
_OWN_KEYS = ("id", "fixture", "params")


class HttpTarget(Target):
    def __init__(self, spec: HttpSpec, timeout: float, variables: Variables) -> None:
        self._spec = spec
        self._endpoint = _Endpoint(spec, timeout, variables)
        self._before = _Endpoint(spec.before, timeout, variables) if spec.before else None

    async def start(self) -> None:
        for endpoint in filter(None, (self._endpoint, self._before)):
            await endpoint.open()

    async def reply(self, episode: Episode) -> Answer:
        if self._before and not episode.has_begun and (fault := await self._prepare(self._before, episode)):
            return Answer(outage=f'The request under "before" failed. {fault}')
        try:
            text, latency = await self._endpoint.send(episode, self._unasked_for(episode))
        except ValueError as error:
            return Answer(outage=str(error))
        except Fault as fault:
            return _as_answer(fault)
        answer = replace(unless_apology(picked_answer(self._spec, text), episode.messages), latency=latency)
        if self._spec.save and not (answer.failure or answer.outage):
            episode.session |= picked_values(self._spec.save, text)
        return answer

    async def close(self) -> None:
        for endpoint in filter(None, (self._endpoint, self._before)):
            await endpoint.close()

    def _unasked_for(self, episode: Episode) -> dict[str, Json]:
        """What the default body gains where the input alone would not do."""
        session, turns = episode.session, episode.case.turns
        if "body" in self._spec.model_fields_set or not (turns or session["fixture"] is not None or session["params"]):
            return {}
        return {"messages": episode.messages, "session": {key: session.get(key) for key in _OWN_KEYS}}

    async def _prepare(self, before: "_Endpoint", episode: Episode) -> str | None:
        """Why the session could not be begun, if it could not."""
        try:
            saved = picked_values(before.spec.save, (await before.send(episode, {}))[0])
        except ValueError as error:
            return str(error)
        except Fault as fault:
            _as_answer(fault)  # it stops the run if no later request could succeed
            return str(fault)
        episode.session |= saved
        lacking = [path for name, path in before.spec.save.items() if name not in saved]
        return f"Its reply has nothing at {lacking[0]}." if lacking else None


class _Endpoint:
    _web: Web

    def __init__(self, spec: RequestSpec, timeout: float, variables: Variables) -> None:
        self.spec, self._variables = spec, variables
        self._pacer = Pacer("The target's server", spec.retries, timeout)
        # A receipt is no answer, unless the suite says where in it the answer is.
        self._may_queue = not isinstance(spec, HttpSpec) or bool(spec.output or spec.stream)

    async def open(self) -> None:
        spec, variables = self.spec, self._variables
        varying = {name: text for name, text in spec.headers.items() if "{{" in text}
        # Before any case is filled in, so that no case's text can name a variable.
        self._url, self._headers, self._body = map_texts(
            [spec.url if "{{" in spec.url else None, varying, spec.body],
            lambda text: VARIABLE.sub(self._as_template, text),
        )
        fixed = variables.headers({name: text for name, text in spec.headers.items() if name not in varying})
        # With a connection for each sample, one that breaks was not merely stale.
        self._web = await Web.open(variables.expand(spec.url), fixed, keep_alive=False)

    async def send(self, episode: Episode, more: dict[str, Json]) -> tuple[str, float]:
        """The reply and its latency. Raises ValueError if a template cannot be filled in, or Fault."""
        values = {"input": episode.said, "context": episode.case.context, "messages": episode.messages}
        values["session"] = episode.session | {"messages": episode.messages}
        url = self._url and render_url(self._url, **values)
        headers = {name: render(text, **values) for name, text in self._headers.items()}
        if bad := next((name for name, text in headers.items() if not (text.isascii() and text.isprintable())), None):
            raise ValueError(f'The header "{bad}" would hold a line break or another character that cannot be sent.')
        body = render_body(self._body, **values)
        return await self._pacer.call(lambda: self._attempt(body | more if more else body, url, headers))

    async def close(self) -> None:
        if hasattr(self, "_web"):
            await self._web.close()

    def _as_template(self, variable: re.Match[str]) -> str:
        return f"{{% raw %}}{self._variables.need(variable[1])}{{% endraw %}}"

    async def _attempt(self, body: Json, url: str | None, headers: dict[str, str]) -> str:
        try:
            return await self._web.send(self.spec.method, body, url, headers, self._may_queue)
        except Fault as fault:
            # Trying again after the agent may have acted would repeat its actions and hide its crashes.
            fault.retry = fault.status in _NOT_HANDLED or isinstance(fault, Unreachable)
            raise


def _as_answer(fault: Fault) -> Answer:
    """The agent's own errors and time-outs fail the sample; those on the way to it make an error."""
    status = fault.status or 0
    if 300 <= status < 400:
        raise StopRun(
            f'The target redirects (HTTP {status}), and headers never follow. Give the final address as "url".'
        )
    is_not_signed_in = status == 403 and _NOT_SIGNED_IN.search(str(fault)) and not is_providers(fault.body)
    if status in (401, 405, 407) or is_not_signed_in:
        raise StopRun(f'The target refuses the request. Check its "headers" and "method". {fault}')
    is_a_providers = fault.kind in ("money", "filter") or (status == 413 and fault.kind == "passing")
    is_a_providers |= is_providers(fault.body)
    if isinstance(fault, TimedOut) or (status and status not in (403, *NOT_SERVED) and not is_a_providers):
        return Answer(failure=str(fault))
    return Answer(outage=str(fault))
