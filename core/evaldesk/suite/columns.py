"""Which column of a team's own file holds which part of a case."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from evaldesk.checks.registry import is_check_key
from evaldesk.files.fields import require_field
from evaldesk.files.grids import plain_name
from evaldesk.files.tables import Table
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import listed, suggestion
from evaldesk.records.values import as_text
from evaldesk.suite.cases import COLUMNS, SPELLINGS, WITH_PARTS

ColumnMap = Mapping[str, str | Sequence[str] | None]
"""Their column for each of our keys. Several make an object, and none leaves the key unfilled."""

USUAL_NAMES = {
    "input": [
        ["inputs", "user_input", "input_text", "prompt", "query", "instruction", "user_message", "user_query", "vars"],
        ["messages", "conversation", "conversations", "dialogue", "contents"],
        ["problem", "request", "message", "utterance", "text"],
    ],
    "expected": [
        ["expected_output", "expected_answer", "expected_response", "expected_result", "ideal", "ideal_answer"],
        [
            "reference",
            "reference_answer",
            "reference_output",
            "ground_truth",
            "ground_truths",
            "gold",
            "golden_answer",
            "correct_answer",
        ],
        ["answer", "answers", "outputs", "target"],
        ["label"],
    ],
    "context": [["reference_contexts"], ["contexts"], ["retrieval_context"], ["retrieved_contexts"]],
    "id": [["case_id"], ["test_id"], ["example_id"], ["question_id"]],
}
"""The first list that names a column counts."""
KNOWN_NAMES = (*COLUMNS, *(name for lists in USUAL_NAMES.values() for names in lists for name in names))
_OURS = {plain_name(name): name for name in COLUMNS}
_GUARDED = [name for name in _OURS if name not in ("id", "notes", "fields")]
_WORDS_OF_THEIR_OWN = {"content", "contents", "contexts", "contest", "inputs", "turn", "questions", "exported"}
_OF_PYDANTIC_EVALS = {"inputs", "expected_output"}


class UnclearColumns(EvaldeskError):
    """The caller knows how its user writes a mapping."""

    def __init__(
        self, problem: str, guess: dict[str, str | list[str]], purpose: str = "If this guess is right"
    ) -> None:
        super().__init__(problem)
        self.guess, self.purpose = guess, purpose


def column_sources(table: Table, names: Collection[str], mapping: ColumnMap) -> dict[str, str]:
    """Their name for each of our keys, which may be a part such as `input.city`."""
    sources = _mapped(table, mapping)
    settled = {_whole(key) for key in mapping} - {"fields"}
    free = [name for name in names if name not in sources.values()]
    for name in free:
        whole, dot, part = name.partition(".")
        ours = _OURS.get(plain_name(whole), "")
        if ours not in ("", "fields") and _whole(ours) not in settled and (ours in WITH_PARTS or not dot):
            sources.setdefault(ours + dot + part, name)
    filled = settled | {_whole(key) for key in sources}
    if "input" in sources and "input" not in settled and "instruction" in free:
        raise UnclearColumns("two columns could be the input.", {"input": ["instruction", sources["input"]]})
    for key in USUAL_NAMES.keys() - filled - ({"input"} if "turns" in filled else set()):
        sources |= _by_usual_name(key, free)
    if "input" not in filled and "input" in sources:
        _refuse_fixed_input(table, sources["input"], free)
    if "id" not in filled and "name" in free and _OF_PYDANTIC_EVALS.intersection(free):
        sources.setdefault("id", "name")
    if not {"input", "turns"} & {_whole(key) for key in sources}:
        sources |= _by_prefix(free) or _refuse_for_no_input(table, [n for n in free if n not in sources.values()])
    return sources


def refuse_near_miss(name: str) -> None:
    """As a mere field, a misspelt `checks` or `critical` would weaken the gate unnoticed."""
    plain = plain_name(name)
    if plain in _OURS or plain in _WORDS_OF_THEIR_OWN or name.startswith("__"):
        return
    if near := get_close_matches(plain, [each for each in _GUARDED if abs(len(each) - len(plain)) < 3], 1, 0.8):
        problem = f'unknown key "{name}". Did you mean "{_OURS[near[0]]}"?'
    elif is_check_key(name) or plain.startswith("must"):
        problem = f'"{name}" looks like a check, and those go under "checks".'
    else:
        return
    raise UnclearColumns(problem, {f"fields.{name}": name}, "If it is only a field of your own")


def _whole(key: str) -> str:
    return SPELLINGS.get(whole := key.partition(".")[0], whole)


def _mapped(table: Table, mapping: ColumnMap) -> dict[str, str]:
    sources: dict[str, str] = {}
    for key, theirs in mapping.items():
        if isinstance(theirs, str) and theirs:
            sources[key] = theirs
        elif theirs:
            sources |= {f"{key}.{name}": name for name in theirs}
    for key in [*mapping, *sources]:
        if key not in COLUMNS and _whole(key) not in (*WITH_PARTS, "fields"):
            raise EvaldeskError(f'The mapping\'s "{key}" is not one of our fields. {suggestion(key, COLUMNS)}')
    for key, theirs in sources.items():
        require_field(table, theirs, f'The mapping of "{key}"')
    return sources


def _by_usual_name(key: str, names: Sequence[str]) -> dict[str, str]:
    for usual in USUAL_NAMES[key]:
        found = [name for name in names if plain_name(name.partition(".")[0]) in map(plain_name, usual)]
        if len({name.partition(".")[0] for name in found}) > 1:
            raise UnclearColumns(
                f'{listed(found)} could each be the "{key}".', {key: found if key == "input" else found[0]}
            )
        if found:
            return {key + "".join(name.partition(".")[1:]): name for name in found}
    return {}


def _refuse_fixed_input(table: Table, name: str, names: Sequence[str]) -> None:
    """A `prompt` that rows share is an instruction, and what they ask is in another column, such as `text`."""
    usual = {plain_name(each) for tier in USUAL_NAMES["input"] for each in tier}
    for other in (each for each in names if plain_name(each) in usual):
        if len({as_text(row.get(other)) for row in table.rows}) > len({as_text(row.get(name)) for row in table.rows}):
            raise UnclearColumns("two columns could be the input.", {"input": [name, other]})


def _by_prefix(names: Sequence[str]) -> dict[str, str]:
    """LangSmith's CSV has `input_question` and `output_answer`."""
    inputs, outputs = (
        {
            f"{key}.{name.removeprefix(prefix)}": name
            for name in names
            if name.startswith(prefix) and "token" not in name
        }
        for key, prefix in (("input", "input_"), ("expected", "output_"))
    )
    return inputs and inputs | outputs


def _refuse_for_no_input(table: Table, names: list[str]) -> dict[str, str]:
    if not names:
        return {}

    def likeness(name: str) -> tuple[int, int]:
        texts = [as_text(row.get(name)) for row in table.rows[:100]]
        return sum("?" in text for text in texts), sum(map(len, texts))

    start = names.index(max(names, key=likeness))
    guess: dict[str, str | list[str]] = dict(zip(("input", "expected"), names[start:], strict=False))
    raise UnclearColumns(f"none of the columns {listed(names, 20)} is known to be the input.", guess)
