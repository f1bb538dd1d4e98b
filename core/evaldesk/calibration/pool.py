"""One run's outputs under one rubric, in a fixed random order, with what hints that the judge is wrong."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from hashlib import blake2b
from itertools import zip_longest
from typing import Literal

from evaldesk.records.annotations import PassFail
from evaldesk.records.outputs import Output
from evaldesk.records.scorers import ScorerId

Hint = Literal["dissent", "checks", "wavers", "repeats", "near", "moved", "decides"]

HINTS: dict[Hint, str] = {
    "dissent": "another version or judge disagrees",
    "wavers": "the judge gave this same output both verdicts",
    "checks": "the checks disagree",
    "near": "its score is next to the bar",
    "repeats": "the case's other samples got the other verdict",
    "moved": "the baseline got the other verdict",
    "decides": "it decides the gate",
}

_BROAD = 0.9

Stratum = tuple[PassFail | None, bool, str]
"""The judge's verdict, whether a second opinion differs, and the group."""


def shuffled(outputs: Iterable[Output], salt: str) -> list[Output]:
    """An output keeps its place in later runs, and on teammates' machines."""

    def place(output: Output) -> bytes:
        return blake2b(f"{salt} {output.output_hash} {output.sample} {output.case}".encode(), digest_size=8).digest()

    return sorted(outputs, key=place)


class Pool:
    def __init__(
        self,
        outputs: Iterable[Output],
        salt: str,
        near_bar: tuple[float, float] | None = None,
        earlier: Mapping[str, PassFail] | None = None,
        guards: Collection[ScorerId] = (),
    ) -> None:
        """`near_bar` are the scores on either side of the bar, and `earlier` the baseline's verdict on each case."""
        self.salt = salt
        self.outputs = shuffled(outputs, salt)
        self.planned = [output for output in self.outputs if output.planned]
        self._near_bar, self._earlier, self._guards = near_bar, earlier or {}, guards

    @cached_property
    def scorers(self) -> set[ScorerId]:
        """The version in force. Inline rubrics have one a case."""
        return {output.scorer for output in self.outputs}

    @cached_property
    def second_opinions(self) -> list[ScorerId]:
        """Other versions that judged the whole run. A replay's cover only labelled outputs, and would mislead."""
        judged = Counter(scorer for output in self.outputs for scorer in output.opinions if scorer != output.scorer)
        return sorted(scorer for scorer, outputs in judged.items() if outputs >= _BROAD * len(self.outputs))

    @cached_property
    def repeats(self) -> Counter[str]:
        return Counter(output.case for output in self.planned)

    @cached_property
    def planned_hashes(self) -> set[str]:
        return {output.output_hash for output in self.planned}

    @cached_property
    def by_hash(self) -> dict[str, Output]:
        """Of identical outputs, the first that has a verdict."""
        found: dict[str, Output] = {}
        for output in self.outputs:
            if output.output_hash not in found or found[output.output_hash].verdict is None:
                found[output.output_hash] = output
        return found

    @cached_property
    def varied(self) -> list[Output]:
        """The distinct outputs, taking each verdict and set of hints in turn, so that the rare ones come early.

        They come from the far end of the order, which keeps the ranked queue out of the audit's way.
        """
        kinds = defaultdict(list)
        for output in reversed(self.by_hash.values()):
            kinds[output.verdict, self.hints_of(output)].append(output)
        return [output for turn in zip_longest(*kinds.values()) for output in turn if output]

    @cached_property
    def pass_rate(self) -> float | None:
        """By the judge alone: the mean of the cases' rates."""
        judged = Counter(output.case for output in self.planned if output.verdict)
        passed = Counter(output.case for output in self.planned if output.verdict == "pass")
        return sum(passed[case] / judged[case] for case in judged) / len(judged) if judged else None

    @cached_property
    def strata(self) -> dict[Stratum, float]:
        """How many cases each stratum makes up."""
        cases: dict[Stratum, float] = defaultdict(float)
        for output in self.planned:
            cases[self.stratum_of(output)] += 1 / self.repeats[output.case]
        return cases

    def stratum_of(self, output: Output) -> Stratum:
        return output.verdict, self.dissent(output), output.group

    def dissent(self, output: Output) -> bool:
        others = (output.opinions.get(scorer) for scorer in self.second_opinions)
        return any(other and other.verdict != output.verdict for other in others)

    def hints_of(self, output: Output) -> tuple[Hint, ...]:
        verdict, score, ours = output.verdict, output.score, output.output_hash in self.by_hash
        other = "pass" if verdict == "fail" else "fail"
        moved = ours and self._earlier.get(output.case) == other
        hints: dict[Hint, object] = {
            "dissent": self.dissent(output),
            "checks": output.checks == other,
            "wavers": (output.output_hash, other) in self._said,
            "repeats": ours and (output.case, other) in self._said,
            "near": self._near_bar and score is not None and self._near_bar[0] <= score <= self._near_bar[1],
            "moved": moved,
            "decides": verdict == "fail" and (moved or output.scorer in self._guards),
        }
        return tuple(hint for hint, holds in hints.items() if verdict and holds)

    @cached_property
    def _said(self) -> set[tuple[str, PassFail | None]]:
        """The verdicts on each output and each case, where a case has several samples."""
        samples = Counter(output.case for output in self.outputs)
        return {(key, o.verdict) for o in self.outputs if samples[o.case] > 1 for key in (o.output_hash, o.case)}
