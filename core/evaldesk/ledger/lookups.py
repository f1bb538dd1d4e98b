"""What reading a comparison needs besides its results: a case's past, texts to search, and signs of change."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from evaldesk.ledger.cases import read_scorers
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.results import read_marks
from evaldesk.records.results import CaseResult, Mark
from evaldesk.records.reviews import Label
from evaldesk.records.runs import Run
from evaldesk.records.values import Json, dump, parse

_AMONG = "in (select value from json_each(?2))"


def case_history(ledger: Ledger, suite: str, case_id: str, runs: int) -> list[CaseResult]:
    """A case in the suite's newest candidate runs, oldest first. Every mark carries its evidence."""
    marks: dict[tuple[Any, ...], list[Mark]] = defaultdict(list)
    for *case, mark, evidence in ledger.rows(
        """with recent as materialized (
                select id, started_at from runs where suite = ?1 and kind = 'candidate'
                order by started_at desc limit ?3)
            select recent.id, "group", fingerprint, critical, scorers, mark, evidence from recent
            cross join cases on cases.run = recent.id and cases.id = ?2
            cross join samples on samples.run = recent.id and case_id = ?2
            where mark is not null order by started_at, number""",
        [suite, case_id, runs],
    ):
        marks[tuple(case)].append(read_marks(mark)[0]._replace(evidence=evidence))
    return [
        CaseResult(case_id, group, fingerprint, critical == 1, read_scorers(scorers), tuple(its_marks), run)
        for (run, group, fingerprint, critical, scorers), its_marks in marks.items()
    ]


def labels_on(ledger: Ledger, suite: str, evidence: Collection[str]) -> list[Label]:
    where = f"labels where suite = ?1 and evidence {_AMONG} order by at, rowid"
    return ledger.records(Label, where, [suite, dump(list(evidence))])


def case_tags(ledger: Ledger, run_id: str) -> dict[str, list[str]]:
    """Of the cases that have any."""
    rows = ledger.rows("select id, tags from cases where run = ? and tags != '[]'", [run_id])
    return {id: parse(tags) for id, tags in rows}


def case_texts(ledger: Ledger, run_id: str, ids: Collection[str]) -> Iterator[tuple[str, Json]]:
    """The input of each given case, and every output, tool call and message of its samples."""
    keys = [run_id, dump(list(ids))]
    # Asked for "id in (...)", SQLite reads the whole run instead of its index of ids.
    inputs = (
        "select cases.id, input from json_each(?2) as wanted "
        "cross join cases on run = ?1 and cases.id = wanted.value cross join inputs using (fingerprint)"
    )
    outputs = f"select case_id, output, details from samples where run = ?1 and case_id {_AMONG}"
    yield from ((id, parse(text)) for id, text in ledger.rows(inputs, keys))
    for id, output, details in ledger.rows(outputs, keys):
        yield id, parse(output)
        if details != "{}":
            yield from ((id, part) for part in map(parse(details).get, ("tool_calls", "messages", "failure")) if part)


def run_before(ledger: Ledger, run: Run) -> str | None:
    """The id of the suite's last whole candidate before this one."""
    found: str | None = ledger.value(
        "select id from runs where suite = ? and started_at < ? and kind = 'candidate' and status = 'complete' "
        "and only is null order by started_at desc limit 1",
        [run.suite, run.started_at],
    )
    return found


def results_stamp(ledger: Ledger, suite: str, run_ids: Collection[str]) -> object:
    """Differs once these runs have new samples or scores, or their suite new labels."""
    runs = f"select id, name, status, progress, provenance, summary from runs where suite = ?1 and id {_AMONG}"
    labels = ledger.value("select count(*) from labels where suite = ?", [suite])
    return labels, ledger.rows(runs, [suite, dump(sorted(run_ids))])


def decisions_made(ledger: Ledger, run_id: str) -> int:
    return int(ledger.value("select count(*) from decisions where run = ?", [run_id]))
