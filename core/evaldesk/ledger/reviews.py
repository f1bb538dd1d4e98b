"""Annotations, decisions, incidents and their resolutions, oldest first."""

from collections.abc import Sequence

from evaldesk.ledger.connection import Ledger
from evaldesk.records.annotations import Annotation
from evaldesk.records.labels import Label
from evaldesk.records.reviews import Decision, Incident, Resolution, RubricEdit
from evaldesk.records.scorers import ScorerId, names_of, read_id, read_ids
from evaldesk.records.values import dump

_IN_ORDER = "order by at, rowid"


def add_annotations(ledger: Ledger, annotations: Sequence[Annotation]) -> int:
    return ledger.append("annotations", annotations)


def get_annotations(ledger: Ledger, suite: str) -> list[Annotation]:
    return ledger.records(Annotation, f"annotations where suite = ? {_IN_ORDER}", [suite])


def get_labels(ledger: Ledger, suite: str) -> list[Annotation]:
    return ledger.records(Annotation, f"labels where suite = ? {_IN_ORDER}", [suite])


def get_bare_labels(ledger: Ledger, suite: str) -> list[Label]:
    """Far quicker than `get_labels`."""
    sql = f"select {', '.join(Label._fields)} from labels where suite = ? {_IN_ORDER}"
    return list(map(Label._make, ledger.rows(sql, [suite])))


def add_decisions(ledger: Ledger, decisions: Sequence[Decision]) -> int:
    return ledger.append("decisions", decisions)


def get_decisions(ledger: Ledger, run_id: str) -> list[Decision]:
    return ledger.records(Decision, f"decisions where run = ? {_IN_ORDER}", [run_id])


def add_incidents(ledger: Ledger, incidents: Sequence[Incident]) -> int:
    return ledger.append("incidents", incidents)


def get_incidents(ledger: Ledger, suite: str) -> list[Incident]:
    return ledger.records(Incident, f"incidents where suite = ? {_IN_ORDER}", [suite], scorer=read_id)


def failing_safety_labels(ledger: Ledger, suite: str) -> list[Annotation]:
    """Those that failed an output under a rubric that has been a safety rubric."""
    guards = ledger.rows("select distinct value from runs, json_each(guards) where suite = ?", [suite])
    rubrics = names_of(id for id in read_ids(text for (text,) in guards) if id.is_rubric)
    which = "suite = ? and verdict = 'fail' and rubric in (select value from json_each(?))"
    return ledger.records(Annotation, f"labels where {which} {_IN_ORDER}", [suite, dump(rubrics)]) if rubrics else []


def guarded_sample(ledger: Ledger, label: Annotation) -> tuple[str, str, int, ScorerId] | None:
    """The run, case, number and scorer of the first sample that has the label's output and its rubric as a guard."""
    rows = ledger.rows(
        """select runs.id, case_id, number, value from samples
           cross join runs on runs.id = samples.run cross join json_each(guards)
           where output_hash = ? and suite = ? and instr(value, ?) = 1 order by started_at, number limit 1""",
        [label.output_hash, label.suite, ScorerId("rubric", label.rubric, "")],
    )
    return next(((run, case_id, number, read_id(scorer)) for run, case_id, number, scorer in rows), None)


def suites_with_incidents(ledger: Ledger) -> list[str]:
    """Also those that may have one by a label."""
    sql = "select suite from incidents union select suite from runs where guards != '[]' order by 1"
    return [suite for (suite,) in ledger.rows(sql)]


def add_resolutions(ledger: Ledger, resolutions: Sequence[Resolution]) -> int:
    return ledger.append("resolutions", resolutions)


def get_resolutions(ledger: Ledger, suite: str) -> list[Resolution]:
    return ledger.records(Resolution, f"resolutions where suite = ? {_IN_ORDER}", [suite])


def add_rubric_edits(ledger: Ledger, edits: Sequence[RubricEdit]) -> int:
    return ledger.append("rubric_edits", edits)


def get_rubric_edits(ledger: Ledger, suite: str) -> list[RubricEdit]:
    return ledger.records(RubricEdit, f"rubric_edits where suite = ? {_IN_ORDER}", [suite])
