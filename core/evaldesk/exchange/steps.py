"""One request to an agent, pieced together from the model calls and tool calls that a tracer recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evaldesk.exchange.messages import (
    Message,
    answer_start,
    calls_in,
    input_of,
    output_of,
    text_of,
    trailing_results,
    transcript,
)
from evaldesk.providers.prices import INPUT_COUNTS, is_count, price
from evaldesk.records.values import Json
from evaldesk.targets.fields import reach, unpacked
from evaldesk.targets.rows import number_in


@dataclass(slots=True)
class Spent:
    """By one model call."""

    model: str | None
    usage: dict[str, int]
    cost: float | None = None


@dataclass(slots=True)
class Step:
    input: Json = None
    output: Json = None
    tool: str | None = None
    """The tool's name, unless this is a model call."""


@dataclass(slots=True)
class Trace:
    whole: Step = field(default_factory=Step)
    """What went into the agent and came out of it, where the tracer says so."""
    steps: list[Step] = field(default_factory=list)
    """In the order in which they began."""

    def row(self) -> dict[str, Json]:
        calls = [step for step in self.steps if not step.tool]
        given = self.whole.input if self.whole.input is not None else calls[0].input if calls else None
        asked = transcript(given)
        answered = asked[answer_start(asked) :] + self._answered()
        final = transcript(self.whole.output)
        if not calls:
            answered += final[answer_start(final) :]
        output = output_of(final) if final else self.whole.output
        return {
            "input": input_of(asked) if asked else unpacked(given),
            "output": output_of(answered) if output is None else output,
            "messages": asked[: answer_start(asked)] + answered,
            "tool_calls": calls_in(answered),
        }

    def _answered(self) -> list[Message]:
        """A tool's call and result are taken from the model's messages where it has them, so none comes twice."""
        results = [[] if step.tool else trailing_results(transcript(step.input)) for step in self.steps]
        replies = [[] if step.tool else _reply(step.output) for step in self.steps]
        announced, returned = any(map(calls_in, replies)), any(results[1:])
        answered: list[Message] = []
        for step, result, reply in zip(self.steps, results, replies, strict=True):
            answered += (result if answered else []) + reply
            if step.tool and not announced:
                call = {"name": step.tool, "arguments": unpacked(step.input) or {}}
                answered.append({"role": "assistant", "content": "", "tool_calls": [call]})
            if step.tool and not returned:
                answered.append({"role": "tool", "content": text_of(unpacked(step.output))})
        return answered


def usage_of(usage: Json) -> dict[str, int]:
    """Anthropic's or OpenAI's counts, under Anthropic's names and meanings."""
    counts = {name: _count(usage, name) for name in (*INPUT_COUNTS, "output_tokens")}
    counts["input_tokens"] = given = _count(usage, "input_tokens", "prompt_tokens")
    counts["output_tokens"] = _count(usage, "output_tokens", "completion_tokens")
    cached = _count(usage, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
    if given and cached:
        counts |= {"input_tokens": max(given - cached, 0), "cache_read_input_tokens": cached}
    return {name: count for name, count in counts.items() if count is not None}


def _count(usage: Json, *paths: str) -> int | None:
    numbers = (number_in(reach(usage, path)) for path in paths)
    return next((int(number) for number in numbers if number is not None and is_count(int(number))), None)


def totals(calls: Sequence[Spent]) -> dict[str, Json]:
    """The cost is unknown if any call's is."""
    usage: dict[str, int] = {}
    for call in calls:
        usage |= {name: usage.get(name, 0) + count for name, count in call.usage.items()}
    costs = [call.cost or (price(call.model, call.usage) if call.model else None) for call in calls]
    return {
        "model": next((call.model for call in reversed(calls) if call.model), None),
        "usage": usage or None,
        "cost": sum(filter(None, costs)) if costs and None not in costs else None,
    }


def _reply(output: Json) -> list[Message]:
    return transcript(output) or [{"role": "assistant", "content": text_of(output)}] * (output is not None)
