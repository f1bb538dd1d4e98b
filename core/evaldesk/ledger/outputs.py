"""Outputs with their verdicts under every version of one rubric."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from evaldesk.ledger.cases import read_scorers
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.results import read_scorecards
from evaldesk.ledger.texts import packed, packed_size, unpack_json
from evaldesk.records.annotations import PassFail
from evaldesk.records.outputs import Opinion, Output, OutputTexts
from evaldesk.records.samples import WITHHELD
from evaldesk.records.scorers import TARGET, Scorer, ScorerId, read_id
from evaldesk.records.values import as_text, dump, parse

Key = tuple[str, str, int]
"""A run, a case and a sample's number."""

_COLUMNS = """s.run, s.case_id, s.number, s.output_hash, c."group", c.fingerprint, s.purpose = 'planned',
    c.scorers, s.scorecard, (
    select json_group_array(json_array(scorer, verdict, value)) from scores
    where run = s.run and case_id = s.case_id and sample = s.number and instr(scorer, ?1) = 1 and verdict != 'error')"""
_WITH_CASES = "cross join cases c on c.run = s.run and c.id = s.case_id"
_AT_KEY = """s.run = json_extract(k.value, '$[0]') and s.case_id = json_extract(k.value, '$[1]')
    and s.number = json_extract(k.value, '$[2]')"""


def run_outputs(ledger: Ledger, run_id: str, rubric: str) -> list[Output]:
    sql = f"select {_COLUMNS}, 0 from samples s {_WITH_CASES} where s.run = ?2 and s.scorecard is not null"
    return _outputs(ledger, sql, rubric, run_id)


def outputs_at(ledger: Ledger, keys: Iterable[Key], rubric: str) -> list[Output]:
    """With their lengths. A key that is not in the ledger is left out."""
    sql = (
        f"select {_COLUMNS}, {packed_size('s.output')} from json_each(?2) k cross join samples s "
        f"on {_AT_KEY} {_WITH_CASES} where s.scorecard is not null"
    )
    return _outputs(ledger, sql, rubric, dump(list(keys)))


def first_ids(ledger: Ledger, run_id: str) -> dict[str, str]:
    """By fingerprint, the id under which each case of the run's suite was first labelled.

    A case is known by what it asks, whatever answer it expects. Cases with no recorded input are alike in nothing.
    Labels outlast pruning and travel in bundles, so this does too.
    """
    fingerprint = f"""select c.fingerprint from samples s {_WITH_CASES} cross join inputs i using (fingerprint)
        where s.output_hash = labels.output_hash and i.input != 'null' limit 1"""
    sql = f"""select inputs.fingerprint, case_id, iif(input = ?2, inputs.fingerprint, input), context, details
        from labels cross join inputs on inputs.fingerprint = ({fingerprint})
        where suite = (select suite from runs where id = ?1) order by at, case_id desc"""
    firsts: dict[tuple[Any, ...], str] = {}
    rows = ledger.rows(sql, [run_id, dump(WITHHELD)])  # withheld inputs only look alike
    return {fingerprint: firsts.setdefault(tuple(asked), id) for fingerprint, id, *asked in rows}


def output_texts(ledger: Ledger, outputs: Sequence[Output]) -> list[OutputTexts]:
    """In the same order, with empty texts for an output that has been pruned since."""
    rows = ledger.rows(
        f"select k.key, {packed('i.input', 's.output', 'i.expected')}, (select reason from scores where run = s.run "
        "and case_id = s.case_id and sample = s.number and scorer = json_extract(k.value, '$[3]')) "
        f"from json_each(?) k cross join samples s on {_AT_KEY} {_WITH_CASES} "
        "cross join inputs i on i.fingerprint = c.fingerprint",
        [dump([(output.run, output.case, output.sample, output.scorer) for output in outputs])],
    )
    texts = [OutputTexts() for _ in outputs]
    for place, *columns, reason in rows:
        texts[place] = OutputTexts(*(as_text(unpack_json(column)) for column in columns))._replace(
            explanation=reason or ""
        )
    return texts


def run_rubrics(ledger: Ledger, run_id: str) -> list[str]:
    """The names of the rubrics that score any of a run's cases."""
    rows = ledger.rows("select distinct scorers from cases where run = ?", [run_id])
    return sorted({scorer.name for (text,) in rows for scorer in read_scorers(text) if scorer.is_rubric})


def count_outputs(ledger: Ledger, run_id: str, rubric: str, lacking: ScorerId) -> int:
    """How many of a run's samples the rubric scores, and the scorer `lacking` has not."""
    count: int = ledger.value(
        f"select count(*) from samples s {_WITH_CASES} where s.run = ?1 and instr(c.scorers, ?2) and not exists ("
        "select 1 from scores where run = ?1 and case_id = s.case_id and sample = s.number "
        "and (scorer = 'target' or scorer = ?3 and verdict != 'error'))",
        [run_id, ScorerId("rubric", rubric, ""), lacking],
    )
    return count


def rubric_versions(ledger: Ledger, suite: str, rubric: str) -> list[tuple[str, Scorer]]:
    """Every version that has judged anything, with when it first did, oldest first."""
    rows = ledger.rows(
        "select at, id, title, definition from scorers where suite = ? and instr(id, ?) = 1 order by at, rowid",
        [suite, ScorerId("rubric", rubric, "")],
    )
    return [(at, Scorer(read_id(id), title, parse(definition))) for at, id, title, definition in rows]


def _outputs(ledger: Ledger, sql: str, rubric: str, parameter: Any) -> list[Output]:
    rows, outputs = ledger.rows(sql, [ScorerId("rubric", rubric, ""), parameter]), []
    ids = first_ids(ledger, rows[0][0]) if rows else {}
    for run, case, sample, output_hash, group, fingerprint, planned, scorers, scorecard, opinions, length in rows:
        if scored := _scored(rubric, scorers, scorecard):
            facts = (planned == 1, scored[0], _opinions(opinions), scored[1], length, ids.get(fingerprint, ""))
            outputs.append(Output(run, case, sample, output_hash, group, *facts))
    return outputs


@lru_cache(maxsize=4096)
def _scored(rubric: str, scorers: str, written_mark: str) -> tuple[ScorerId, PassFail | None] | None:
    """The version in force and the checks' verdict. None where the rubric has no output to judge."""
    (scorecard,), in_force = read_scorecards(written_mark), read_scorers(scorers)
    version = next((scorer for scorer in sorted(in_force) if scorer.is_rubric and scorer.name == rubric), None)
    if version is None or TARGET in scorecard.failed | scorecard.errored:
        return None
    checks = {scorer for scorer in in_force if not scorer.is_rubric}
    return version, "fail" if checks & scorecard.failed else "pass" if checks - scorecard.errored else None


@lru_cache(maxsize=4096)
def _opinions(text: str) -> dict[ScorerId, Opinion]:
    return {read_id(scorer): Opinion(verdict, score) for scorer, verdict, score in parse(text)}
