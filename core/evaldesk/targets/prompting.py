"""From a case to the request that opens its conversation with a model."""

from collections import deque
from pathlib import Path

from evaldesk.files.attachments import Attachments, files_in
from evaldesk.files.disk import read_text
from evaldesk.providers.chat import ChatMessage, Request
from evaldesk.records.cases import Case
from evaldesk.records.dialects import read_call
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import Json, as_text, encodable
from evaldesk.suite.targets import Prompted
from evaldesk.suite.templates import check_template, render

_ROLES = ("system", "developer", "user", "assistant", "tool")


class Prompter:
    def __init__(self, spec: Prompted, folder: Path) -> None:
        self._system = _text(folder, spec.system_file) if spec.system_file else spec.system
        self._prompt = _text(folder, spec.prompt_file) if spec.prompt_file else spec.prompt
        self._before = spec.before
        self._attachments = Attachments(folder)
        self._tools = [tool.model_dump(include={"name", "description", "input_schema"}) for tool in spec.tools]
        if spec.prompt_file and self._prompt:
            try:
                check_template(self._prompt)
            except ValueError as error:
                raise EvaldeskError(f"{folder / spec.prompt_file}: {error}") from None

    def request(self, case: Case, number: int = 0) -> Request:
        """Raises ValueError for a case that makes no request."""
        if dialogue := _dialogue(case.input):
            turns, systems = _turns(dialogue["messages"]), [self._system, _plain(dialogue.get("system"))]
        else:
            turns, systems = [{"role": "user", "content": case.input}], [self._system]
        opening = case.input
        if dialogue and case.turns:
            opening = dialogue["messages"][0]["content"]
            for turn, given in zip(turns, dialogue["messages"], strict=True):
                prompt = self._prompt if turn is turns[-1] else None
                if files_in(given["content"]):
                    turn |= self._with_files(given["content"], case, prompt)
                elif prompt:
                    turn["content"] = given["content"]  # a template may read its fields
        turns[:0] = [
            {"role": each.role, "content": render(each.content, input=opening, context=case.context), "in_prompt": True}
            for each in self._before
        ]
        systems += [_plain(turn["content"]) for turn in turns if turn["role"] in _ROLES[:2]]
        messages = [turn for turn in turns if turn["role"] not in _ROLES[:2]]
        asked = next((turn for turn in reversed(messages) if turn["role"] == "user"), None)
        if asked is None:
            raise ValueError('The case\'s "messages" hold no turn of the user.')
        if files_in(case.input):
            asked |= self._with_files(case.input, case, self._prompt)
        elif self._prompt and not (dialogue and isinstance(asked["content"], list)):
            asked["content"] = render(self._prompt, input=asked["content"], context=case.context)
        elif not dialogue:
            asked["content"] = encodable(as_text(case.input))
        system = encodable("\n\n".join(filter(None, systems)))
        return Request(messages, system or None, tools=self._tools, draw=[case.id, number])

    def _with_files(self, said: Json, case: Case, prompt: str | None) -> ChatMessage:
        """`written` is what the transcript keeps, so that no sample holds a copy of the files."""
        blocks = [self._attachments.block(name, case.files or {}) for name in files_in(said)]
        text = said.get("text")
        text = render(prompt, input=text, context=case.context) if prompt else encodable(as_text(text))
        return {"content": [*blocks, {"type": "text", "text": text}] if text else blocks, "written": as_text(said)}


def _dialogue(input: Json) -> dict[str, Json] | None:
    if isinstance(input, list) and input and all(isinstance(m, dict) and m.get("role") in _ROLES for m in input):
        return {"messages": input} if any("content" in message for message in input) else None
    fits = isinstance(input, dict) and input.keys() <= {"messages", "system"}
    return input if fits and isinstance(input.get("messages"), list) else None


def _text(folder: Path, name: str) -> str:
    return read_text(folder / name).replace("\r\n", "\n")


def _plain(content: Json) -> str:
    if isinstance(content, list) and all(isinstance(block, dict) and "text" in block for block in content):
        return "\n".join(as_text(block["text"]) for block in content)
    return as_text(content)


def _turns(written: list[Json]) -> list[ChatMessage]:
    """A case's earlier turns. Tool calls and results need no ids: they pair up in order."""
    turns: list[ChatMessage] = []
    unanswered: deque[str] = deque()
    for index, given in enumerate(written, 1):
        if not isinstance(given, dict) or given.get("role") not in _ROLES:
            raise ValueError(f'Message {index} of the case needs a "role": user, assistant, tool or system.')
        content = given.get("content")
        are_blocks = isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content)
        turn = {"role": given["role"], "content": content if content and are_blocks else encodable(as_text(content))}
        for place, call in enumerate(given.get("tool_calls") or ()):
            id = (isinstance(call, dict) and call.get("id")) or f"call_{index}_{place}"
            turn.setdefault("tool_calls", []).append({"id": id, **read_call(call).written()})
            unanswered.append(id)
        if given["role"] == "tool":
            if not unanswered:
                raise ValueError(f"Message {index} of the case is a tool's result, but follows no tool call.")
            turn["tool_call_id"] = given["tool_call_id"] if given.get("tool_call_id") in unanswered else unanswered[0]
            unanswered.remove(turn["tool_call_id"])
        turns.append(turn)
    return turns
