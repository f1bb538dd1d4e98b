"""A whole run as JSON. `run --json` prints it, and a bundle holds the same parts a line each."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from evaldesk.calibration.labels import overruled
from evaldesk.exchange.documents import run_document
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.merging import positions
from evaldesk.ledger.results import get_results
from evaldesk.ledger.runs import get_scorers
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.results import count
from evaldesk.records.reviews import Rulings
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.values import Json, dump


def run_json(ledger: Ledger, run: Run, rulings: Rulings) -> Iterator[str]:
    """The document in pieces, so that a large run is never in memory whole. Its counts have labels applied."""
    results, places, scorers = get_results(ledger, run.id, rulings), positions(ledger, run.id), set[str]()
    yield dump(head_document(run, len(results)))[:-1] + ',"cases":['
    for index, (case, samples) in enumerate(walk(ledger, run.id)):
        result = overruled(results[case.id], rulings) if rulings else results[case.id]
        scorers |= scorers_of(case, samples)
        counts = count(result.marks, result.scorers)._asdict()
        yield ("," if index else "") + "\n" + dump(case_document(case, places[case.id], samples, counts))
    yield f'\n],"scorers":{dump(scorer_documents(ledger, run, scorers))}}}\n'


def head_document(run: Run, cases: int) -> dict[str, Json]:
    return run_document(portable(run)) | {"case_count": cases}


def portable(run: Run) -> Run:
    """Without its `--set` overrides, which may hold secrets, and which a resume would run as someone else's code."""
    kept = {key: value for key in ("settle", "budget") if isinstance(value := run.options.get(key), int | float)}
    return replace(run, options=kept)


def case_document(case: Case, position: int, samples: list[Sample], counts: dict[str, int] | None = None) -> Json:
    written = _fields(case) | {"scorers": sorted(case.scorers), "position": position} | (counts or {})
    written["samples"] = [
        {
            "number": sample.number,
            "purpose": sample.purpose,
            **_fields(sample.answer),
            "evidence": sample.evidence,
            "scored": sample.scored,
            "scores": list(map(_fields, sample.scores)),
        }
        for sample in samples
    ]
    return written


def scorers_of(case: Case, samples: list[Sample]) -> frozenset[str]:
    return case.scorers.union(score.scorer for sample in samples for score in sample.scores)


def scorer_documents(ledger: Ledger, run: Run, ids: Iterable[str]) -> list[Json]:
    return [asdict(scorer) for _, scorer in sorted(get_scorers(ledger, run.suite, ids).items())]


def _fields(record: Json) -> dict[str, Json]:
    """Unlike `asdict`, this copies no value."""
    return {name: getattr(record, name) for name in record.__slots__}
