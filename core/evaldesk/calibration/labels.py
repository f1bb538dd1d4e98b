"""From reviewers' labels to what overrides the judge."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from evaldesk.records.results import CaseResult, Mark
from evaldesk.records.reviews import Label, PassFail, Rulings, Vote
from evaldesk.records.samples import Purpose
from evaldesk.records.scorers import ScorerId

Said = TypeVar("Said", Label, Vote)


def standing(labels: Iterable[Said]) -> dict[tuple[str, str], list[Said]]:
    """Each reviewer's latest label, by evidence and rubric, from labels that come oldest first.

    An output whose labels were all withdrawn has an empty list.
    """
    latest: dict[tuple[str, str], dict[str, Said]] = defaultdict(dict)
    for label in labels:
        latest[label.evidence, label.rubric][label.reviewer] = label
    return {key: [label for label in by_reviewer.values() if label.verdict] for key, by_reviewer in latest.items()}


def majority(labels: Iterable[Said]) -> PassFail | None:
    lead = sum(1 if label.verdict == "pass" else -1 for label in labels)
    return None if lead == 0 else "pass" if lead > 0 else "fail"


def rulings_of(labels: Iterable[Said]) -> Rulings:
    rulings: Rulings = {}
    for (evidence, rubric), votes in standing(labels).items():
        rulings.setdefault(evidence, {})[rubric] = majority(votes)
    return rulings


def merged(earlier: Rulings, later: Rulings) -> Rulings:
    return earlier | later | {evidence: earlier[evidence] | later[evidence] for evidence in earlier.keys() & later}


def overruled(result: CaseResult, rulings: Rulings) -> CaseResult:
    """The result with people's verdicts in place of the judge's."""
    marks = [_overruled(*m[:3], result.scorers, *rulings.get(m.evidence, {}).items()) for m in result.marks]
    return result._replace(marks=tuple(marks))


@lru_cache(maxsize=4096)
def _overruled(
    purpose: Purpose,
    failed: frozenset[ScorerId],
    errored: frozenset[ScorerId],
    scorers: frozenset[ScorerId],
    *verdicts: tuple[str, PassFail | None],
) -> Mark:
    ruled = dict(verdicts)
    settled = {scorer for scorer in scorers if scorer.is_rubric and ruled.get(scorer.name)}
    condemned = {scorer for scorer in settled if ruled[scorer.name] == "fail"}
    return Mark(purpose, failed - settled | condemned, errored - settled)
