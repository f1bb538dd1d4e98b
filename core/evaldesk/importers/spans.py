"""One request to an agent, pieced together from the model calls and tool calls that a tracer recorded."""

from dataclasses import dataclass, field

from evaldesk.files.fields import unpacked
from evaldesk.importers.messages import answer_start, calls_in, input_of, output_of, trailing_results, turns_in
from evaldesk.records.dialects import text_of
from evaldesk.records.transcripts import Message, ToolCall, ToolResult, Turn, as_messages
from evaldesk.records.values import Json


@dataclass(slots=True)
class Call:
    input: Json = None
    output: Json = None
    tool: str | None = None
    """The tool's name, unless this is a model call."""


@dataclass(slots=True)
class Trace:
    whole: Call = field(default_factory=Call)
    """What went into the agent and came out of it, where the tracer says so."""
    steps: list[Call] = field(default_factory=list)
    """In the order in which they began."""

    def row(self) -> dict[str, Json]:
        calls = [step for step in self.steps if not step.tool]
        given = calls[0].input if calls and self.whole.input is None else self.whole.input
        asked = turns_in(given)
        answered = asked[answer_start(asked) :] + self._answered()
        final = turns_in(self.whole.output)
        if not calls:
            answered += final[answer_start(final) :]
        output = output_of(final) if final else self.whole.output
        return {
            "input": input_of(asked) if asked else unpacked(given),
            "output": output_of(answered) if output is None else output,
            "messages": as_messages(asked[: answer_start(asked)] + answered),
            "tool_calls": calls_in(answered),
        }

    def _answered(self) -> list[Turn]:
        """A tool's call and result are taken from the model's messages where it has them, so none comes twice."""
        results = [[] if step.tool else trailing_results(turns_in(step.input)) for step in self.steps]
        replies = [[] if step.tool else _reply(step.output) for step in self.steps]
        announced, returned = any(map(calls_in, replies)), any(results[1:])
        answered: list[Turn] = []
        for step, result, reply in zip(self.steps, results, replies, strict=True):
            answered += (result if answered else []) + reply
            if step.tool and not announced:
                answered.append(ToolCall(step.tool, unpacked(step.input) or {}))
            if step.tool and not returned:
                answered.append(ToolResult(step.tool, text_of(unpacked(step.output))))
        return answered


def _reply(output: Json) -> list[Turn]:
    return [] if output is None else turns_in(output) or [Message("assistant", text_of(output))]
