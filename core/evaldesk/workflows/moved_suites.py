"""A suite with no `name` is filed under its folder's, so moving the folder would hide what people said of it."""

from collections.abc import Callable, Collection

from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.reviews import reviewed_suites
from evaldesk.ledger.runs import list_runs
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE, given_name


def require_not_moved(ledger: Ledger, suite: Suite, present: Callable[[], Collection[str]]) -> None:
    """Of a suite that the ledger has not met. `present` gives the names of the project's suites."""
    if given_name(suite.folder) or not (others := reviewed_suites(ledger) - {suite.name}):
        return
    for name in sorted(others.difference(present())):
        if is_like(ledger, name, suite):
            raise EvaldeskError(
                f'{suite.folder} looks like the suite "{name}", whose folder is gone. To keep its labels, decisions '
                f'and incidents, write "name: {name}" in {SUITE_FILE}. If it is another, write "name: {suite.name}".'
            )


def is_like(ledger: Ledger, name: str, suite: Suite) -> bool:
    """They ask any case alike, or, where cases come with each import, share a scorer."""
    runs = list_runs(ledger, name, "candidate", 1) or list_runs(ledger, name, limit=1)
    earlier = get_cases(ledger, runs[0].id) if runs else []
    if not suite.cases:
        return any(case.scorers & suite.common or case.scorers == suite.common for case in earlier)
    return not {case.fingerprint for case in earlier}.isdisjoint(case.fingerprint for case in suite.cases)
