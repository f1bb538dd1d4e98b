"""Hiding personal data and secrets in imported rows."""

from evaldesk.records.values import Json, as_text, digest
from evaldesk.redaction.personal import find_personal
from evaldesk.redaction.placeholders import REDACTED, Redactor
from evaldesk.redaction.secrets import Secrets
from evaldesk.targets.rows import AMOUNTS

_NOT_PROSE = {"id", "trace_id", "model", *AMOUNTS}


class Redaction:
    """Hides personal data and secrets in rows, with the same placeholder for a value wherever it comes."""

    def __init__(self, personal: bool, secrets: Secrets | None = None) -> None:
        self._redactor, self._secrets = Redactor() if personal else None, Secrets() if secrets is None else secrets

    def of(self, row: dict[str, Json]) -> dict[str, Json]:
        row = dict(self._secrets.mask(row))
        if not self._redactor:
            return row
        # A placeholder would stand for another trace in the next import, so such an id becomes a hash.
        ids = {key: digest(row[key], 12) for key in ("id", "trace_id") if _is_personal(as_text(row.get(key)))}
        prose: dict[str, Json] = self._redactor.redact({k: v for k, v in row.items() if k not in _NOT_PROSE})
        return row | prose | ids

    @property
    def notes(self) -> list[str]:
        counts = self._redactor.counts if self._redactor else {}
        found = "; ".join(f"{REDACTED[kind]}: {count:,}" for kind, count in counts.items())
        return [f"Redacted ({found}). Names are not found."] if found else []


def _is_personal(id: str) -> bool:
    """One long number in ten passes for a card's."""
    return any(found.kind != "card" for found in find_personal(id))
