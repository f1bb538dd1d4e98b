"""The steps of scoring that make no call. Every sample takes them: drawn, rescored, replayed or imported."""

from evaldesk.checks.built_in import is_built_in, run_check
from evaldesk.ledger.connection import Ledger
from evaldesk.records.cases import Case
from evaldesk.records.dialects import history_in
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample, Score, fault_score, hash_output
from evaldesk.records.scorers import ScorerId
from evaldesk.running.masking import mask_sample
from evaldesk.running.migrations import EarlierHashes
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.secret_files import env_files, learn_secrets
from evaldesk.suite.suite import Suite

_HIDDEN = "A secret in this output was hidden before it was saved. Run the case again."


class OfflineGrader:
    def __init__(self, ledger: Ledger, suite: Suite, run: Run) -> None:
        self._suite, self._run = suite, run
        self._earlier = EarlierHashes(ledger, suite)
        self.secrets = secrets_of(suite.target, suite.judge)
        learn_secrets(self.secrets, env_files(suite.folder))

    def run_checks(self, case: Case, sample: Sample) -> list[ScorerId]:
        """Add the built-in checks' missing and errored scores. Gives the suite's scorers that are still wanted."""
        answer = sample.answer
        if answer.transcript.inferred:
            asked = case.input.strip() if isinstance(case.input, str) else ""
            answer.transcript, answer.calls_inferred = answer.transcript.after(history_in(case.input), asked), True
        if fault := fault_score(answer):
            sample.scores = [fault]
            return []
        settled = {score.scorer for score in sample.scores if score.verdict != "error"}
        wanted = []
        for scorer in sorted(case.scorers - settled):
            check = self._suite.checks.get(scorer)
            if check and answer.masked:
                sample.put(Score(scorer, "error", _HIDDEN))
            elif check and is_built_in(check):
                sample.put(run_check(scorer, check, case, answer))
            elif scorer in self._suite.scorers:
                wanted.append(scorer)
        return wanted

    def mask_and_hash(self, case: Case, sample: Sample) -> None:
        """After the checks, which see secrets so that they can catch a leak, and before the ledger and the judge."""
        mask_sample(sample, self.secrets)
        if not sample.output_hash:
            output = self._run.id, case, sample.number, sample.answer
            sample.output_hash = self._earlier.of(*output) or hash_output(*output)
