"""Confirming, once for all, that the passes which people gave under a rubric's earlier wordings still hold."""

from collections.abc import Collection
from dataclasses import replace

from evaldesk.ledger.reviews import add_annotations
from evaldesk.ledger.runs import save_scorers
from evaldesk.records.annotations import Annotation
from evaldesk.records.questions import Question, Questions
from evaldesk.records.scorers import Scorer, ScorerId, names_of, without_turn
from evaldesk.records.text import counted
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import labels_of


def earlier_passes(
    project: Project, suite: str, scorers: Collection[Scorer], in_use: Collection[str]
) -> list[tuple[ScorerId, str]]:
    """Each rubric, with the hash of an output that would pass it once confirmed."""
    labels = labels_of(project, suite)
    asked = {**labels.questions.by_id, **{scorer.id: Question.of(scorer) for scorer in scorers}}
    labels = replace(labels, questions=Questions(asked))
    return [
        (scorer.id, output_hash)
        for scorer in scorers
        for output_hash in labels.latest
        if labels.ruling(output_hash, scorer.id, in_use).unconfirmed
    ]


def passes_to_confirm(project: Project, suite: Suite, name: str) -> list[tuple[ScorerId, str]]:
    return earlier_passes(project, suite.name, _versions(suite, name), names_of(suite.rubrics))


def confirm_passes(project: Project, suite: Suite, name: str, by: str | None = None) -> int:
    author, passes = project.signature(by), passes_to_confirm(project, suite, name)
    confirmations = [
        Annotation(
            suite=suite.name,
            kind="confirmation",
            author=author,
            output_hash=output_hash,
            run="",
            case_id="",
            sample=0,
            rubric=scorer.name,
            rubric_version=scorer.version,
        )
        for scorer, output_hash in passes
    ]
    with project.ledger.transaction(durable=True):
        save_scorers(project.ledger, suite.name, _versions(suite, name))
        return add_annotations(project.ledger, confirmations)


def confirmation_question(passes: int) -> str:
    return f"People passed {counted(passes, 'output')} under an earlier wording or a lower bar. Does that still hold?"


def _versions(suite: Suite, name: str) -> list[Scorer]:
    """A rubric has one for each turn that it is asked of."""
    return [suite.scorers[id] for id in suite.rubrics if without_turn(id.name) == name and not id.is_inline]
