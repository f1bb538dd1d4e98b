"""The steps of scoring that make no call. Every sample takes them: drawn, rescored, replayed or imported."""

from functools import lru_cache

from evaldesk.checks.built_in import is_built_in, run_check
from evaldesk.records.cases import Case
from evaldesk.records.dialects import history_in
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample, Score, fault_score, hash_output
from evaldesk.records.scorers import ScorerId
from evaldesk.redaction.secrets import Secrets
from evaldesk.running.masking import mask_sample
from evaldesk.suite.suite import Suite

_HIDDEN = "A secret in this output was hidden before it was saved. Run the case again."


def run_built_in_checks(suite: Suite, case: Case, sample: Sample) -> list[ScorerId]:
    """Add the missing and errored scores that are quick to give. Gives the suite's scorers that are still wanted."""
    answer = sample.answer
    if answer.transcript.inferred:
        answer.transcript = answer.transcript.after(history_in(case.input))
    if fault := fault_score(answer):
        sample.scores = [fault]
        return []
    settled = {score.scorer for score in sample.scores if score.verdict != "error"}
    wanted = []
    for scorer in _in_order(case.scorers - settled):
        check = suite.checks.get(scorer)
        if check and answer.masked:
            sample.put(Score(scorer, "error", _HIDDEN))
        elif check and is_built_in(check):
            sample.put(run_check(scorer, check, case, answer))
        elif scorer in suite.scorers:
            wanted.append(scorer)
    return wanted


def mask_and_hash(run: Run, case: Case, sample: Sample, secrets: Secrets) -> None:
    """After the checks, which see secrets so that they can catch a leak, and before the ledger and the judge."""
    mask_sample(sample, secrets)
    sample.output_hash = sample.output_hash or hash_output(run.id, case, sample.number, sample.answer)


@lru_cache(maxsize=256)
def _in_order(scorers: frozenset[ScorerId]) -> list[ScorerId]:
    return sorted(scorers)
