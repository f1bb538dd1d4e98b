"""From a failure mode to a rubric that looks for it, and to cases that test for it."""

from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import NamedTuple

from evaldesk.files.disk import read_text
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.importers.new_suite import new_files
from evaldesk.judge.judges import estimated_cost
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.notes import newest_samples
from evaldesk.ledger.reviews import add_annotations
from evaldesk.ledger.runs import save_scorers
from evaldesk.ledger.samples import walk
from evaldesk.records.annotations import Annotation
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.text import counted, dollars
from evaldesk.records.values import dump
from evaldesk.suite.editing import set_in_file
from evaldesk.suite.rubrics import rubric_path
from evaldesk.suite.suite_file import SUITE_FILE
from evaldesk.suite.targets import JudgeSpec
from evaldesk.workflows.entering_git import typed_into
from evaldesk.workflows.imports.cases import Draft, Extras, draft_from_runs
from evaldesk.workflows.notes.modes import Mode, cleaned_modes, notebook
from evaldesk.workflows.project import Project

USUAL_JUDGE = {"anthropic": {"model": "claude-sonnet-5-6"}}
"""For a suite that has none yet. Nothing is sent to it until someone asks."""


class NewRubric(NamedTuple):
    path: Path
    labels: int
    run: Run
    """The one with the most tagged outputs, which the judge has yet to score."""
    scoring: str
    """Who would be sent what, and at what cost."""


def usual_question(mode: str) -> str:
    return f"Is the agent's work free of this failure: {mode.replace('-', ' ').replace('_', ' ')}?"


def rubric_from_mode(
    project: Project, suite_name: str, typed: str, question: str = "", by: str | None = None
) -> NewRubric:
    """It scores all cases. The tagged outputs are its first labels, as failures; an untagged one proves no pass."""
    mode, folder = notebook(project, suite_name).mode(typed), project.folder_of(suite_name)
    name, question = mode.name, question.strip() or usual_question(mode.name)
    if _is_private(project, mode):
        if question == usual_question(name):
            raise EvaldeskError(
                "Only private notes name this mode, so its name cannot go into the suite. "
                "Give the rubric a question in other words."
            )
        name = next(each for number in count(1) if not rubric_path(folder, each := f"mode-{number}").exists())
    path, suite_file, author = rubric_path(folder, name), folder / SUITE_FILE, project.signature(by)
    if path.exists():
        raise EvaldeskError(f"{path} exists already. Edit it, or rename the mode first.")
    run = project.run(max((cases := _tagged_cases(project, suite_name, mode)), key=lambda id: len(cases[id])))
    text = as_yaml({"question": typed_into(project, folder, path, question)})
    written = parse_yaml(read_text(suite_file), suite_file)
    listed = written.get("rubrics") or []
    settings = {"rubrics": [*(listed if isinstance(listed, list) else [listed]), name]}
    settings |= {} if written.get("judge") else {"judge": USUAL_JUDGE}  # type: ignore[dict-item]
    with new_files({path: text}), project.ledger.transaction(durable=True):
        suite = project.load_suite(folder, [f"{key}={dump(value)}" for key, value in settings.items()])
        scorer = next(id for id in suite.common if id.is_rubric and id.name == name)
        save_scorers(project.ledger, suite.name, [suite.scorers[scorer]])
        labels = {note.output_hash: _failure(note, name, scorer.version, author) for note in mode.notes}
        add_annotations(project.ledger, list(labels.values()))
        set_in_file(suite_file, *(([key], value) for key, value in settings.items()))
    assert suite.judge
    outputs = walk(project.ledger, run.id, get_cases(project.ledger, run.id)[:200])
    costs = [
        estimated_cost(suite.judge, suite.rubrics[scorer], case, sample.answer, folder)
        for case, samples in outputs
        for sample in samples[:1]
    ]
    cost = None if None in costs else sum(filter(None, costs)) / max(1, len(costs)) * run.progress.done
    return NewRubric(path, len(labels), run, _scoring(suite.judge, run, cost))


def cases_from_mode(project: Project, suite: str, typed: str) -> Draft:
    """Each is tagged with a public mode's name. In a suite that scores nothing yet, each has a check to write."""
    mode = notebook(project, suite).mode(typed)
    chosen = [(project.run(id), ids) for id, ids in _tagged_cases(project, suite, mode).items()]
    folder = project.folder_of(suite)
    tags = [] if _is_private(project, mode) else [mode.name]
    todo = f"a check that {f'#{mode.name}' if tags else 'this mistake'} would fail"
    checks = [] if project.load_suite(folder).common else [{"todo": todo}]
    return draft_from_runs(project, chosen, folder, Extras(checks=checks, tags=tags))


def _is_private(project: Project, mode: Mode) -> bool:
    return cleaned_modes(project, [mode])[0].name != mode.name


def _tagged_cases(project: Project, suite: str, mode: Mode) -> dict[str, list[str]]:
    """By run."""
    found: dict[str, list[str]] = defaultdict(list)
    for run_id, case_id, _ in newest_samples(project.ledger, suite, {n.output_hash for n in mode.notes}).values():
        if case_id not in found[run_id]:
            found[run_id].append(case_id)
    if not found:
        raise EvaldeskError(f"This ledger has none of the outputs tagged #{mode.name}. Import their run first.")
    return found


def _failure(note: Annotation, rubric: str, version: str, author: str) -> Annotation:
    """Without the note's words, since a copy would outlive their withdrawal."""
    return note.subject.annotation(author, rubric=rubric, rubric_version=version, verdict="fail")


def _scoring(judge: JudgeSpec, run: Run, cost: float | None) -> str:
    outputs = f"Scoring {run.name} sends its {counted(run.progress.done, 'output')}"
    if not judge.model:
        return f"{outputs} to {judge.python}."
    return (
        f"{outputs} to {judge.model.model}, {'at an unknown cost' if cost is None else f'for about {dollars(cost)}'}."
    )
