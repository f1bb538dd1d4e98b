"""Writing a rubric's YAML in a way that leaves a user's own lines alone."""

import re
from contextlib import suppress
from pathlib import Path
from textwrap import indent

from evaldesk.files.yaml_text import parse_yaml, yaml_nodes
from evaldesk.files.yaml_writing import as_quoted_yaml, as_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import encodable
from evaldesk.suite.rubrics import Example, Wording, parse_rubric

_LINE_END = re.compile("\r\n|[\n\r\x85\u2028\u2029]")


def with_example(text: str, example: Example, source: Path | str) -> str:
    """The rubric's text with one more example, and all else as it was."""
    before = parse_rubric(text, source)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    added = as_yaml([example.written()]).removesuffix("...\n").removesuffix("\n").split("\n")
    root = yaml_nodes(text)
    key, items = next(((key, value) for key, value in root.value if key.value == "examples"), (None, None))
    if key is None or items is None:
        lines += ["examples:", *(f"  {line}" for line in added)]
    elif not before.examples:
        at = key.start_mark.line
        lines[at] = "examples:" + lines[at][items.end_mark.column :]
        lines[at + 1 : at + 1] = [f"  {line}" for line in added]
    else:
        # Ahead of the first example, since nothing says whom the comments after the last belong to.
        at, margin = items.start_mark.line, " " * items.start_mark.column
        lines[at:at] = [margin + line for line in added]
    edited = newline.join([*lines, ""])
    try:
        wanted = before.model_copy(update={"examples": [example, *before.examples]})
        if parse_rubric(edited, source).written() == wanted.written():
            return edited
    except EvaldeskError:
        pass
    raise EvaldeskError(f'Cannot add an example to {source}. Write it one key a line, with a "-" before each example.')


def reworded(text: str, wording: Wording, source: Path | str) -> str:
    """A valid rubric's text with these words for its question and steps, and all else as it was."""
    old = parse_rubric(text, source).wording
    changes = {("question",): wording.question} if wording.question != old.question else {}
    steps = {("scale", str(step)): new for step, new in wording.scale.items() if new != old.scale[step]}
    for keys, words in [*changes.items(), *steps.items()]:
        text = _with_words(text, keys, encodable(words), source)
    return text


def _with_words(text: str, keys: tuple[str, ...], words: str, source: Path | str) -> str:
    """In the plainest style that reads back as those words and changes nothing else."""
    wanted, key, node = parse_yaml(text, source), None, yaml_nodes(text)
    for name in keys:
        key, node = next((pair for pair in node.value if pair[0].value == name), (None, None)) if node else (None, None)
    if key and node:
        holder = wanted[keys[0]] if keys[1:] else wanted
        holder[next((each for each in holder if str(each) == keys[-1]), None)] = words
        start, end = (_offset(text, mark.line, mark.column) for mark in (node.start_mark, node.end_mark))
        end = start + len(text[start:end].rstrip())
        plain = as_yaml({"key": words}).removeprefix("key: ").removesuffix("\n")
        plain = indent(plain, " " * key.start_mark.column).lstrip(" ")
        for value in (plain.replace("\n", "\r\n") if "\r\n" in text else plain, as_quoted_yaml(words)):
            with suppress(EvaldeskError):
                if parse_yaml(edited := text[:start] + value + text[end:], source) == wanted:
                    return edited
    raise EvaldeskError(f"Cannot reword {source}. Write out its question and each step, with no anchors or aliases.")


def _offset(text: str, line: int, column: int) -> int:
    """YAML counts no column for a byte order mark."""
    starts = [1 if text.startswith("\ufeff") else 0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]
    return starts[line] + column
