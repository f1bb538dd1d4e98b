"""Runs' results, read without touching any text."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from sys import intern

from evaldesk.ledger.cases import read_scorers
from evaldesk.ledger.connection import Ledger
from evaldesk.records.results import CaseResult, Mark, count
from evaldesk.records.runs import GroupTotal, Run, Summary
from evaldesk.records.scorers import read_ids, write_ids
from evaldesk.records.values import dump, parse


@lru_cache(maxsize=4096)
def write_mark(mark: Mark) -> str:
    return dump([mark.purpose, write_ids(mark.failed), write_ids(mark.errored)])


@lru_cache(maxsize=16_384)
def read_marks(text: str | None) -> tuple[Mark, ...]:
    marks = parse(f"[{text or ''}]")
    return tuple(Mark(purpose, read_ids(failed), read_ids(errored)) for purpose, failed, errored in marks)


def get_results(ledger: Ledger, run_id: str, labelled: Collection[str] = ()) -> dict[str, CaseResult]:
    """The judge's own verdicts, in the run's order. Marks whose evidence is in `labelled` carry it."""
    rows = ledger.stream(
        'select id, "group", fingerprint, critical, scorers, marks from cases where run = ? order by position', [run_id]
    )
    results = {
        id: CaseResult(id, intern(group), fingerprint, critical == 1, read_scorers(scorers), read_marks(marks), run_id)
        for id, group, fingerprint, critical, scorers, marks in rows
    }
    results.update((result.id, result) for result in labelled_results(ledger, [run_id], labelled))
    return results


def labelled_results(ledger: Ledger, run_ids: Collection[str], labelled: Collection[str]) -> list[CaseResult]:
    """The cases of these runs that have an output whose evidence is in `labelled`."""
    if not labelled or not run_ids:
        return []
    # With many runs, reading each output's few rows beats probing the index for every pair.
    in_runs = f"{'+' * (len(run_ids) > 4)}run in (select value from json_each(?2))"
    marks, cases = defaultdict(list), {}
    for run_id, id, group, fingerprint, critical, scorers, mark, evidence in ledger.rows(
        f"""with found as materialized (
                select run, case_id from samples indexed by samples_by_evidence
                where evidence in (select value from json_each(?1)) and {in_runs} group by run, case_id)
            select found.run, id, "group", fingerprint, critical, scorers, mark, evidence from found
            cross join cases on cases.run = found.run and id = found.case_id
            cross join samples on samples.run = found.run and samples.case_id = found.case_id
            where mark is not null order by number""",
        [dump(list(labelled)), dump(list(run_ids))],
    ):
        (read,) = read_marks(mark)
        marks[run_id, id].append(Mark(*read[:3], evidence) if evidence in labelled else read)
        cases[run_id, id] = id, group, fingerprint, critical == 1, read_scorers(scorers)
    return [CaseResult(*case, tuple(marks[key]), key[0]) for key, case in cases.items()]


def recount(ledger: Ledger, run: Run) -> None:
    """Bring a run's summary and sample counts in line with its saved samples, by the judge's own verdicts."""
    groups: dict[str, GroupTotal] = defaultdict(GroupTotal)
    progress = run.progress
    progress.done = progress.failed = progress.errored = 0
    for group, scorers, marks, cases in ledger.rows(
        'select "group", scorers, marks, count(*) from cases where run = ? group by 1, 2, 3 order by min(position)',
        [run.id],
    ):
        drawn, in_force = read_marks(marks), read_scorers(scorers)
        groups[group].add(count(drawn, in_force, "planned").rate, cases)
        progress.done += cases * len(drawn)
        progress.failed += cases * count(drawn, in_force).failed
        progress.errored += cases * count(drawn, in_force).errored
    ((latency, cost),) = ledger.rows(
        "select avg(latency), avg(cost) from samples where run = ? and purpose = 'planned'", [run.id]
    )
    run.summary = Summary(dict(groups), latency, cost)
