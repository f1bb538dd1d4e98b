"""The hash under which an output is filed, so that what people said of it before still applies."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from evaldesk.ledger.cases import get_cases, like_faulted_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.rejects import standing_rejects
from evaldesk.ledger.reviews import cases_faulted, faulted_outputs, get_bare_labels, get_questions, rejected_hashes
from evaldesk.ledger.samples import walk
from evaldesk.records.baselines import Baseline
from evaldesk.records.cases import Case
from evaldesk.records.labels import Labels
from evaldesk.records.samples import Answer, hash_output
from evaldesk.redaction.secrets import Secrets
from evaldesk.running.migrations import FORMAT_1_RELEASE, as_format_1_read
from evaldesk.suite.baseline_file import DamagedBaseline, baseline_with_reviews
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.suite import Suite

_NAMED, _FAILED, _REJECTED = 1, 2, 3


@dataclass
class Filing:
    ledger: Ledger
    suite: Suite

    def hash_of(self, run_id: str, case: Case, number: int, unmasked: Answer, masked: Answer, secrets: Secrets) -> str:
        """Where ledgers have filed it under the hashes of two formats, it takes the one that blocks."""
        present = hash_output(run_id, case, number, masked)
        if not self._weights:
            return present
        answers = list(as_format_1_read(unmasked, secrets, self._in_environment))
        hashes = [*(hash_output(run_id, case, number, each) for each in answers), present]
        if known := [each for each in hashes if each in self._weights]:
            return max(known, key=self._weights.__getitem__)
        return next(self._faulted_before_an_edit(run_id, case, number, [masked, *answers]), present)

    def missed_in(self, run_id: str) -> list[str]:
        """The cases whose outputs were filed where a reject or a failing label was not yet known."""
        edited = [case.id for case in self.suite.cases if self._earlier_fingerprints(case)] if self._edited else []
        ids, missed = {*cases_faulted(self.ledger, self.suite.name, FORMAT_1_RELEASE), *edited}, set()
        for case, samples in walk(self.ledger, run_id, get_cases(self.ledger, run_id, ids)) if ids else ():
            for each in samples:
                due = self.hash_of(run_id, case, each.number, each.answer, each.answer, self._in_environment)
                if self._weights.get(due, 0) > max(_NAMED, self._weights.get(each.output_hash, 0)):
                    missed.add(case.id)
        return sorted(missed)

    def faulted_in_suite(self) -> dict[str, list[str]]:
        """For baseline.json, which leaves out those of traces and of removed cases."""
        asked = {case.asks for case in self.suite.cases} if self._faulted else set()
        return {key: sorted(fingerprints) for key, fingerprints in self._faulted.items() if key in asked}

    def outputs_to_carry(self) -> set[str]:
        """The hashes of those whose labels go into baseline.json, so that CI catches one that comes back."""
        fingerprints = {case.fingerprint for case in self.suite.cases}.union(*self.faulted_in_suite().values())
        return faulted_outputs(self.ledger, self.suite.name, fingerprints)

    @cached_property
    def _faulted(self) -> dict[str, set[str]]:
        """The fingerprints of the cases that have a rejected or failed output, by what they ask."""
        inherited = self._baseline.faulted if self._baseline else {}
        found = defaultdict(set, {key: set(fingerprints) for key, fingerprints in inherited.items()})
        for case in like_faulted_cases(self.ledger, self.suite.name):
            found[case.asks].add(case.fingerprint)
        return dict(found)

    def _faulted_before_an_edit(self, run_id: str, case: Case, number: int, answers: list[Answer]) -> Iterator[str]:
        """A failure outlives an edit of `expected`, as it does one of the rubric. A pass does not."""
        rubrics = [id for id in case.scorers if id.is_rubric]
        names = {id.name for id in rubrics}
        for fingerprint in self._earlier_fingerprints(case):
            earlier = copy(case)
            earlier.fingerprint = fingerprint
            for each in (hash_output(run_id, earlier, number, answer) for answer in answers):
                verdicts = (self._labels.ruling(each, id, names).verdict for id in rubrics)
                if each in self._rejected or "fail" in verdicts:
                    yield each

    def _earlier_fingerprints(self, case: Case) -> list[str]:
        if not self._edited or case.input is None:
            return []
        return sorted(self._edited.intersection(self._faulted.get(case.asks, ())) - {case.fingerprint})

    @cached_property
    def _edited(self) -> set[str]:
        """One that the suite still has belongs to a case of its own."""
        faulted: set[str] = set().union(*self._faulted.values())
        return faulted and faulted.difference(case.fingerprint for case in self.suite.cases)

    @cached_property
    def _in_environment(self) -> Secrets:
        return secrets_of(self.suite.target, self.suite.judge)

    @cached_property
    def _baseline(self) -> Baseline | None:
        with suppress(DamagedBaseline):  # the gate refuses it
            return baseline_with_reviews(self.suite.folder, self.suite.name)
        return None

    @cached_property
    def _labels(self) -> Labels:
        own, asked = get_bare_labels(self.ledger, self.suite.name), get_questions(self.ledger, self.suite.name)
        if self._baseline:
            return Labels.of(own, self._baseline.labels, self._baseline.questions | asked)
        return Labels.of(own, [], asked)

    @cached_property
    def _rejected(self) -> set[str]:
        inherited = self._baseline.rejects if self._baseline else []
        return {each.output_hash for each in standing_rejects(self.ledger, self.suite.name, inherited)}

    @cached_property
    def _weights(self) -> dict[str, int]:
        """Of each hash that something is filed under."""
        labels, rejected = get_bare_labels(self.ledger, self.suite.name), rejected_hashes(self.ledger, self.suite.name)
        if self._baseline:
            labels += self._baseline.labels
            rejected |= {each.output_hash for each in self._baseline.rejects}
        pinned = {output_hash for each in self.suite.rubrics.values() for output_hash in each.pinned}
        named = pinned | {each.output_hash for each in labels}
        latest = {(each.output_hash, each.rubric, each.author): each for each in sorted(labels, key=lambda it: it.at)}
        failed = {each.output_hash for each in latest.values() if each.verdict == "fail"}
        return dict.fromkeys(named, _NAMED) | dict.fromkeys(failed, _FAILED) | dict.fromkeys(rejected, _REJECTED)
