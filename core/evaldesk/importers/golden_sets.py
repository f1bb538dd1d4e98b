"""Rows that people wrote as cases, which unlike production text are imported as they are."""

import shlex
from collections.abc import Mapping

from evaldesk.files.grids import plain_name
from evaldesk.files.tables import Table
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.case_files import as_cases
from evaldesk.suite.columns import USUAL_NAMES, UnclearColumns

_OF_CASES = {"expected", *(plain_name(name) for names in USUAL_NAMES["expected"][:-1] for name in names)}
_OF_LOGS = {
    "output",
    "response",
    "traceid",
    "sessionid",
    "conversationid",
    "userid",
    "user",
    "timestamp",
    "time",
    "runtype",
}


def is_golden_set(table: Table, mapping: Mapping[str, str]) -> bool:
    """It has expected answers, and has no column that a log would have."""
    names = {plain_name(name.partition(".")[0]) for row in table.rows for name in row}
    return bool(names & _OF_CASES) and not names & _OF_LOGS and not mapping.get("trace_id")


def mapped_cases(table: Table, mapping: Mapping[str, str]) -> Table:
    try:
        return as_cases(table, mapping)
    except UnclearColumns as error:
        pairs = [
            f"{ours}={name}" if name is theirs else f"{ours}.{name}={name}"
            for ours, theirs in error.guess.items()
            for name in ([theirs] if isinstance(theirs, str) else theirs)
        ]
        options = " ".join(f"--map {shlex.quote(pair)}" for pair in pairs)
        raise EvaldeskError(f"{error} {error.purpose}, add: {options}") from None
