"""Writing bundles: gzipped JSON lines. A manifest comes first, then for each run its head, its cases and its tail."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace

from evaldesk.bundles.run_file import (
    FORMAT,
    case_document,
    head_document,
    record_document,
    scorer_documents,
    scorers_of,
)
from evaldesk.ledger.cases import get_cases, positions
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.reviews import get_annotations, get_decisions, get_incidents, get_resolutions
from evaldesk.ledger.runs import get_source
from evaldesk.ledger.samples import walk
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json, dump

MAX_LINE_BYTES = 256 << 20

Part = tuple[Run, Collection[str] | None]
"""A run that is wanted whole (None), or only for the given cases, which a baseline rests on."""


def bundle_lines(ledger: Ledger, parts: Sequence[Part], outputs_of: str | None = None) -> Iterator[bytes]:
    """With `outputs_of`, a baseline's hash, the lines are for git: they hold no label, decision or source text."""
    chosen = [
        (run, ids is None, {id: at for id, at in positions(ledger, run.id).items() if ids is None or id in ids})
        for run, ids in parts
    ]
    chosen = [(run, whole, places) for run, whole, places in chosen if whole or places]
    runs = {run.id: len(places) for run, _, places in chosen}
    exported = [run.id for run, whole, _ in chosen if whole]
    yield _line({"evaldesk": "bundle", "format": FORMAT, "runs": runs, "exported": exported, "outputs_of": outputs_of})
    for run, _, places in chosen:
        yield from map(_line, _run_documents(ledger, run, places, with_reviews=outputs_of is None))


def compressed(lines: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(3, wbits=zlib.MAX_WBITS | 16)
    yield from map(packer.compress, lines)
    yield packer.flush()


def _run_documents(ledger: Ledger, run: Run, places: dict[str, int], with_reviews: bool) -> Iterator[Json]:
    every = get_cases(ledger, run.id)
    cases = [case for case in every if case.id in places]
    # Resolutions are read first, so that none is of an incident that opened in between.
    resolutions = get_resolutions(ledger, run.suite)
    incidents = {
        i.id: record_document(i) for i in get_incidents(ledger, run.suite) if i.run == run.id and i.case_id in places
    }
    yield head_document(run if len(cases) == len(every) else replace(run, excerpt=True), len(cases)) | {
        "incidents": list(incidents.values()),
        "resolutions": [asdict(each) for each in resolutions if each.incident in incidents],
    }
    scorers, hashes = set[ScorerId](), set[str]()
    for case, samples in walk(ledger, run.id, cases):
        scorers |= scorers_of(case, samples)
        hashes.update(sample.output_hash for sample in samples)
        yield case_document(case, places[case.id], samples)
    tail: dict[str, Json] = {"scorers": scorer_documents(ledger, run, scorers)}
    if with_reviews:
        versions = [*run.provenance.target.values(), *run.provenance.files.values()]
        tail["texts"] = {key: text for key in versions if (text := get_source(ledger, key)) is not None}
        tail["annotations"] = [
            asdict(each) for each in get_annotations(ledger, run.suite) if each.output_hash in hashes
        ]
        tail["decisions"] = [asdict(each) for each in get_decisions(ledger, run.id) if each.case_id in places]
    yield tail


def _line(document: Json) -> bytes:
    line = f"{dump(document)}\n".encode()
    if len(line) > MAX_LINE_BYTES:
        raise EvaldeskError(f"{document.get('id', 'A run')} is over a bundle's limit of 256 MiB for one case.")
    return line
