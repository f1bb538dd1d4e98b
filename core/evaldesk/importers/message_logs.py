"""Logs of messages as rows: one for each thing that a user asked an API, or for each conversation logged whole."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from evaldesk.files.fields import reach, unpacked
from evaldesk.files.tables import Table
from evaldesk.importers.foreign import TraceFormat, shaped_as
from evaldesk.importers.messages import (
    CUT_OFF,
    answer_start,
    calls_in,
    is_cut_off,
    output_of,
    trailing_results,
    turns_in,
    user_words,
)
from evaldesk.importers.times import time_of
from evaldesk.importers.traced import Call, Trace
from evaldesk.importers.usage import Spent, totals
from evaldesk.providers.usage import usage_in
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.transcripts import Message, Turn, as_messages
from evaldesk.records.values import Json, as_text, digest, total
from evaldesk.targets.rows import AMOUNTS, recorded_answer

_REPLY_KEYS = ("request", "response", "choices", "output", "content")
_EVENTS = re.compile(r"\s*(event:.*\s+)?data: ?\{")


@dataclass(slots=True)
class _LoggedCall:
    line: dict[str, Json]
    id: Json
    messages: list[Turn]
    spent: list[Spent]
    seconds: list[float | None]
    error: Json
    is_cut_off: bool
    time: Json
    is_whole: bool
    """It is a conversation, and not a request with its response."""


def _recognises(rows: list[Json]) -> bool:
    for row in rows:
        if "request" not in row:
            return row.get("object") == "response" or ("messages" in row and "input" not in row)
        # A log may start with requests that hold no messages, such as one for a list of models.
        if turns_in(_body(row["request"])):
            return True
    return False


def _read(path: Path, table: Table) -> list[Json]:
    """Each request repeats the history, so one that only adds tool results takes the place of the one before."""
    calls: dict[int, _LoggedCall] = {}
    waiting: dict[str, list[int]] = defaultdict(list)
    by_response: dict[str, list[Turn]] = {}
    for index, line in enumerate(table.rows):
        with shaped_as(FORMAT.name, table.where([index])):
            request = _body(line.get("request", line))
            response = _body(line.get("response", None if "request" in line else line)) or {}
            if _is_streamed(response):
                raise EvaldeskError(
                    f"{table.where([index])}: the response is in pieces, as a stream sends it. "
                    "Log each response whole, once its stream has ended."
                )
            asked = by_response.get(as_text(request.get("previous_response_id")), []) + _asked(request)
            call = calls[index] = _logged_call(line, request, response, asked)
            by_response[as_text(call.id) or "-"] = call.messages
            if call.is_whole:
                continue
            results = trailing_results(asked)
            if results and (earlier := waiting[_key(asked[: -len(results)])]):
                before = calls.pop(earlier.pop())
                call.spent[:0], call.seconds[:0] = before.spent, before.seconds
            if calls_in(call.messages[-1:]):
                waiting[_key(call.messages)].append(index)
    return [_row(call) for call in calls.values()]


FORMAT = TraceFormat("a log of messages", _recognises, _read)


def _body(part: Json) -> Json:
    part = unpacked(part)
    return unpacked(part.get("body", part)) if isinstance(part, dict) else part


def _is_streamed(response: Json) -> bool:
    if isinstance(response, str):
        return bool(_EVENTS.match(response))
    return isinstance(response, list) or bool(reach(response, "choices.0.delta") and not turns_in(response))


def _asked(request: dict[str, Json]) -> list[Turn]:
    return turns_in(
        {key: request[key] for key in ("model", "system", "instructions", "messages", "input") if key in request}
    )


def _logged_call(line: dict[str, Json], request: dict[str, Json], response: Json, asked: list[Turn]) -> _LoggedCall:
    if isinstance(response, str):
        response = {"output": response}
    said = response.get("content", response.get("output"))
    if "choices" in response:
        answered = turns_in({"choices": response["choices"]})
    elif isinstance(response.get("output"), list):
        answered = turns_in(said)
    else:
        answered = [] if said is None else turns_in({"role": "assistant", "content": said})
    logged = recorded_answer({name: line[name] for name in AMOUNTS if name in line})
    return _LoggedCall(
        line,
        response.get("id"),
        asked + answered,
        [Spent(response.get("model") or request.get("model"), usage_in(response), logged.cost)],
        [logged.latency],
        reach(response, "error.message") or response.get("error") or line.get("error"),
        is_cut_off(response),
        response.get("created") or response.get("created_at"),
        is_whole=line.keys().isdisjoint(_REPLY_KEYS),
    )


def _key(messages: list[Turn]) -> str:
    """Clients often drop an assistant's words when they send its tool calls back."""
    return digest([[m["content"] for m in as_messages(messages) if m["role"] in ("user", "tool")], calls_in(messages)])


def _row(call: _LoggedCall) -> dict[str, Json]:
    start = answer_start(call.messages)
    row = Trace(Call(as_messages(call.messages[:start]) or None, as_messages(call.messages[start:]) or None)).row()
    return {
        **call.line,
        **row,
        "turns": None,
        **(_conversation(call.messages) if call.is_whole else {}),
        **totals(call.spent),
        "id": call.line.get("id") or call.id,
        "time": time_of(call.line) or call.time,
        "latency": total(call.seconds),
        "outage": call.error,
        "failure": CUT_OFF if call.is_cut_off else call.line.get("failure"),
    }


def _conversation(turns: list[Turn]) -> dict[str, Json]:
    """All of it is the agent's doing, so like a case with `turns` it starts from the user's first words."""
    said = [turn for turn in turns if isinstance(turn, Message) and turn.role == "assistant" and turn.text]
    asked = user_words(turns)
    return {
        "input": asked[0] if asked else None,
        "turns": [{"user": words} for words in asked] if len(asked) > 1 else None,
        "output": output_of(said or turns),
        "messages": as_messages(turns),
        "tool_calls": calls_in(turns),
    }
