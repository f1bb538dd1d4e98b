"""Writing bundles: gzipped JSON lines. A manifest comes first, then for each run its head, its cases and its tail."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

from evaldesk.bundles.checksums import with_checksum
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
from evaldesk.ledger.reviews import (
    get_annotations,
    get_decisions,
    get_incidents,
    get_questions,
    get_resolutions,
    get_rubric_edits,
)
from evaldesk.ledger.runs import get_source
from evaldesk.ledger.samples import walk
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import given_under
from evaldesk.records.modes import without_retracted_words
from evaldesk.records.questions import Questions
from evaldesk.records.reviews import Decision, RubricEdit
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.scorecards import scorecard_of
from evaldesk.records.scorers import ScorerId
from evaldesk.records.tracking import tracked
from evaldesk.records.values import Json, encode
from evaldesk.redaction.outlet import Outlet

MAX_LINE_BYTES = 256 << 20

RunPart = tuple[Run, Collection[str] | None]
"""A run that is wanted whole (None), or only for the given cases, which a baseline rests on."""
Keep = Callable[[Case, list[Sample]], list[Sample]]
"""Picks a case's samples for git."""


def bundle_lines(
    ledger: Ledger,
    parts: Sequence[RunPart],
    outlet_for: Callable[[Run], Outlet],
    outputs_of: str | None = None,
    contested: str | None = None,
) -> Iterator[bytes]:
    """With `outputs_of`, a baseline's hash, they are for git: one sample a case, and no review or source text.

    The `contested` run keeps its first samples as well, so that every ledger finds the same pairs for preferences.
    """
    chosen = [
        (run, ids is None, {id: at for id, at in positions(ledger, run.id).items() if ids is None or id in ids})
        for run, ids in parts
    ]
    chosen = [(run, whole, places) for run, whole, places in chosen if whole or places]
    runs = {run.id: len(places) for run, _, places in chosen}
    exported = [run.id for run, whole, _ in chosen if whole]
    yield _line({"evaldesk": "bundle", "format": FORMAT, "runs": runs, "exported": exported, "outputs_of": outputs_of})
    for run, _, places in chosen:
        keep = partial(_telling, with_first=run.id == contested) if outputs_of is not None else None
        lines = map(_line, _run_documents(ledger, run, places, outlet_for(run), keep))
        yield from map(with_checksum, lines) if keep else lines


def compressed(lines: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(3, wbits=zlib.MAX_WBITS | 16)
    yield from map(packer.compress, lines)
    yield packer.flush()


def _run_documents(
    ledger: Ledger, run: Run, places: dict[str, int], outlet: Outlet, keep: Keep | None
) -> Iterator[Json]:
    every, clean, for_git = get_cases(ledger, run.id), outlet.clean, keep is not None
    cases = [case for case in every if case.id in places]
    # Resolutions are read first, so that none is of an incident that opened in between.
    resolutions = get_resolutions(ledger, run.suite)
    incidents = {i.id: i for i in get_incidents(ledger, run.suite) if i.run == run.id and i.case_id in places}
    is_excerpt = len(cases) < len(every) or (for_git and run.progress.done > len(cases))
    yield head_document(replace(run, excerpt=run.excerpt or is_excerpt), places, outlet) | {
        "incidents": [record_document(clean(each)) for each in incidents.values()],
        "resolutions": [asdict(clean(each)) for each in resolutions if each.incident in incidents],
    }
    scorers, hashes = set[ScorerId](), set[str]()
    for case, drawn in tracked(walk(ledger, run.id, cases), "writing cases", len(cases)):
        samples = keep(case, drawn) if keep else drawn
        scorers |= scorers_of(case, samples)
        hashes.update(sample.output_hash for sample in samples)
        yield case_document(clean(case), places[case.id], clean(samples))
    every_word = [] if for_git else get_annotations(ledger, run.suite)
    said = [each for each in every_word if each.output_hash in hashes or each.other_hash in hashes]
    scorers.update(map(given_under, said))
    tail: dict[str, Json] = {"scorers": scorer_documents(ledger, run, scorers, outlet)}
    if not for_git:
        tail["texts"] = outlet.sources(run.provenance, partial(get_source, ledger))
        shared = without_retracted_words(said, renamed_rubrics(ledger, run))
        tail["annotations"] = [asdict(clean(each)) for each in shared]
        tail["decisions"] = [asdict(clean(each)) for each in _decisions(ledger, run) if each.case_id in places]
        tail["drafts"] = [asdict(each) for each in _drafts(ledger, run, scorers, outlet)]
    yield tail


def _drafts(ledger: Ledger, run: Run, scorers: Collection[ScorerId], outlet: Outlet) -> Iterator[RubricEdit]:
    """Those that models wrote. One that is private or holds a secret stays behind, since a mask would alter it."""
    for edit in get_rubric_edits(ledger, run.suite):
        if edit.by_model and ScorerId("rubric", edit.rubric, edit.version) in scorers and outlet.clean(edit) == edit:
            yield edit


def renamed_rubrics(ledger: Ledger, run: Run) -> dict[str, str]:
    questions, in_use = Questions(get_questions(ledger, run.suite)), run.provenance.rubrics
    return {old: name for name in in_use for old in questions.names_for(name, in_use) - {name}}


def _decisions(ledger: Ledger, run: Run) -> list[Decision]:
    """Only a reviewer's latest on a case keeps its note."""
    made = get_decisions(ledger, run.id)
    latest = {(each.case_id, each.reviewer): each for each in made}
    return [each if latest[each.case_id, each.reviewer] is each else replace(each, note="") for each in made]


def _telling(case: Case, samples: list[Sample], with_first: bool) -> list[Sample]:
    """The one to show beside a later failure: the first that passed, if any did."""
    scored = [sample for sample in samples if sample.scored]
    shown = ([sample for sample in scored if scorecard_of(sample).verdict(case.scorers) == "pass"] or scored)[:1]
    return [samples[0], *shown] if with_first and shown and shown[0] is not samples[0] else shown


def _line(document: Json) -> bytes:
    line = encode(document) + b"\n"
    if len(line) > MAX_LINE_BYTES:
        raise EvaldeskError(f"{document.get('id', 'A run')} is over a bundle's limit of 256 MiB for one case.")
    return line
