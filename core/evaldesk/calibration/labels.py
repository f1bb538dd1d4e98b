"""From reviewers' labels to what overrides the judge."""

from collections import defaultdict
from collections.abc import Iterable

from evaldesk.records.cases import is_rubric, name_of
from evaldesk.records.results import CaseResult, Mark
from evaldesk.records.reviews import Label, PassFail, Rulings


def standing(labels: Iterable[Label]) -> dict[tuple[str, str], list[Label]]:
    """Each reviewer's latest label, by evidence and rubric, from labels that come oldest first.

    An output whose labels were all withdrawn has an empty list.
    """
    latest: dict[tuple[str, str], dict[str, Label]] = defaultdict(dict)
    for label in labels:
        latest[label.evidence, label.rubric][label.reviewer] = label
    return {key: [label for label in by_reviewer.values() if label.verdict] for key, by_reviewer in latest.items()}


def majority(labels: Iterable[Label]) -> PassFail | None:
    lead = sum(1 if label.verdict == "pass" else -1 for label in labels)
    return None if lead == 0 else "pass" if lead > 0 else "fail"


def rulings_of(labels: Iterable[Label]) -> Rulings:
    rulings: Rulings = {}
    for (evidence, rubric), votes in standing(labels).items():
        rulings.setdefault(evidence, {})[rubric] = majority(votes)
    return rulings


def merged(earlier: Rulings, later: Rulings) -> Rulings:
    return earlier | {evidence: earlier.get(evidence, {}) | ruled for evidence, ruled in later.items()}


def overruled(result: CaseResult, rulings: Rulings) -> CaseResult:
    """The result with people's verdicts in place of the judge's."""
    return result._replace(marks=tuple(_overruled(mark, result.scorers, rulings) for mark in result.marks))


def _overruled(mark: Mark, scorers: frozenset[str], rulings: Rulings) -> Mark:
    ruled = rulings.get(mark.evidence, {})
    settled = {scorer for scorer in scorers if is_rubric(scorer) and ruled.get(name_of(scorer))}
    failed = {scorer for scorer in settled if ruled[name_of(scorer)] == "fail"}
    return Mark(mark.purpose, mark.failed - settled | failed, mark.errored - settled)
