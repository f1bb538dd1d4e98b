"""Judge verdicts, cached on everything that shapes them."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from evaldesk.ledger.connection import Ledger
from evaldesk.records.samples import Score
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import encodable, now

LIFETIME = timedelta(days=30)
"""A model behind an unchanged name can drift, so verdicts expire."""


def expiry() -> str:
    return (datetime.now(UTC) - LIFETIME).isoformat()


def cached_score(ledger: Ledger, key: str, scorer: ScorerId, since: str = "") -> Score | None:
    sql = "select verdict, reason, value from judge_cache where key = ? and at > ?"
    rows = ledger.rows(sql, [key, max(since, expiry())])
    return Score(scorer, *rows[0]) if rows else None


def cache_scores(ledger: Ledger, scores: Mapping[str, Score]) -> None:
    rows = [(key, s.verdict, s.value, encodable(s.reason), now()) for key, s in scores.items() if s.verdict != "error"]
    ledger.write("insert or replace into judge_cache values (?, ?, ?, ?, ?)", rows)
