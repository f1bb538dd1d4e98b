"""Where all of an object's fields must be right, each is a scorer too, so that one which is wrong hides no other."""

from collections import Counter
from contextlib import suppress
from functools import cache, partial

from evaldesk.checks.fields import Fields
from evaldesk.checks.registry import for_case, read_check
from evaldesk.files.git import private_among
from evaldesk.files.private_names import hashed_name
from evaldesk.records.cases import Case
from evaldesk.records.scorers import ScorerId, without_turn
from evaldesk.suite.suite import Suite

_SHARED_BY = 3
"""A key that so many cases have, and most of them, belongs to their schema. Any other may be a person's name."""


def add_field_scorers(suite: Suite) -> None:
    checks = ((id, check) for id, check in suite.checks.items() if isinstance(check, Fields))
    if not (wholes := {id: check for id, check in checks if check.pass_at == 1 and check.field is None}):
        return
    fields = {case.id: _fields_of(case, wholes) for case in suite.cases}
    private = _private_keys(suite, {id: {key for _, key in found} for id, found in fields.items() if found})
    scorer = cache(partial(_add_scorer, suite))
    for case in suite.cases:
        case.scorers |= {scorer(whole, key, key in private) for whole, key in fields[case.id]}


def _fields_of(case: Case, wholes: dict[ScorerId, Fields]) -> list[tuple[ScorerId, str]]:
    found = []
    for whole in case.scorers & wholes.keys():
        with suppress(ValueError):  # the check itself says what the case lacks
            found += [(whole, key) for key in for_case(wholes[whole], case.expected).names()]
    return found


def _private_keys(suite: Suite, keys: dict[str, set[str]]) -> set[str]:
    """Given each case's. A scorer's name always leaves the ledger, so it may not be a private case's text."""
    cases = Counter(key for own in keys.values() for key in own)
    if not (rare := {key for key, count in cases.items() if count < _SHARED_BY or 2 * count <= len(keys)}):
        return set()
    private = {id for file in private_among(suite.folder, suite.origins.cases) for id in suite.origins.cases[file]}
    return rare.difference(*(own for id, own in keys.items() if id not in private))


def _add_scorer(suite: Suite, whole: ScorerId, key: str, is_private: bool) -> ScorerId:
    plain = "".join(each if each.isprintable() and each != "@" else "_" for each in key)
    name = f"{without_turn(whole.name)}.{hashed_name(plain) if is_private else plain}"
    check = read_check(suite.checks[whole].settings | {"field": key, "name": name}, lambda _: name)
    check.turn = suite.checks[whole].turn
    return suite.add_check(check)
