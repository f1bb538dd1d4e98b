"""A whole run as JSON: what `run --json` prints."""

from collections.abc import Iterator
from dataclasses import asdict

from evaldesk.calibration.labels import overruled
from evaldesk.exchange.documents import run_document
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.results import get_results
from evaldesk.ledger.samples import walk
from evaldesk.records.results import count
from evaldesk.records.reviews import Rulings
from evaldesk.records.runs import Run
from evaldesk.records.values import dump


def run_json(ledger: Ledger, run: Run, rulings: Rulings) -> Iterator[str]:
    """The document in pieces, so that a large run is never in memory whole."""
    results = get_results(ledger, run.id, rulings)
    yield dump(run_document(run))[:-1] + ',"cases":['
    for index, (case, samples) in enumerate(walk(ledger, run.id)):
        result = overruled(results[case.id], rulings)
        written = asdict(case) | {"scorers": sorted(case.scorers)} | count(result.marks, result.scorers)._asdict()
        written["samples"] = [
            {**asdict(sample.answer), "scores": list(map(asdict, sample.scores))} for sample in samples
        ]
        yield ("," if index else "") + "\n" + dump(written)
    yield "]}\n"
