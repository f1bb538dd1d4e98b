"""Running a suite with every combination of some settings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.running.saver import OnProgress
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import suite_folder
from evaldesk.workflows.outlets import outlet_at
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.choosing import states_for
from evaldesk.workflows.runs.sampling import RunOptions, run_suite

MOST_VARIANTS = 24
_LONGEST_IN_NAME = 40


class Variant(NamedTuple):
    settings: dict[str, str]
    """As they were typed, without secrets."""
    suite: Suite
    options: RunOptions


def plan_variants(
    project: Project, folder: Path, overrides: Sequence[str], varied: Sequence[tuple[str, str]], options: RunOptions
) -> list[Variant]:
    """Every variant is loaded first, so that a mistake in the last costs nothing."""
    choices: dict[str, list[str]] = {}
    for key, text in varied:
        if key in choices or any(override.startswith(f"{key}=") for override in overrides):
            raise EvaldeskError(f"{key} is given twice. List all its values once: --vary {key}=A,B")
        choices[key] = _values(folder, key, text)
    if (count := math.prod(map(len, choices.values()))) > MOST_VARIANTS:
        raise EvaldeskError(f"That makes {count:,} variants, and the limit is {MOST_VARIANTS}. Vary fewer values.")
    clean, variants = outlet_at(suite_folder(folder)).clean, []
    for values in product(*choices.values()):
        typed = dict(zip(choices, values, strict=True))
        given = [f"{key}={value}" for key, value in typed.items()]
        suite = project.load_suite(folder, [*overrides, *given])
        if options.states is None:
            options = replace(options, states=states_for(project, suite, options.only))
        shown = clean(secrets_of(*suite.specs).mask(list(values)))
        labels = [
            _label(key, value) if value == typed[key] and _suits_a_name(value) else _label(key, f"#{place}")
            for key, value in zip(choices, shown, strict=True)
            for place in [choices[key].index(typed[key]) + 1]
        ]
        name = ",".join([options.name, *labels] if options.name else labels)
        variants.append(Variant(dict(zip(choices, shown, strict=True)), suite, replace(options, name=name)))
    return variants


def run_variants(project: Project, variants: Sequence[Variant], on_progress: OnProgress | None = None) -> Iterator[Run]:
    """They share one budget, and end with the first that has to stop."""
    spent = 0.0
    for _, suite, options in variants:
        left = options.budget and options.budget - spent
        if left is not None and left <= 0:
            return
        run = run_suite(project, suite, replace(options, budget=left), on_progress)
        yield run
        if run.status != "complete":
            return
        spent += run.progress.cost


def _suits_a_name(value: str) -> bool:
    """A name always leaves the ledger, and a sentence may be a private file's."""
    return len(value) <= _LONGEST_IN_NAME and len(value.split()) < 3


def _label(key: str, value: str) -> str:
    return f"{key.rpartition('.')[2]}={Path(value).stem if key == 'target' else value}"


def _values(folder: Path, key: str, text: str) -> list[str]:
    values = []
    for value in _split(text):
        if key == "target" and "*" in value and not Path(value).is_absolute():
            root = suite_folder(folder)
            values += sorted(path.relative_to(root).as_posix() for path in root.glob(value)) or [value]
        else:
            values.append(value)
    if "" in values or len(set(values)) < len(values):
        raise EvaldeskError(f"--vary {key} has an empty or repeated value. Give it as {key}=A,B.")
    return values


def _split(text: str) -> Iterator[str]:
    """At the commas that are outside brackets and double quotes."""
    depth, quoted, start = 0, False, 0
    for at, character in enumerate(text):
        if character == '"':
            quoted = not quoted
        elif not quoted and character in "[]{}":
            depth += 1 if character in "[{" else -1
        elif character == "," and not (quoted or depth):
            yield _unquoted(text[start:at])
            start = at + 1
    if quoted or depth:
        raise EvaldeskError('--vary has a quote or bracket that is not closed. Put a value with commas in "quotes".')
    yield _unquoted(text[start:])


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if value.startswith('"') and value.endswith('"') else value
