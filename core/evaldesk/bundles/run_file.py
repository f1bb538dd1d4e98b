"""A whole run as JSON. `run --json` prints it, and a bundle holds the same parts a line each."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from evaldesk.ledger.cases import positions
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.runs import get_scorers
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.results import Results
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.score_totals import totals_of
from evaldesk.records.scorecards import count
from evaldesk.records.scorers import ScorerId, write_ids
from evaldesk.records.tracking import tracked
from evaldesk.records.values import Json, dump, encode

if TYPE_CHECKING:
    from evaldesk.redaction.outlet import Outlet

FORMAT = 2


def run_json(ledger: Ledger, results: Results, figures: dict[str, Json], outlet: "Outlet") -> Iterator[str]:
    """The document in pieces, so that a large run is never in memory whole. Its counts have labels applied."""
    run = results.run
    assert run
    places, scorers = positions(ledger, run.id), set[ScorerId]()
    figures = figures | {"scores": [total._asdict() for total in totals_of(results)]}
    yield dump(head_document(run, places, outlet) | outlet.clean(figures))[:-1] + ',"cases":['
    for index, (case, samples) in enumerate(tracked(walk(ledger, run.id), "writing cases", len(places))):
        result = results.cases[case.id]
        scorers |= scorers_of(case, samples)
        counts = count(result.scorecards, result.scorers)._asdict()
        document = case_document(outlet.clean(case), places[case.id], outlet.clean(samples), counts)
        yield ("," if index else "") + "\n" + encode(document).decode()
    yield f'\n],"scorers":{dump(scorer_documents(ledger, run, scorers, outlet))}}}\n'


def head_document(run: Run, case_ids: Collection[str], outlet: "Outlet") -> dict[str, Json]:
    """It says what is private, so that the next ledger withholds that too."""
    head, private = run_document(outlet.clean(run)) | {"case_count": len(case_ids)}, outlet.withholding.found
    return (
        head | {"private": replace(private, cases=private.cases.intersection(case_ids)).written()} if private else head
    )


def portable(run: Run) -> Run:
    """Without its `--set` overrides, which may hold secrets, and which a resume would run as someone else's code."""
    kept = {key: value for key in ("settle", "budget") if isinstance(value := run.options.get(key), int | float)}
    # Local settings describe this machine alone, and a short one could be guessed from its hash.
    return replace(run, options=kept, provenance=replace(run.provenance, local={}, tree={}, private=""))


def case_document(case: Case, position: int, samples: list[Sample], counts: dict[str, int] | None = None) -> Json:
    written = record_document(case) | {"position": position} | (counts or {})
    written["samples"] = [
        {
            "number": sample.number,
            "purpose": sample.purpose,
            **sample.answer.written(),
            "output_hash": sample.output_hash,
            "scored": sample.scored,
            "scores": [
                {"scorer": str(s.scorer), "verdict": s.verdict, "reason": s.reason, "value": s.value, "turn": s.turn}
                for s in sample.scores
            ],
        }
        for sample in samples
    ]
    return written


def scorers_of(case: Case, samples: list[Sample]) -> frozenset[ScorerId]:
    return case.scorers.union(score.scorer for sample in samples for score in sample.scores)


def scorer_documents(ledger: Ledger, run: Run, ids: Iterable[ScorerId], outlet: "Outlet") -> list[Json]:
    """A private one is left out whole: the next ledger would take an emptied one for its definition."""
    scorers = [scorer for _, scorer in sorted(get_scorers(ledger, run.suite, ids).items())]
    return [record_document(outlet.clean(each)) for each in scorers if outlet.withholding.of(each) is each]


def run_document(run: Run) -> dict[str, Json]:
    """Without its cases."""
    run = portable(run)
    calls = {"target_calls": run.progress.target_calls, "judge_calls": run.progress.judge_calls}
    written = asdict(run)
    del written["provenance"]["private"]  # a key of this ledger's
    return {
        "format": FORMAT,
        **written,
        "guards": write_ids(run.guards),
        "pass_rate": run.pass_rate,
        **calls,
        "cost": run.progress.known_cost,
    }


def record_document(record: Json) -> dict[str, Json]:
    """Unlike `asdict`, this copies no value, and writes scorer ids as text."""
    written = {name: getattr(record, name) for name in record.__slots__}
    for name, value in written.items():
        if type(value) is frozenset:
            written[name] = write_ids(value)
        elif type(value) is ScorerId:
            written[name] = str(value)
    return written
