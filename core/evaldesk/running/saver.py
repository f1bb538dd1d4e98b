"""Saving samples as they finish."""

import asyncio
from collections.abc import Callable

from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.judge_cache import cache_scores
from evaldesk.ledger.runs import save_progress
from evaldesk.ledger.samples import save_samples
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample, Score

OnProgress = Callable[[Run], None]


class Saver:
    """Samples that finish in the same turn of the event loop share one commit."""

    def __init__(self, ledger: Ledger, run: Run, on_saved: Callable[[], None]) -> None:
        self._ledger, self._run, self._on_saved = ledger, run, on_saved
        self._samples: list[Sample] = []
        self.verdicts: dict[str, Score] = {}
        """For the judge's cache, by key."""

    async def save(self, sample: Sample) -> None:
        self._samples.append(sample)
        await asyncio.sleep(0)
        if self._samples:
            self.flush()

    def flush(self) -> None:
        samples, self._samples = self._samples, []
        with self._ledger.transaction():
            save_samples(self._ledger, self._run, samples)
            save_progress(self._ledger, self._run)
            if self.verdicts:
                cache_scores(self._ledger, self.verdicts)
                self.verdicts.clear()
        self._on_saved()
