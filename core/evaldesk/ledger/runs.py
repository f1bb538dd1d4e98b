"""Runs, and the suites and texts that they refer to."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.holds import ARRIVED, add_holds
from evaldesk.ledger.locks import is_worked_on
from evaldesk.ledger.texts import pack, packed, unpack
from evaldesk.records.bars import Bar, bars_of
from evaldesk.records.runs import GroupTotal, Progress, Provenance, Run, Summary
from evaldesk.records.scorers import Scorer, ScorerId, read_id, read_ids, write_ids
from evaldesk.records.values import dump, encodable, now, parse

FINAL = "final:"
"""Before a run's id, the key of its final hashes among the sources. No bundle asks for such a key."""
_PLAIN = ("id", "suite", "name", "kind", "status", "started_at", "finished_at", "stop_reason", "only", "baseline")
_FLAGS = ("judged", "excerpt", "over_budget")
_COLUMNS = (*_PLAIN, *_FLAGS, "guards", "options", "provenance", "progress", "summary")
_SAVE = (
    f"insert into runs ({', '.join(_COLUMNS)}, worktree) values ({', '.join('?' * len(_COLUMNS))}, ?) "
    f"on conflict (id) do update set {', '.join(f'{column} = excluded.{column}' for column in _COLUMNS[1:])}"
)


def save_run(ledger: Ledger, run: Run) -> None:
    plain = [value and encodable(value) for value in (getattr(run, column) for column in _PLAIN)]
    nested = [write_ids(run.guards), run.options, asdict(run.provenance), asdict(run.progress), asdict(run.summary)]
    ledger.write(_SAVE, [(*plain, *(getattr(run, flag) for flag in _FLAGS), *map(dump, nested), ledger.worktree)])
    if run.started_at[:10] < now()[:10]:
        add_holds(ledger, ARRIVED, [run.id])


def claim_runs(ledger: Ledger) -> None:
    """For a ledger that was one worktree's own."""
    ledger.write("update runs set worktree = ?1 where worktree = '' and ?1 != ''", [(ledger.worktree,)])


def save_progress(ledger: Ledger, run: Run) -> None:
    progress = {name: getattr(run.progress, name) for name in Progress.__slots__}
    ledger.write("update runs set progress = ? where id = ?", [(dump(progress), run.id)])


def save_private_key(ledger: Ledger, run: Run) -> None:
    sql = "update runs set provenance = json_set(provenance, '$.private', ?) where id = ?"
    ledger.write(sql, [(run.provenance.private, run.id)])


def get_run(ledger: Ledger, run_id: str) -> Run | None:
    return next(iter(_select(ledger, "id = ?", [run_id])), None)


def list_runs(ledger: Ledger, suite: str | None = None, kind: str | None = None, limit: int | None = None) -> list[Run]:
    """Newest first."""
    given = {column: value for column, value in {"suite": suite, "kind": kind}.items() if value is not None}
    where = " and ".join(f"{column} = ?" for column in given) or "true"
    return _select(ledger, f"{where} order by started_at desc limit ?", [*given.values(), limit or -1])


def latest_run(ledger: Ledger, suite: str | None) -> list[Run]:
    """The newest candidate, if there is one. Other worktrees' come last, since they are of other code.

    Passes over runs that came only in part, as a baseline's outputs.
    """
    which = "kind = 'candidate' and not excerpt and (?1 is null or suite = ?1)"
    return _select(ledger, f"{which} order by worktree = ?2 desc, started_at desc limit 1", [suite, ledger.worktree])


def runs_called(ledger: Ledger, text: str) -> list[Run]:
    """The runs with this id, or else this name, or else this start of an id. Newest first."""
    text = encodable(text)
    for condition in ("id = ?1", "name = ?1", "length(?1) >= 4 and instr(id, ?1) = 1"):
        if found := _select(ledger, f"{condition} order by started_at desc, rowid desc", [text]):
            return found
    return []


