"""RHEL 9 has SQLite 3.34, which the tests' own Python seldom has."""

import re
from pathlib import Path

from evaldesk import ledger

LATER = (
    r"as (not )?materialized|on conflict do update| returning \w|drop column|->>|(right|full) (outer )?join|unixepoch"
)


def test_no_statement_needs_a_later_sqlite():
    sources = Path(ledger.__file__).parent.glob("*.py")
    assert [path.name for path in sources if re.search(LATER, path.read_text("utf-8"))] == []
