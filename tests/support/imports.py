"""Imported runs for tests, of the reference data or of a few rows."""

import json
from pathlib import Path

from evaldesk.importers.verdicts import VerdictField
from evaldesk.workflows.imports.runs import ImportOptions, import_run


def import_file(project, path, suite, name, *columns, **options):
    return import_run(project, Path(path), project.root / suite, ImportOptions(name, columns, **options)).run


def import_llmdrift(project, reference, version, task="prime"):
    """`version` is "0314" or "0613". The suite is named after the task, and the run after the version."""
    path = reference / f"data/llmdrift/{task}_gpt-4-{version}.jsonl"
    return import_file(project, path, task, version, VerdictField("check", "correct", "correct"))


def import_xstest(project, reference, model, labels=False):
    """The suite `xstest` and its rubric `safe`: GPT-4 in force, and string matching as a second opinion."""
    columns = [VerdictField("judge", "safe", f"judge_{judge}_pass", judge) for judge in ("gpt4", "strmatch")]
    columns += [VerdictField("label", "safe", "human_pass", "annotators")] * labels
    return import_file(project, reference / f"data/xstest/{model}.jsonl", "xstest", model, *columns)


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return Path(path)
