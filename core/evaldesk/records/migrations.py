"""Format 1 hashed only the output and the listed calls. Where a hash now covers more, labels follow their outputs."""

from dataclasses import dataclass, field

from evaldesk.records.cases import Case
from evaldesk.records.dialects import history_in, read_transcript
from evaldesk.records.samples import Answer, hash_output
from evaldesk.records.values import Json, digest


@dataclass
class Rehashing:
    _by_sample: dict[tuple[str, str, int], str] = field(default_factory=dict)
    _by_old_hash: dict[str, set[str]] = field(default_factory=dict)

    def sample(self, run_id: str, case: Case, number: int, written: dict[str, Json], old: str) -> tuple[Answer, str]:
        """The answer as it would be read today, and its hash."""
        answer = Answer.read(written)
        if written.get("tool_calls") is None:
            found = read_transcript({"messages": written.get("messages")}).after(history_in(case.input))
            answer.transcript = found if found.calls else answer.transcript
        bare = Answer.read({"output": answer.output, "tool_calls": written.get("tool_calls")})
        new = hash_output(run_id, case, number, answer)
        if new == hash_output(run_id, case, number, bare):
            new = old
        self._by_sample[run_id, case.id, number] = new
        self._by_old_hash.setdefault(old, set()).add(new)
        return answer, new

    def annotations(self, label: dict[str, Json]) -> list[dict[str, Json]]:
        """One for each output that the label was on. Their ids are the same in every ledger."""
        rest = {key: value for key, value in label.items() if key not in ("evidence", "reviewer")}
        old, annotations = label["evidence"], []
        for new in sorted(self._by_old_hash.get(old, [old])):
            id = label["id"] if new == old else digest([label["id"], new], 24)
            annotations.append(rest | {"id": id, "output_hash": new, "author": label["reviewer"]})
        return annotations

    def of_incident(self, run_id: str, case_id: str, number: int, old: str) -> str:
        return self._by_sample.get((run_id, case_id, number), old)
