"""The cases of a run, as they were when it ran."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.texts import pack, pack_each, packed, unpack_json
from evaldesk.records.cases import Case
from evaldesk.records.samples import WITHHELD
from evaldesk.records.scorers import ScorerId, read_ids, write_ids
from evaldesk.records.values import dump, parse, parse_own

_TEXTS = packed("input", "expected", "context", "fields", "details")
_PUT = """insert into inputs values (?1, ?2, ?3, ?4, ?5)
    on conflict (fingerprint) do update set (input, expected, context, details) = (?2, ?3, ?4, ?5)"""
_RENEW = f"{_PUT} where (input, expected, context, details) is not (?2, ?3, ?4, ?5)"
_HAS_GAP = f"instr({{}}, '{WITHHELD}')"
_FILL_IN = f"{_PUT} where input = '{dump(WITHHELD)}' or ({_HAS_GAP.format('input')} and not {_HAS_GAP.format('?2')})"


@lru_cache(maxsize=4096)
def write_scorers(scorers: frozenset[ScorerId]) -> str:
    return dump(write_ids(scorers))


@lru_cache(maxsize=4096)
def read_scorers(text: str) -> frozenset[ScorerId]:
    return read_ids(parse(text))


def add_cases(ledger: Ledger, run_id: str, cases: Sequence[Case], positions: Iterable[int] | None = None) -> None:
    """Cases with positions come from another ledger. Their text may have been masked, so ours is put in its place."""
    with ledger.transaction():
        ledger.write(_FILL_IN if positions else _RENEW, [_input_row(ledger, case) for case in cases])
        ledger.write(
            "insert into cases values (?, ?, ?, ?, ?, ?, ?, null, ?, ?, ?, ?)",
            [
                (run_id, position, *_row(case), *pack_each(ledger, case.fields))
                for position, case in zip(positions or range(len(cases)), cases, strict=True)
            ],
        )


def fill_in_cases(ledger: Ledger, run_id: str, cases: Sequence[Case]) -> None:
    """Give their text to those that came without it."""
    ledger.write(_FILL_IN, [_input_row(ledger, case) for case in cases])
    ledger.write(
        "update cases set tags = iif(tags = '[]', ?, tags), trace_id = coalesce(trace_id, ?), "
        "fields = coalesce(fields, ?) where run = ? and id = ?",
        [(dump(c.tags), c.trace_id, *pack_each(ledger, c.fields), run_id, c.id) for c in cases],
    )


def update_cases(ledger: Ledger, run_id: str, cases: Iterable[Case]) -> None:
    """Put each case's present scorers, group and flags in force."""
    ledger.write(
        'update cases set scorers = ?, "group" = ?, critical = ?, tags = ? where run = ? and id = ?',
        ((write_scorers(c.scorers), c.group, c.critical, dump(c.tags), run_id, c.id) for c in cases),
    )


def update_inputs(ledger: Ledger, run_id: str, cases: Sequence[Case]) -> None:
    ledger.write("insert or ignore into inputs values (?, ?, ?, ?, ?)", [_input_row(ledger, case) for case in cases])
    ledger.write(
        "update cases set fingerprint = ? where run = ? and id = ?", [(c.fingerprint, run_id, c.id) for c in cases]
    )


def get_cases(ledger: Ledger, run_id: str, ids: Iterable[str] | None = None) -> list[Case]:
    """All of a run's cases, or those with the given ids, in the run's order."""
    # Asked for "id in (...)", SQLite reads the whole run instead of its index of ids.
    positions = "select position from json_each(?2) as wanted cross join cases on run = ?1 and cases.id = wanted.value"
    which = "" if ids is None else f"and position in ({positions})"
    rows = ledger.rows(
        f'select id, "group", tags, repeats, critical, trace_id, scorers, fingerprint, {_TEXTS} '
        f"from cases join inputs using (fingerprint) where run = ?1 {which} order by position",
        [run_id] if ids is None else [run_id, dump(list(ids))],
    )
    return [_case(row) for row in rows]


def _input_row(ledger: Ledger, case: Case) -> tuple[Any, ...]:
    details = {key: value for key in ("turns", "fixture", "files") if (value := getattr(case, key)) is not None}
    others = pack_each(ledger, case.expected, case.context, details or None)
    return case.fingerprint, pack(ledger, dump(case.input)), *others


def _row(case: Case) -> tuple[Any, ...]:
    scorers, tags = write_scorers(case.scorers), dump(case.tags) if case.tags else "[]"
    return case.id, case.group, case.fingerprint, case.critical, scorers, case.repeats, tags, case.trace_id


def _case(row: tuple[Any, ...]) -> Case:
    id, group, tags, repeats, critical, trace_id, scorers, fingerprint, *texts = row
    input, expected, context, fields, details = map(unpack_json, texts)
    case = Case(
        id=id,
        input=input,
        group=group,
        expected=expected,
        context=context,
        tags=tuple(parse_own(tags)),
        repeats=repeats,
        critical=bool(critical),
        trace_id=trace_id,
        scorers=read_scorers(scorers),
        fields=fields,
        **details or {},
    )
    case.fingerprint = fingerprint
    return case


def positions(ledger: Ledger, run_id: str) -> dict[str, int]:
    """Each case's place in its run, in order."""
    return dict(ledger.rows("select id, position from cases where run = ? order by position", [run_id]))


def case_ids(ledger: Ledger, run_id: str) -> set[str]:
    return set(positions(ledger, run_id))
