"""Targets whose samples each have a session in a Python process: a function, or any other kind with a set-up."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from evaldesk.providers.observed import service_tier, unanswered
from evaldesk.records.cases import Case
from evaldesk.records.endings import REFUSED
from evaldesk.records.errors import Unavailable
from evaldesk.records.samples import Answer
from evaldesk.records.values import Json
from evaldesk.targets.answers import answer_from, as_returned, unless_error
from evaldesk.targets.base import Target
from evaldesk.targets.episodes import Episode
from evaldesk.targets.error_replies import unless_apology
from evaldesk.targets.hidden_faults import HANDLES_FAULTS, unless_hidden
from evaldesk.targets.logged_faults import unless_keyless, unless_logged
from evaldesk.targets.other_worktrees import require_own_code
from evaldesk.workers.lease import CannotShare, Lease, Returned
from evaldesk.workers.pool import FunctionPool
from evaldesk.workers.workplace import Workplace


class _Hosted(Target):
    def __init__(self, pool: FunctionPool, is_alone: Callable[[Case], bool]) -> None:
        self._pool, self._is_alone = pool, is_alone

    async def start(self) -> None:
        await self._pool.start()

    async def answer(self, episode: Episode) -> Answer:
        try:
            return await self._pool.run(partial(self._host, episode), self._is_alone(episode.case))
        except Unavailable as error:
            return Answer(outage=str(error))

    async def close(self) -> None:
        await self._pool.close()

    async def _host(self, episode: Episode, lease: Lease) -> Answer:
        """A fault in setting up or tearing down is not the agent's, so it makes an error."""
        if episode.lease:
            episode.restart()
        episode.lease, log = lease, ""
        if self._pool.setup:
            opened = await lease.ask("open", session=episode.session | {"messages": []})
            if fault := opened.failure or opened.outage or _hidden_in(opened, episode):
                if not lease.is_over:
                    await lease.ask("close", last=True)
                return Answer(outage=f"The set-up failed.\n{fault}", log=opened.log)
            episode.session, log = episode.session | opened.value, opened.log
        answer = await episode.play(self.reply)
        answer.log = log + answer.log
        if not lease.is_over:
            closed = await lease.ask("close", last=True)
            answer.log += closed.log
            answer.state = answer.state if closed.state is None else closed.state
            if fault := closed.failure or closed.outage:
                answer.log += f"{fault}\n"
                answer.outage = answer.outage or (None if answer.failure else f"The tear-down failed.\n{fault}")
        return answer


class PythonTarget(_Hosted):
    def __init__(
        self, pool: FunctionPool, is_alone: Callable[[Case], bool], place: Workplace, scripts: list[str]
    ) -> None:
        super().__init__(pool, is_alone)
        self._place, self._scripts = place, scripts
        self._earlier_fault: str | None = None

    async def start(self) -> None:
        require_own_code([], self._scripts, self._place)
        await super().start()

    async def reply(self, episode: Episode) -> Answer:
        lease, has_setup = episode.lease, bool(self._pool.setup)
        assert lease
        request: dict[str, Json] = {"arguments": [episode.input], "last": not (has_setup or episode.case.turns)}
        if lease.takes_session:
            # The process keeps the session, and what the agent has put there.
            session = ({} if lease.has_asked else episode.session) | {"messages": episode.messages}
            request |= {"arguments": [episode.said], "session": session}
        returned = await lease.ask("call", **request)
        if HANDLES_FAULTS in episode.case.tags:
            answer = _as_given(returned)
        else:
            answer = self._unless_after_fault(_unless_providers(returned, episode), returned)
        answer.latency, answer.log = returned.latency, returned.log + answer.log
        answer.state = returned.state if answer.state is None else answer.state
        return answer

    def _unless_after_fault(self, answer: Answer, returned: Returned) -> Answer:
        """An agent may remember an outage, as a circuit breaker does, and stop calling its model."""
        if returned.provider_calls:
            self._earlier_fault = self._earlier_fault or answer.outage
        elif self._earlier_fault and not answer.outage:
            outage = f"The agent called no model, after a provider's fault in another sample.\n{self._earlier_fault}"
            return replace(answer, failure=None, outage=outage)
        return answer


def _hidden_in(opened: Returned, episode: Episode) -> str | None:
    """A provider's fault that a set-up caught. The agent then lacks what it should have brought."""
    found = None if HANDLES_FAULTS in episode.case.tags else unanswered(opened.provider_calls)
    return found.reason if found and found.ending != "failure" else None


def _as_given(returned: Returned) -> Answer:
    if crash := returned.failure or returned.outage:
        return Answer(failure=crash)
    return as_returned(returned.value)


def _in_its_tier(returned: Returned) -> Json:
    match returned.value:
        case {"output": _, "usage": dict() | list() as usage} if tier := service_tier(returned.provider_calls):
            calls = usage if isinstance(usage, list) else [usage]
            calls = [{"service_tier": tier} | call if isinstance(call, dict) else call for call in calls]
            return returned.value | {"usage": calls if isinstance(usage, list) else calls[0]}
    return returned.value


def _unless_providers(returned: Returned, episode: Episode) -> Answer:
    """Raises CannotShare."""
    if returned.refusal:
        answer = Answer(REFUSED, log=f"The model refused.\n{returned.refusal}\n")
    elif returned.failure or returned.outage:
        answer = Answer(failure=returned.failure, outage=returned.outage)
    else:
        answer = unless_error(answer_from(_in_its_tier(returned)), returned.value)
    if not (last := unanswered(returned.provider_calls)):
        answer = unless_keyless(unless_apology(answer, episode.messages), returned.log)
        return answer if returned.provider_calls else unless_logged(answer, returned.log, episode.messages)
    if any(call["is_shared"] for call in returned.provider_calls):
        raise CannotShare
    return unless_hidden(answer, returned, last)


class SetUpTarget(_Hosted):
    def __init__(self, inner: Target, pool: FunctionPool, is_alone: Callable[[Case], bool]) -> None:
        super().__init__(pool, is_alone)
        self._inner = inner

    async def start(self) -> None:
        await self._inner.start()
        await super().start()

    async def reply(self, episode: Episode) -> Answer:
        answer = await self._inner.reply(episode)
        assert episode.lease
        if answer.state is None and not episode.lease.is_over:
            looked = await episode.lease.ask("look")
            answer.state, answer.log = looked.state, answer.log + looked.log + (looked.failure or "")
        return answer

    async def close(self) -> None:
        await asyncio.gather(self._inner.close(), super().close())
