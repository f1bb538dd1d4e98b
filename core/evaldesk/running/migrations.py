"""Format 1 hashed only an output and its listed calls. Such hashes live on in ledgers, baselines and rubrics' files."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.reviews import get_bare_labels, rejected_hashes
from evaldesk.records.cases import Case
from evaldesk.records.samples import Answer, hash_output
from evaldesk.suite.baseline_file import DamagedBaseline, read_labels
from evaldesk.suite.suite import Suite


@dataclass
class EarlierHashes:
    ledger: Ledger
    suite: Suite

    def of(self, run_id: str, case: Case, number: int, answer: Answer) -> str | None:
        """The hash under which this output was labelled, rejected or pinned, if it is of the earlier kind."""
        if not (answer.transcript.is_conversation or answer.context):
            return None  # both kinds are the same
        calls = None if answer.calls_inferred else answer.tool_calls
        earlier = hash_output(run_id, case, number, Answer.read({"output": answer.output, "tool_calls": calls}))
        return earlier if earlier in self._in_use else None

    @cached_property
    def _in_use(self) -> set[str]:
        labels = get_bare_labels(self.ledger, self.suite.name)
        with suppress(DamagedBaseline):  # the gate refuses it
            labels += read_labels(self.suite.folder, self.suite.name)
        named = {label.output_hash for label in labels} | rejected_hashes(self.ledger, self.suite.name)
        return named.union(*(each.pinned for each in self.suite.rubrics.values()))
