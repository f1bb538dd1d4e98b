"""All of a suite's checks, users' functions included."""

from evaldesk.records.cases import Case, name_of
from evaldesk.records.samples import Answer, Score
from evaldesk.scoring.checks import is_built_in, run_check
from evaldesk.suite.checks import Check
from evaldesk.workers.pool import Workplace


class Checker:
    def __init__(self, place: Workplace) -> None:
        self._place = place

    async def score(self, scorer: str, check: Check, case: Case, answer: Answer) -> Score:
        if is_built_in(check):
            return run_check(scorer, check, case, answer)
        return Score(scorer, "error", f'"{name_of(scorer)}" is external: its verdicts can only be imported.')

    async def close(self) -> None:
        pass
