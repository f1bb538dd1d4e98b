"""Recording a person's verdict on an output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evaldesk.calibration.labels import standing
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.reviews import add_labels, get_labels
from evaldesk.ledger.runs import get_scorers
from evaldesk.ledger.samples import get_samples
from evaldesk.records.baselines import Baseline
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.records.reviews import Drawn, Label, PassFail, Rulings
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import suggestion
from evaldesk.records.values import new_id, now
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import rulings


class JudgedOutput(NamedTuple):
    output: Output
    case: Case
    sample: Sample

    def explanation(self, scorer: ScorerId | None = None) -> str:
        """The judge's, under the version in force or the given one."""
        return next((s.reason for s in self.sample.scores if s.scorer == (scorer or self.output.scorer)), "")


def label(
    project: Project,
    run: Run,
    case_id: str,
    rubric: str,
    answer: PassFail | float | None,
    *,
    sample: int = 0,
    note: str = "",
    by: str | None = None,
    blind: bool = False,
    drawn: Drawn = "picked",
) -> Label:
    """`answer` is a verdict, a score on the rubric's scale, or None to withdraw one's label."""
    case, found = saved_output(project, run, case_id, sample)
    rubrics = {scorer.name: scorer for scorer in case.scorers if scorer.is_rubric}
    if rubric not in rubrics:
        raise EvaldeskError(f'No rubric "{rubric}" scores {case_id}. {suggestion(rubric, rubrics)}')
    made = Label(
        suite=run.suite,
        rubric=rubric,
        evidence=found.evidence,
        verdict=_verdict_for(project, run, rubrics[rubric], answer) if isinstance(answer, int | float) else answer,
        score=float(answer) if isinstance(answer, int | float) else None,
        reviewer=project.signature(by),
        rubric_version=rubrics[rubric].version,
        run=run.id,
        case_id=case_id,
        sample=sample,
        note=note,
        blind=blind,
        drawn=drawn,
    )
    add_labels(project.ledger, [made])
    return made


def saved_output(project: Project, run: Run, case_id: str, number: int) -> tuple[Case, Sample]:
    cases = get_cases(project.ledger, run.id, [case_id])
    if not cases:
        raise EvaldeskError(f'Run {run.name} has no case "{case_id}". See its cases: evaldesk show {run.id}')
    found = [each for each in get_samples(project.ledger, run.id, [case_id])[case_id] if each.number == number]
    if not found or found[0].answer.failure or found[0].answer.outage:
        raise EvaldeskError(f"Sample {number + 1} of {case_id} has no output to label.")
    return cases[0], found[0]


def undo_label(project: Project, made: Label) -> None:
    """Append what its reviewer had said before."""
    key = made.evidence, made.rubric, made.reviewer
    labels = get_labels(project.ledger, made.suite)
    earlier = [each for each in labels if (each.evidence, each.rubric, each.reviewer) == key and each.at < made.at]
    restored = earlier[-1] if earlier else replace(made, verdict=None, score=None, note="")
    add_labels(project.ledger, [replace(restored, id=new_id(), at=now())])


def rulings_beside(project: Project, suite: str, baseline: Baseline | None) -> Rulings:
    """This ledger's. A withdrawal overrides baseline.json only if the label stood when that was approved."""
    local = rulings(project, suite)
    inherited = baseline.labels if baseline else {}
    unruled = [(key, name) for key in inherited.keys() & local for name, ruled in local[key].items() if not ruled]
    if baseline and unruled:
        labels = get_labels(project.ledger, suite)
        present, approved = standing(labels), standing(each for each in labels if each.at <= baseline.approved_at)
        for evidence, rubric in unruled:
            if not present[evidence, rubric] and not approved.get((evidence, rubric)):
                del local[evidence][rubric]
    return local


def with_texts(project: Project, outputs: Sequence[Output]) -> list[JudgedOutput]:
    """The outputs with their text, less any that has been pruned since."""
    found: dict[tuple[str, str, int], tuple[Case, Sample]] = {}
    for run_id in {output.run for output in outputs}:
        ids = {output.case for output in outputs if output.run == run_id}
        samples = get_samples(project.ledger, run_id, ids)
        for case in get_cases(project.ledger, run_id, ids):
            found |= {(run_id, case.id, sample.number): (case, sample) for sample in samples[case.id]}
    return [JudgedOutput(output, *found[output[:3]]) for output in outputs if output[:3] in found]


def _verdict_for(project: Project, run: Run, scorer: ScorerId, score: float) -> PassFail:
    from evaldesk.suite.rubrics import Rubric

    definition = get_scorers(project.ledger, run.suite, [scorer])[scorer].definition
    try:
        return Rubric.recorded(definition).verdict_for(score)
    except ValueError as error:
        raise EvaldeskError(f"Cannot label {scorer.name} with {score:g}: {error}.") from None
