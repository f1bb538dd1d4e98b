"""Rubrics as text: the built-in ones, and writing YAML that leaves a user's own lines alone."""

from pathlib import Path

from evaldesk.files.yaml_text import yaml_nodes
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import suggestion
from evaldesk.suite.rubrics import Example, parse_rubric

_BUILT_IN = Path(__file__).with_name("built_in_rubrics")


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def built_in_text(name: str) -> str:
    if name not in built_in_names():
        raise EvaldeskError(f'No rubric "{name}" is built in. {suggestion(name, built_in_names())}')
    return (_BUILT_IN / f"{name}.yaml").read_text("utf-8")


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
        at, indent = items.start_mark.line, " " * items.start_mark.column
        lines[at:at] = [indent + line for line in added]
    edited = newline.join([*lines, ""])
    try:
        wanted = before.model_copy(update={"examples": [example, *before.examples]})
        if parse_rubric(edited, source).written() == wanted.written():
            return edited
    except EvaldeskError:
        pass
    raise EvaldeskError(f'Cannot add an example to {source}. Write it one key a line, with a "-" before each example.')
