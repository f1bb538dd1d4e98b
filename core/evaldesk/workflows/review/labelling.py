"""Recording a person's verdict on an output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.lookups import annotations_on, labels_on
from evaldesk.ledger.reviews import add_annotations
from evaldesk.ledger.runs import get_run, get_scorers
from evaldesk.ledger.samples import get_samples
from evaldesk.records.annotations import Annotation, Drawn, PassFail, Subject
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Label, given_under
from evaldesk.records.modes import keeping_note, kept_note_id
from evaldesk.records.outputs import Output
from evaldesk.records.privacy import require_readable
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample, fault_score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import suggestion
from evaldesk.records.values import digest, new_id, now
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.quoted_secrets import remember_for
from evaldesk.workflows.review.results import inherited_reviews, labels_of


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
    note: str | None = None,
    by: str | None = None,
    blind: bool = False,
    drawn: Drawn = "picked",
    id: str | None = None,
) -> Annotation:
    """`answer` is a verdict, a score on the rubric's scale, or None to withdraw one's label.

    With no `note`, the words on one's earlier label are kept. An empty one removes them.
    """
    case, found = saved_output(project, run, case_id, sample)
    rubrics = {scorer.name: scorer for scorer in case.scorers if scorer.is_rubric}
    if rubric not in rubrics:
        raise EvaldeskError(f'No rubric "{rubric}" scores {case_id}. {suggestion(rubric, rubrics)}')
    if answer is not None:
        require_readable(case, found.answer)
    made = subject_of(run, found).annotation(
        project.signature(by),
        rubric=rubric,
        verdict=_verdict_for(project, run, rubrics[rubric], answer) if isinstance(answer, int | float) else answer,
        score=float(answer) if isinstance(answer, int | float) else None,
        rubric_version=rubrics[rubric].version,
        note=note or "",
        blind=blind,
        drawn=drawn,
        id=id or new_id(),
    )
    earlier = annotations_on(project.ledger, run.suite, [made.output_hash]) if note is None else []
    recorded = keeping_note(made, earlier)
    add_annotations(project.ledger, recorded)
    remember_for(project, run.suite, note)
    return recorded[0]


def keep_note(project: Project, suite: str, output: Output, text: str) -> None:
    """What a reviewer wrote of an output that they left without a label. Skipping it again adds nothing."""
    subject = Subject(suite, output.run, output.case, output.sample, output.output_hash)
    id = digest([suite, project.reviewer, output.output_hash, text], 24)
    add_annotations(project.ledger, [subject.annotation(project.reviewer, kind="note", note=text, id=id)])
    remember_for(project, suite, text)


def sample_of(project: Project, run: Run, case_id: str, number: int) -> Sample:
    if not get_cases(project.ledger, run.id, [case_id]):
        raise EvaldeskError(f'Run {run.name} has no case "{case_id}". See its cases: evaldesk show {run.id}')
    for sample in get_samples(project.ledger, run.id, [case_id])[case_id]:
        if sample.number == number:
            return sample
    raise EvaldeskError(f"{case_id} has no sample {number + 1} in run {run.name}.")


def subject_of(run: Run, sample: Sample) -> Subject:
    return Subject(run.suite, run.id, sample.case_id, sample.number, sample.output_hash)


def saved_output(project: Project, run: Run, case_id: str, number: int) -> tuple[Case, Sample]:
    found = sample_of(project, run, case_id, number)
    judged = any(score.scorer.is_rubric for score in found.scores)  # as what a crash left may be
    if fault_score(found.answer) and not judged:
        raise EvaldeskError(f"Sample {number + 1} of {case_id} has no output to label.")
    return get_cases(project.ledger, run.id, [case_id])[0], found


def undo_label(project: Project, made: Annotation) -> None:
    """Retract it, and say again what its author had said before, in this ledger or in baseline.json."""
    labels, run = labels_of(project, made.suite), get_run(project.ledger, made.run)
    inherited = inherited_reviews(project, made.suite)
    known: list[Label | Annotation] = [
        *(inherited.labels if inherited else ()),
        *labels_on(project.ledger, made.suite, [made.output_hash]),
    ]
    names = labels.questions.names_for(made.rubric, run.provenance.rubrics if run else ())
    key = made.output_hash, made.author, "verdict"
    theirs = (each for each in known if (each.output_hash, each.author, each.kind) == key and each.rubric in names)
    earlier = sorted((each for each in theirs if each.at < made.at), key=lambda each: each.at)
    # What was said under this very version comes back, and then whatever was said since under another.
    same = [each for each in earlier if given_under(each) == given_under(made)]
    restored = [_as_annotation(same[-1], made) if same else replace(made, verdict=None, score=None, note="")]
    restored += [_as_annotation(each, made) for each in earlier[-1:] if each not in same]
    restored = [replace(each, retracts=made.id) for each in restored]
    # The earlier label has its words again, so the note that kept them goes.
    said = annotations_on(project.ledger, made.suite, [made.output_hash])
    restored += [replace(each, retracts=each.id, note="") for each in said if each.id == kept_note_id(made)]
    add_annotations(project.ledger, [replace(each, id=new_id(), at=now()) for each in restored])


def undo_if_saved(project: Project, suite: str, output_hash: str, label_id: str) -> None:
    """For a screen, which moves on before it knows whether the label was saved."""
    for made in labels_on(project.ledger, suite, [output_hash]):
        if made.id == label_id:
            undo_label(project, made)


def _as_annotation(said: Label | Annotation, like: Annotation) -> Annotation:
    return said if isinstance(said, Annotation) else replace(like, note="", **said._asdict())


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

    if not (known := get_scorers(project.ledger, run.suite, [scorer])):
        raise EvaldeskError(f"Run {run.name} came without the scale of {scorer.name}. Say pass or fail.")
    try:
        return Rubric.recorded(known[scorer].definition).verdict_for(score)
    except ValueError as error:
        raise EvaldeskError(f"Cannot label {scorer.name} with {score:g}: {error}.") from None
