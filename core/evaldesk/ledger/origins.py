"""The files that each run rested on. They describe one machine, so no bundle has them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.privacy import read_private
from evaldesk.ledger.runs import save_sources
from evaldesk.ledger.texts import packed, unpack
from evaldesk.records.origins import Origin
from evaldesk.records.values import Json, digest, dump, parse

ORIGINS = "origins:"
"""Before a run's id and a digest, the key of some of its origins among the sources."""


def add_origins(ledger: Ledger, run_id: str, origins: Sequence[Origin]) -> None:
    if written := list(map(_written, origins)):
        save_sources(ledger, {f"{ORIGINS}{run_id}:{digest(written, 16)}": dump(written)})


def get_origins(ledger: Ledger, run_ids: Iterable[str]) -> dict[str, list[Origin]]:
    @cache  # most runs of a suite have the same
    def read(text: str | bytes) -> list[Origin]:
        return list(map(_read, parse(unpack(text))))

    sql = f"select {packed('text')} from sources where sources.hash > ?1 || ':' and sources.hash < ?1 || ';'"
    return {id: [each for (text,) in ledger.rows(sql, [ORIGINS + id]) for each in read(text)] for id in run_ids}


def _written(origin: Origin) -> dict[str, Json]:
    plain = {name: getattr(origin, name) for name in Origin.__slots__}
    return plain | {"gave": origin.gave.written(), "cases": [*origin.cases], "common": sorted(origin.common)}


def _read(written: dict[str, Json]) -> Origin:
    gave, cases, common = read_private(written["gave"]), tuple(written["cases"]), frozenset(written["common"])
    return replace(Origin(**written), gave=gave, cases=cases, common=common)