def set_cancelled(ledger: Ledger, run_id: str, cancelled: bool) -> None:
    ledger.write("update runs set cancelled = ? where id = ?", [(cancelled, run_id)])


def is_cancelled(ledger: Ledger, run_id: str) -> bool:
    return bool(ledger.value("select cancelled from runs where id = ?", [run_id]))


def save_suite_folder(ledger: Ledger, name: str, folder: Path) -> None:
    ledger.write("insert or replace into suites values (?, ?)", [(name, str(folder))])


def suite_folders(ledger: Ledger) -> dict[str, Path]:
    return {name: Path(folder) for name, folder in ledger.rows("select name, folder from suites")}


def save_sources(ledger: Ledger, texts: Mapping[str, str]) -> None:
    with ledger.transaction():
        rows = [(key, pack(ledger, encodable(text))) for key, text in texts.items()]
        ledger.write("insert or ignore into sources values (?, ?)", rows)


def get_source(ledger: Ledger, text_hash: str) -> str | None:
    text = ledger.value(f"select {packed('text')} from sources where sources.hash = ?", [text_hash])
    return None if text is None else unpack(text)


def save_final_hashes(ledger: Ledger, by_run: Mapping[str, dict[str, list[str]]]) -> None:
    with ledger.transaction():
        ledger.write("delete from sources where hash = ?", [(FINAL + id,) for id in by_run])
        save_sources(ledger, {FINAL + id: dump(hashes) for id, hashes in by_run.items()})


def get_final_hashes(ledger: Ledger, run_id: str) -> dict[str, list[str]]:
    """By path from the project's root, each hash that a file may have without making the run stale."""
    return dict(parse(get_source(ledger, FINAL + run_id) or "{}"))


def save_scorers(ledger: Ledger, suite: str, scorers: Iterable[Scorer]) -> None:
    rows = [(suite, scorer.id, scorer.title, dump(scorer.definition), now()) for scorer in scorers]
    ledger.write("insert or ignore into scorers values (?, ?, ?, ?, ?)", rows)


def get_scorers(ledger: Ledger, suite: str, ids: Iterable[ScorerId]) -> dict[ScorerId, Scorer]:
    sql = "select id, title, definition from scorers where suite = ? and id in (select value from json_each(?))"
    found = (
        Scorer(read_id(id), title, parse(text)) for id, title, text in ledger.rows(sql, [suite, dump(write_ids(ids))])
    )
    return {scorer.id: scorer for scorer in found}


def get_bars(ledger: Ledger, suite: str) -> dict[ScorerId, Bar]:
    """Of every graded scorer that the suite has had."""
    sql = "select id, definition from scorers where suite = ? and instr(definition, '\"pass_at\":')"
    graded = (Scorer(read_id(id), "", parse(text)) for id, text in ledger.rows(sql, [suite]))
    return bars_of(graded)


def _select(ledger: Ledger, where: str, parameters: list[Any]) -> list[Run]:
    sql = f"select {', '.join(_COLUMNS)} from runs where "
    runs = [_run(row) for row in ledger.rows(sql + where, parameters)]
    for index, run in enumerate(runs):
        if run.status == "running" and not is_worked_on(ledger, run.id):
            # It may have finished since it was read; if not, its process died.
            runs[index] = run = _run(ledger.rows(sql + "id = ?", [run.id])[0])
            if run.status == "running":
                run.status, run.stop_reason = "interrupted", "Its process ended unexpectedly."
    return runs


def _run(row: tuple[Any, ...]) -> Run:
    guards, options, provenance, progress, summary = map(parse, row[-5:])
    groups = {name: GroupTotal(**total) for name, total in summary.pop("groups").items()}
    plain = dict(zip((*_PLAIN, *_FLAGS), row, strict=False))
    plain |= {flag: bool(plain[flag]) for flag in _FLAGS}
    return Run(
        **plain,
        guards=read_ids(guards),
        options=options,
        provenance=Provenance(**provenance),
        progress=Progress(**progress),
        summary=Summary(groups, **summary),
    )
