"""Format 1 hashed only an output and its listed calls. Such hashes live on in ledgers, baselines and rubrics' files."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.reviews import cases_faulted, get_bare_labels, rejected_hashes
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer, hash_output
from evaldesk.redaction.secrets import Secrets
from evaldesk.suite.baseline_file import DamagedBaseline, baseline_with_reviews
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.suite import Suite

_RELEASE = "0.1.0"
_NAMED, _FAILED, _REJECTED = 1, 2, 3


@dataclass
class EarlierHashes:
    ledger: Ledger
    suite: Suite

    def of(
        self, run_id: str, case: Case, number: int, unmasked: Answer, masked: Answer, secrets: Secrets
    ) -> str | None:
        """The hash under which this output was labelled, rejected or pinned, if it is of the earlier kind.

        Where ledgers have filed it under both kinds, it takes the one that blocks.
        """
        if not self._weights:
            return None
        earlier = [each for each in self._hashes(run_id, case, number, unmasked, secrets) if each in self._weights]
        if not earlier:
            return None
        present = hash_output(run_id, case, number, masked)
        return max([*earlier, present], key=lambda each: self._weights.get(each, 0))

    def missed_in(self, run_id: str) -> list[str]:
        """The cases whose outputs took their present hash where a reject or a failing label was not yet known."""
        ids, missed = cases_faulted(self.ledger, self.suite.name, _RELEASE), []
        for case, samples in walk(self.ledger, run_id, get_cases(self.ledger, run_id, ids)) if ids else ():
            for sample in samples:
                hashes = self._hashes(run_id, case, sample.number, sample.answer, self._in_environment)
                gravest = max(self._weights.get(each, 0) for each in hashes)
                if gravest >= _FAILED and gravest > self._weights.get(sample.output_hash, 0):
                    missed.append(case.id)
        return sorted(set(missed))

    def _hashes(self, run_id: str, case: Case, number: int, unmasked: Answer, secrets: Secrets) -> Iterator[str]:
        readings = [{"output": unmasked.output, "tool_calls": None if unmasked.calls_inferred else unmasked.tool_calls}]
        if unmasked.envelope:
            readings.append({"output": unmasked.envelope})  # one with `context` or `state` was not opened
        if parts := {name: part for name in ("context", "state") if (part := getattr(unmasked, name)) is not None}:
            likely = {"output": unmasked.output, **parts}  # a saved answer has no envelope
            readings += [{"output": likely}, {"output": json.dumps(likely)}]
        for reading in readings:
            masked = secrets.mask(reading)
            # It knew the secrets in the environment, and none in files.
            for saved in [masked] if masked == reading else [masked, self._in_environment.mask(reading), reading]:
                yield hash_output(run_id, case, number, Answer.read(saved))

    @cached_property
    def _in_environment(self) -> Secrets:
        return secrets_of(self.suite.target, self.suite.judge)

    @cached_property
    def _weights(self) -> dict[str, int]:
        """Of each hash that something is filed under."""
        labels, rejected = get_bare_labels(self.ledger, self.suite.name), rejected_hashes(self.ledger, self.suite.name)
        with suppress(DamagedBaseline):  # the gate refuses it
            if baseline := baseline_with_reviews(self.suite.folder, self.suite.name):
                labels += baseline.labels
                rejected |= {each.output_hash for each in baseline.rejects}
        pinned = {output_hash for each in self.suite.rubrics.values() for output_hash in each.pinned}
        named = pinned | {each.output_hash for each in labels}
        latest = {(each.output_hash, each.rubric, each.author): each for each in sorted(labels, key=lambda it: it.at)}
        failed = {each.output_hash for each in latest.values() if each.verdict == "fail"}
        return dict.fromkeys(named, _NAMED) | dict.fromkeys(failed, _FAILED) | dict.fromkeys(rejected, _REJECTED)
